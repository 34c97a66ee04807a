<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" allowed_cpuset="0x1" allowed_nodeset="0x1">
    <info name="HostName" value="node7"/>
    <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" local_memory="68719476736"/>
    <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-05]">
      <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[01-04]" pci_busid="0000:00:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.0">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[02-04]" pci_busid="0000:01:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.0">
          <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[03-03]" pci_busid="0000:02:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.0">
            <object type="PCIDev" pci_busid="0000:03:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.0"/>
          </object>
          <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[04-04]" pci_busid="0000:02:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.0">
            <object type="PCIDev" pci_busid="0000:04:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="63.0">
              <object type="OSDev" name="ib0" osdev_type="2"/>
              <object type="OSDev" name="mlx5_0" osdev_type="3"/>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[05-05]" pci_busid="0000:00:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.0">
        <object type="PCIDev" pci_busid="0000:05:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.0"/>
      </object>
    </object>
  </object>
</topology>
