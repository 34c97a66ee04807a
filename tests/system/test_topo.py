"""`ringside topo`, from files and on this host."""

import json
import os
import re

import pytest
from conftest import BUILD, RINGSIDE, SAMPLES, SOURCE, execute, ringside
from made_up import case, write_run

DATA = SOURCE / "tests" / "data" / "topology"


def topo(*arguments):
    done = ringside("topo", *arguments)
    if "needs a build with pugixml" in done.stderr:
        pytest.skip("this build has no pugixml")
    done.rows = [" ".join(line.split()) for line in done.stdout.splitlines()]
    return done


def changed(path, old, new):
    path.write_text((DATA / "nccl.xml").read_text().replace(old, new, 1))
    return path


def test_paths_and_nearest_nics():
    done = topo("--from", DATA / "nccl.xml")
    assert done.returncode == 0
    assert "path gpu0 gpu1 mlx5_0 mlx5_1 eth0 mlx5_2" in done.rows
    assert "gpu0 - NVL PIX PXB PHB SYS" in done.rows
    assert "gpu1 0000:91:00.0 10de:2330 1 Gen5 x16 6 NVL mlx5_2 (PHB)" in done.rows


def test_hwloc_xml():
    done = topo("--from", DATA / "hwloc.xml")
    assert done.returncode == 0
    assert {"host node7", "memory_gib 64", "path gpu0 gpu1 mlx5_0", "gpu0 - PHB PIX"} <= set(done.rows)


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ('link_width="16"', 'link_width="8"', "gpu0 (0000:11:00.0): narrow PCIe link: Gen5 x8"),
        ("32.0 GT/s", "16.0 GT/s", "gpu0 (0000:11:00.0): slow PCIe link: Gen4 x16"),
        ('count="6"', 'count="4"', "lopsided NVLinks: 4 to gpu1, which has 6 back"),
    ],
)
def test_a_bad_link_makes_a_finding_an_odd_host_and_a_difference(tmp_path, old, new, finding):
    sound, bad = DATA / "nccl.xml", changed(tmp_path / "bad.xml", old, new)
    done = topo("--from", sound, "--from", bad, "--from", sound)
    assert done.returncode == 1
    assert finding in done.stdout and "bad: odd host" in done.stdout and "nccl: odd" not in done.stdout
    diff = topo("--from", bad, "--diff", sound)
    assert diff.returncode == 1 and any(row.startswith("gpu0: ") for row in diff.rows)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("nccl.xml", '10:00.0" class="0x060400"', '10:00.0" link_speed="32.0 GT/s PCIe" link_width="4"'),
        ("hwloc.xml", '(?<=01:00.0")(.*)63.0', r"\g<1>15.75"),
    ],
)
def test_a_narrow_link_above_a_switch_is_found_for_the_devices_under_it(tmp_path, name, old, new):
    (tmp_path / name).write_text(re.sub(old, new, (DATA / name).read_text()))
    done = topo("--from", tmp_path / name)
    assert done.returncode == 1
    named = re.findall(r"(\w+) \(\S+\): narrow or slow PCIe link above a switch: 16 GB/s", done.stdout)
    assert named[:2] == ["gpu0", "mlx5_0"] and "gpu1" not in named
    assert topo("--from", tmp_path / name, "--diff", DATA / name).returncode == 1


def test_files_of_one_name_and_a_difference_in_how_many_hosts(tmp_path):
    flags = []
    for host, width in (("a", 16), ("b", 8), ("c", 16), ("d", 8)):
        (tmp_path / host).mkdir()
        flags += ["--from", changed(tmp_path / host / "topo.xml", 'link_width="16"', f'link_width="{width}"')]
    assert f"{tmp_path}/b/topo.xml: odd host" in topo(*flags[:6], "--out", tmp_path).stdout
    (row,) = [row for row in topo(*flags[2:], "--diff", tmp_path).rows if row.startswith("gpu0: ")]
    assert re.findall(r"(x\d+), 6 NVLinks \((\d) host", row) == [
        ("x16", "2"),
        ("x8", "1"),
        ("x16", "1"),
        ("x8", "2"),
    ]


@pytest.mark.parametrize(("width", "code"), [(16, 0), (8, 1)])
def test_an_idle_gpu_differs_only_by_its_width(tmp_path, width, code):
    topo("--from", DATA / "nccl.xml", "--out", tmp_path)
    content = json.loads((tmp_path / "topology.json").read_text())
    content["topology"][0]["gpus"][0]["pcie"].update(
        generation=1, max_generation=5, width=width, may_idle=True
    )
    (tmp_path / "idle.json").write_text(json.dumps(content))
    assert topo("--from", tmp_path / "idle.json", "--diff", tmp_path).returncode == code


def test_a_probe_that_hangs_times_out(tmp_path):
    os.mkfifo(tmp_path / "libnvidia-ml.so.1")  # loading it blocks
    done = ringside("topo", "--timeout", 1, env={"LD_LIBRARY_PATH": str(tmp_path)}, timeout=60)
    assert done.returncode == 4 and "did not end within 1 s (--timeout)" in done.stderr


def test_a_saved_topology_reads_back_and_shows_a_far_rank(tmp_path):
    saved = tmp_path / "topology.json"
    assert topo("--from", DATA / "nccl.xml", "--out", tmp_path).returncode == 0
    assert topo("--from", tmp_path, "--diff", DATA / "nccl.xml").stdout == "differences: none\n"
    assert "--overwrite" in topo("--from", DATA / "hwloc.xml", "--out", tmp_path).stderr
    content = json.loads(saved.read_text())
    for rank in content["topology"][0]["ranks"]:
        rank.update(cpus="0-7", numa=[0])
    content["topology"][0]["gpus"][0]["pcie"].update(
        generation=1, max_generation=5, max_width=16, may_idle=True
    )
    saved.write_text(json.dumps(content))
    done = topo("--from", saved)
    assert "findings: 1" in done.rows and "rank 1 is bound far from its GPU" in done.stdout


@pytest.mark.parametrize(
    ("name", "code", "row"),
    [
        ("nccl_topo_azure_ndv5_input.xml", 0, "gpu_nic_paths 8 x PIX"),
        ("rccl_topo_8xMI300.xml", 0, "gpu_paths 28 x NVL"),
        ("nccl_topo_dump_2xA100_asymmetric_nvlink.xml", 1, "findings: 1"),
        ("nccl_topo_azure_ncv4_input.xml", 0, "gpu_paths 6 x unknown"),
        ("nccl_topo_dump_4090_no_nvlink.xml", 0, "nics 1 x 8086:1563 at 1 Gbit/s, 15 x virtual at 10 Gbit/s"),
        ("rccl_topo_8_dies_MI250.xml", 0, "findings: none"),
        ("lstopo_aws_p5.xml", 0, "findings: none"),
    ],
)
def test_real_files(name, code, row):
    if not (SAMPLES / name).exists():
        pytest.skip("the sample is not there")
    done = topo("--from", SAMPLES / name)
    assert done.returncode == code and row in done.rows


def pci(bus, kind, inside="", ids='vendor="0x10de" device="0x2330"', width=16, function=0):
    link = f'link_speed="32.0 GT/s PCIe" link_width="{width}"'
    return f'<pci busid="0000:{bus}:00.{function}" class="{kind}" {ids} {link}>{inside}</pci>'


def gpu(bus, links=(), gdr=1, **more):
    """`links` holds pairs of a bus, or None for the NVSwitch, and a count."""
    inside = "".join(
        f'<nvlink target="0000:{to}:00.0" count="{count}" tclass="{"0x030200" if to else "0x068000"}"/>'
        for to, count in links
    )
    return pci(bus, "0x030200", f'<gpu gdr="{gdr}">{inside}</gpu>', **more)


def nic(bus, gbit=400, gdr=1, name=None, ids='vendor="0x15b3" device="0x1021"', **more):
    port = f'<nic><net name="{name or f"ib{bus}"}" speed="{gbit}000" gdr="{gdr}"/></nic>'
    return pci(bus, "0x020700", port, ids, **more)


def switch(bus, *devices, width=16):
    return pci(bus, "0x060400", "".join(devices), "", width)


def write_hosts(path, **hosts):
    cpus = "".join(f'<cpu host_hash="{name}" numaid="0">{"".join(has)}</cpu>' for name, has in hosts.items())
    path.write_text(f"<system>{cpus}</system>")
    return path


def findings_of(tmp_path, **hosts):
    done = topo("--from", write_hosts(tmp_path / "t.xml", **hosts), "--out", tmp_path)
    findings = json.loads((tmp_path / "topology.json").read_text())["findings"]
    assert done.returncode == (1 if findings else 0)
    return findings


def packages(between):
    """Three packages of two dies. First dies have two links to each other, and second dies one."""
    rings = (10, 20, 30), (11, 21, 31)

    def count(a, b):
        return between.get((min(a, b), max(a, b)), 2 - a % 2)

    return [
        gpu(die, [(die ^ 1, 4), *((other, count(die, other)) for other in ring if other != die)])
        for ring in rings
        for die in ring
    ]


OTHER_CARD = 'vendor="0x15b3" device="0x1021" subsystem_vendor="0x15b3" subsystem_device="0x0023"'
HOSTS = {
    "a slow port": (
        [gpu(10), nic(20), nic(21, 100), nic(22)],
        ["ib21 (0000:21:00.0): slow port: 100 Gbit/s"],
    ),
    "most ports slow": ([nic(20, 200), nic(21, 200), nic(22)], ["ib20 (", "ib21 ("]),
    "storage on another card": ([gpu(10), nic(20), nic(21, 200, ids=OTHER_CARD, width=8)], []),
    "storage on two ports": ([gpu(10), nic(20), nic(21, 200), nic(21, 200, name="b", function=1)], []),
    "storage far from the GPUs": ([switch(30, gpu(10), nic(20)), nic(21, 200)], []),
    "management ports": ([nic(20, 10), nic(21, 1)], []),
    "joined ports": ([nic(20), nic(21, 800, name="a+b", width=32)], []),
    "NICs without ids": ([nic(20, ids=""), nic(21, 1, gdr=0, ids="", width=2)], []),
    "GPUs without ids": (
        [gpu(10, [(11, 4)], ids=""), gpu(11, [(10, 4)], ids=""), gpu(12, ids="", width=4)],
        [],
    ),
    "a ring without ids, cut": (
        [gpu(10, [(11, 1)], ids=""), gpu(11, [(10, 1), (12, 1)], ids=""), gpu(12, [(11, 1)], ids="")],
        ["gpu0 (", "gpu2 ("],
    ),
    "one NVSwitch": ([gpu(10, [(None, 18)], ids=""), gpu(11, [(None, 16)], ids="")], ["gpu1 ("]),
    "GPUDirect off on one": ([nic(20), nic(21, gdr=0)], ["ib21 (0000:21:00.0): GPUDirect RDMA is off"]),
    "two dies": (packages({}), []),
    "two dies, a link down": (packages({(10, 20): 1}), ["gpu0 (", "gpu1 (", "gpu3 (", "gpu4 ("]),
    "some of the dies": (packages({})[:4], []),
    "a nominal rate": ([switch(30, gpu(10), nic(20), width=4), switch(31, gpu(11), width=4)], []),
    "below the nominal rate": ([switch(30, gpu(10), width=4), switch(31, gpu(11), width=2)], ["gpu1 ("]),
}


@pytest.mark.parametrize("name", HOSTS)
def test_faults_are_told_from_designs(tmp_path, name):
    devices, expected = HOSTS[name]
    findings = findings_of(tmp_path, h=devices)
    assert len(findings) == len(expected), findings
    assert all(found.startswith(f"h: {start}") for found, start in zip(findings, expected, strict=True))


@pytest.mark.parametrize("names", ["az", "za", "azy"])
def test_a_sound_host_is_not_the_odd_one(tmp_path, names):
    sound, *others = names
    lacking = {name: [gpu(10, [(None, 18)]), gpu(11)] for name in others}
    findings = findings_of(tmp_path, **{sound: [gpu(10, [(None, 18)]), gpu(11, [(None, 18)])]}, **lacking)
    assert {finding.split(":")[0] for finding in findings} == {"hosts differ", *others}


def test_a_nominal_rate_is_still_compared_between_hosts(tmp_path):
    hosts = {name: [switch(30, gpu(10), width=width)] for name, width in (("a", 8), ("b", 4), ("c", 8))}
    (finding,) = findings_of(tmp_path, **hosts)
    assert finding.startswith("b: odd host: gpu_uplinks is '1 x 16 GB/s'")


def test_what_a_file_does_not_say_is_unknown(tmp_path):
    silent = topo("--from", write_hosts(tmp_path / "a.xml", h=['<pci busid="0000:01:00.0"/>'] * 2))
    assert {"cpu unknown", "gpus unknown", "h: 2 devices of unknown kind", "findings: unknown"} <= set(
        silent.rows
    )
    assert "none" not in silent.stdout
    vendors = topo(
        "--from", write_hosts(tmp_path / "b.xml", h=[pci(bus, "0x03", ids="") for bus in (10, 11)])
    )
    assert {"gpus 2 x unknown model", "nvlinks 2 x unknown", "gpu_paths 1 x unknown", "nics unknown"} <= set(
        vendors.rows
    )
    assert "nvlinks 2 x unknown" in topo("--from", DATA / "hwloc.xml").rows


def test_an_idle_gpu_in_hwloc_xml_is_not_slow(tmp_path):
    (tmp_path / "h.xml").write_text(
        re.sub('(?<=05:00.0")(.*)63.0', r"\g<1>4.0", (DATA / "hwloc.xml").read_text())
    )
    done = topo("--from", tmp_path / "h.xml")
    assert done.returncode == 0 and "node7: gpu1: the PCIe link" in done.stdout


def test_a_port_that_is_down_is_found_and_is_not_the_nearest(tmp_path):
    findings_of(tmp_path, h=[switch(30, gpu(10), nic(20)), switch(31, gpu(11), nic(21))])
    content = json.loads((tmp_path / "topology.json").read_text())
    for port, up in zip(content["topology"][0]["nics"], (False, True), strict=True):
        port.update(port_up=up, speed_gbit_s=400 * up)
    (tmp_path / "down.json").write_text(json.dumps(content))
    done = topo("--from", tmp_path / "down.json")
    assert done.returncode == 1 and "ib20 (0000:20:00.0): port down, but ib21" in done.stdout
    assert "ib21 (PHB)" in done.stdout


def pairs(*partners):
    return [gpu(10 + i, [(partner, 4)]) for i, partner in enumerate(partners)]


@pytest.mark.parametrize(
    ("before", "after", "difference"),
    [
        ({"h": [nic(20)]}, {"h": [nic(20, gdr=0)]}, "ib20 GPUDirect RDMA: on -> off"),
        ({"h": [gpu(10)]}, {"h": [gpu(10, gdr=0)]}, "gpu0 GPUDirect RDMA: on -> off"),
        (
            {"h": [nic(20), nic(21, 100)]},
            {"h": [nic(20, 100), nic(21)]},
            "ib20 port: 400 Gbit/s -> 100 Gbit/s",
        ),
        (
            {"h": pairs(11, 10, 13, 12)},
            {"h": pairs(12, 13, 10, 11)},
            "gpu0 links: 4 to 0000:11:00.0 -> 4 to 0000:12:00.0",
        ),
        (
            {"a": [nic(20)], "b": [nic(20, 100)]},
            {"a": [nic(20, 100)], "b": [nic(20)]},
            "ib20 port on a: 400 Gbit/s -> 100 Gbit/s",
        ),
    ],
)
def test_differences_that_the_counts_hide(tmp_path, before, after, difference):
    done = topo(
        "--from",
        write_hosts(tmp_path / "b.xml", **after),
        "--diff",
        write_hosts(tmp_path / "a.xml", **before),
    )
    assert done.returncode == 1 and difference in done.rows


def test_what_only_one_side_states_is_no_difference(tmp_path):
    silent = write_hosts(tmp_path / "a.xml", h=[nic(20).replace(' gdr="1"', "")])
    done = topo("--from", write_hosts(tmp_path / "b.xml", h=[nic(20)]), "--diff", silent)
    assert done.returncode == 0 and "GPUDirect RDMA, which only one side states" in done.rows


def test_a_file_of_a_newer_hwloc_says_so(tmp_path):
    (tmp_path / "h.xml").write_text(
        (DATA / "hwloc.xml").read_text().replace('version="2.0"', 'version="9.0"')
    )
    done = topo("--from", tmp_path / "h.xml")
    assert done.returncode == 2 and "hwloc 9, which is newer than this build's" in done.stderr


@pytest.mark.parametrize("text", ["", "<system><cpu>", "<html/>", "<topology>", '{"topology": []}'])
def test_bad_files(tmp_path, text):
    (tmp_path / "bad").write_text(text)
    done = ringside("topo", "--from", tmp_path / "bad")
    assert done.returncode == 2 and str(tmp_path / "bad") in done.stderr


@pytest.mark.parametrize(
    ("name", "what"),
    [("nccl_tests.log", "nccl-tests"), ("nccl_tests.json", "nccl-tests"), ("osu.log", "OSU's benchmarks")],
)
def test_a_benchmarks_log_is_sent_to_import(name, what):
    log = DATA.parent / "import" / name
    for flags in (["--from", log], ["--from", DATA / "hwloc.xml", "--diff", log]):
        done = ringside("topo", *flags)
        assert done.returncode == 2 and f"{log} is a log of {what}" in done.stderr
        assert "'ringside import'" in done.stderr


def test_this_host_is_the_same_in_topo_and_in_a_run(tmp_path, run):
    assert ringside("topo", "--out", tmp_path, ranks=2).returncode in (0, 1)
    (host,) = json.loads((tmp_path / "topology.json").read_text())["topology"]
    assert host["name"] == os.uname().nodename and host["summary"]["threads"] >= len(os.sched_getaffinity(0))
    assert [rank["rank"] for rank in host["ranks"] if rank["cpus"] and rank["numa"]] == [0, 1]
    report = run("--op", "barrier", "--backend", "mpi", "--memory", "host").report
    assert report["run"]["topology"][0]["summary"] == host["summary"]


def with_driver(tmp_path, fault, ranks=1, gpus=3):
    """Runs topo on a host that has the stand-in for NVML, and whose PCI bus shows some of its three GPUs."""
    (tmp_path / "libnvidia-ml.so.1").symlink_to(BUILD / "tests" / "libfake_nvml.so")
    devices = "".join(
        f'<object type="PCIDev" pci_busid="fff0:a{i}:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>'
        for i in range(gpus)
    )
    bare = re.sub(r'(?s)<object type="Bridge".*</object>', "{}</object>", (DATA / "hwloc.xml").read_text())
    (tmp_path / "host.xml").write_text(bare.format(devices))
    env = ["LD_LIBRARY_PATH", tmp_path], ["HWLOC_XMLFILE", tmp_path / "host.xml"], ["FAULT", fault]
    command = ["env", *(f"{name}={value}" for name, value in env), RINGSIDE, "topo", "--out", tmp_path]
    return execute(command, ranks=ranks, env={"CUDA_VISIBLE_DEVICES": ""})


def test_a_gpu_that_no_rank_sees_is_not_checked(tmp_path):
    done = with_driver(tmp_path, "own_gpu", ranks=2)
    assert done.returncode == 0 and "2 x 18, 1 x unknown" in done.stdout
    assert re.search(r"not checked: \d+\n(  .*\n)*.*: gpu2: NVLinks", done.stdout)


@pytest.mark.parametrize(
    ("fault", "gpus", "finding"),
    [
        ("mismatch", 3, "it does not start: versions differ"),
        ("mismatch", 0, "it does not start: versions differ"),
        ("not_loaded", 3, "it is missing: not loaded"),
        ("not_loaded", 0, None),
        ("no_gpu", 3, "it shows no GPU"),
        ("lost", 3, "a GPU does not answer: GPU is lost"),
    ],
)
def test_a_broken_driver_is_a_finding_where_there_may_be_gpus(tmp_path, fault, gpus, finding):
    for done in (with_driver(tmp_path, fault, gpus=gpus), topo("--from", tmp_path)):
        assert done.returncode == (1 if finding else 0)
        assert (f"NVIDIA's driver: {finding}" in done.stdout) if finding else "driver:" not in done.stdout


@pytest.mark.parametrize(("fault", "ranks", "gpus"), [("", 2, 0), ("", 2, 3), ("own_gpu", 3, 3)])
def test_what_nvml_knows(tmp_path, fault, ranks, gpus):
    done = with_driver(tmp_path, fault, ranks, gpus)
    assert done.returncode == 1 and "3 x Fake GPU" in done.stdout and "3 x NVL" in done.stdout
    assert "(fff0:a2:00.0): narrow PCIe link: Gen5 x8, though it can do Gen5 x16" in done.stdout
    assert "(fff0:a2:00.0): lopsided NVLinks: 16, but another of its model has 18" in done.stdout


def test_compare_says_how_two_clusters_differ(tmp_path):
    for side, links in (("a", "8 x 18"), ("b", "8 x 12")):
        write_run(tmp_path / side, [case(1024, 10)], topology=[{"name": "h", "summary": {"nvlinks": links}}])
    ringside("compare", tmp_path / "a", tmp_path / "b", "--json", tmp_path / "out.json")
    assert all(
        word in (tmp_path / "out.json").read_text() for word in ("topology.nvlinks", "8 x 18", "8 x 12")
    )
