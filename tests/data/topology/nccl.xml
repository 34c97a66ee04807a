<system version="1">
  <cpu numaid="0" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="143">
    <pci busid="0000:10:00.0" class="0x060400">
      <pci busid="0000:11:00.0" class="0x030200" vendor="0x10de" device="0x2330" link_speed="32.0 GT/s PCIe" link_width="16">
        <gpu dev="0" rank="0"><nvlink target="0000:91:00.0" count="6" tclass="0x030200"/></gpu>
      </pci>
      <pci busid="0000:12:00.0" class="0x020700" vendor="0x15b3" device="0x1021" link_speed="32.0 GT/s PCIe" link_width="16">
        <nic><net name="mlx5_0" speed="400000"/></nic>
      </pci>
      <pci busid="0000:13:00.0" class="0x060400">
        <pci busid="0000:14:00.0" class="0x020700" vendor="0x15b3" device="0x1021" link_speed="32.0 GT/s PCIe" link_width="16">
          <nic><net name="mlx5_1" speed="400000"/></nic>
        </pci>
      </pci>
    </pci>
    <pci busid="0000:20:00.0" class="0x020000" vendor="0x8086" device="0x1563" link_speed="8.0 GT/s PCIe" link_width="4">
      <nic><net name="eth0" speed="10000"/></nic>
    </pci>
  </cpu>
  <cpu numaid="1" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="143">
    <pci busid="0000:91:00.0" class="0x030200" vendor="0x10de" device="0x2330" link_speed="32.0 GT/s PCIe" link_width="16">
      <gpu dev="1" rank="1"><nvlink target="0000:11:00.0" count="6" tclass="0x030200"/></gpu>
    </pci>
    <pci busid="0000:92:00.0" class="0x020700" vendor="0x15b3" device="0x1021" link_speed="32.0 GT/s PCIe" link_width="16">
      <nic><net name="mlx5_2" speed="400000"/></nic>
    </pci>
  </cpu>
</system>
