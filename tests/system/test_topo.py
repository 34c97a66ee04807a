"""`ringside topo`, from files and on this host."""

import json
import os
import re

import pytest
from conftest import BUILD, SAMPLES, SOURCE, ringside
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
    ],
)
def test_real_files(name, code, row):
    if not (SAMPLES / name).exists():
        pytest.skip("the sample is not there")
    done = topo("--from", SAMPLES / name)
    assert done.returncode == code and row in done.rows


@pytest.mark.parametrize("text", ["", "<system><cpu>", "<html/>", "<topology>", '{"topology": []}'])
def test_bad_files(tmp_path, text):
    (tmp_path / "bad").write_text(text)
    done = ringside("topo", "--from", tmp_path / "bad")
    assert done.returncode == 2 and str(tmp_path / "bad") in done.stderr


def test_this_host_is_the_same_in_topo_and_in_a_run(tmp_path, run):
    assert ringside("topo", "--out", tmp_path, ranks=2).returncode in (0, 1)
    (host,) = json.loads((tmp_path / "topology.json").read_text())["topology"]
    assert host["name"] == os.uname().nodename and host["summary"]["threads"] >= len(os.sched_getaffinity(0))
    assert [rank["rank"] for rank in host["ranks"] if rank["cpus"] and rank["numa"]] == [0, 1]
    report = run("--op", "barrier", "--backend", "mpi", "--memory", "host").report
    assert report["run"]["topology"][0]["summary"] == host["summary"]


def test_what_nvml_knows(tmp_path):
    (tmp_path / "libnvidia-ml.so.1").symlink_to(BUILD / "tests" / "libfake_nvml.so")
    done = ringside("topo", ranks=1, env={"LD_LIBRARY_PATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""})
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
