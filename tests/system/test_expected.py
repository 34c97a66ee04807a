"""The figures that hardware should give, through `diagnose` of nccl-tests' logs."""

import csv
import json
import re
import shutil
from collections import defaultdict

import pytest
from conftest import RINGSIDE, SAMPLES, execute, ringside
from made_up import case, write_run
from pair_tables import diagnose

H100 = "NVIDIA H100 80GB HBM3"
GIB = 1 << 30
EIGHT_NICS = {"gpu": "h100-sxm", "gpus_per_host": 8, "nics_per_host": 8, "nic_gbit_s": 400}
MODELLED = ("all_reduce", "all_gather", "reduce_scatter", "all_to_all")

needs_samples = pytest.mark.skipif(not SAMPLES.exists(), reason="the public samples are not here")


def log_of(busbw, op="all_reduce", hosts=1, each=8, device=H100, sizes=(2 * GIB, 4 * GIB, 8 * GIB)):
    ranks = hosts * each
    factor = (ranks - 1) / ranks * (2 if op == "all_reduce" else 1)
    lines = [f"# Collective test starting: {op.replace('all_to_all', 'alltoall')}_perf", "# Using devices"]
    lines += [
        f"#  Rank {rank} Group 0 Pid {rank + 1} on n{rank // each} device 0 [0000:1{rank % each}:00] {device}"
        for rank in range(ranks)
    ]
    lines += ["#  out-of-place  in-place", "# size count type redop root" + " time algbw busbw #wrong" * 2]
    for size in sizes:
        count = size // 4 // (1 if op == "all_reduce" else ranks)
        half = f" {size * factor / busbw / 1e3:.1f} {busbw / factor:.2f} {busbw:.2f} 0"
        lines.append(f"{size} {count} float {'sum' if 'reduce' in op else 'none'} -1{half}{half}")
    return "\n".join([*lines, "# Out of bounds values : 0 OK", ""])


def judge(tmp_path, text, spec=None):
    (tmp_path / "pasted.txt").write_text(text)
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    return diagnose(tmp_path / "pasted.txt", *(["--spec", tmp_path / "spec.json"] if spec else []))


@pytest.mark.parametrize(
    ("device", "op", "busbw", "link"),
    [
        (H100, "all_reduce", 480, "NVLink 4, 18 links, with multicast"),
        ("NVIDIA H200", "all_gather", 362, "NVLink 4"),
        ("NVIDIA A100-SXM4-80GB", "all_reduce", 235, "NVLink 3"),
        ("NVIDIA B300 SXM6 AC", "all_reduce", 835, "NVLink 5"),
        ("AMD Instinct MI300X", "all_reduce", 314, "xGMI"),
        ("NVIDIA H100 PCIe", "all_reduce", 22, "PCIe 5"),
    ],
)
def test_a_sound_host_passes_and_one_at_half_the_speed_does_not(tmp_path, device, op, busbw, link):
    done = judge(tmp_path, log_of(busbw, op, device=device))
    assert done.found["verdict"] == "healthy", done.stdout
    largest = done.found["cases"][-1]
    assert link in largest["limit"]
    assert largest["expected_busbw_gb_s"] == pytest.approx(busbw, rel=0.1)
    assert [kind for kind, _ in judge(tmp_path, log_of(busbw / 2, op, device=device)).named] == ["cluster"]


@pytest.mark.parametrize(
    ("busbw", "hosts", "cause"),
    [
        (365, 1, "multicast (NVLS) is off"),
        (20, 1, "PCIe carries the traffic in place of NVLink 4"),
        (196, 4, "four of eight NICs carry traffic"),
        (4, 4, "TCP sockets carry the traffic in place of RDMA"),
    ],
)
def test_a_shortfall_is_matched_to_a_cause(tmp_path, busbw, hosts, cause):
    done = judge(tmp_path, log_of(busbw, hosts=hosts), EIGHT_NICS)
    assert done.returncode == 1 and f"GB/s: as if {cause}" in done.stdout, done.stdout
    assert done.found["exclude"] == []


def test_across_hosts_with_no_nic_facts_it_says_what_the_figure_implies(tmp_path):
    done = judge(tmp_path, log_of(190, hosts=4))
    assert done.found["verdict"] == "inconclusive"
    assert "such as 8 NICs of 200 Gbit/s" in done.found["notes"][0]
    assert {each["expected_busbw_gb_s"] for each in done.found["cases"]} == {None}
    assert judge(tmp_path, log_of(190, hosts=4), EIGHT_NICS | {"nic_gbit_s": 200}).returncode == 0


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (log_of(5, sizes=[1 << 20]), "the size cannot fill the link"),
        (log_of(5, device="Imagined 9000"), "lack the links of 'Imagined 9000'"),
        (log_of(120, each=2, device="NVIDIA A100 80GB PCIe"), "far above the model"),
        (log_of(300, hosts=36, each=4, device="NVIDIA GB200"), "no model across NVLink racks"),
        (log_of(480).replace("# Out of bounds values : 0 OK", ""), "cut off"),
    ],
)
def test_what_cannot_be_judged_is_never_healthy(tmp_path, text, why):
    done = judge(tmp_path, text)
    assert done.found["verdict"] == "inconclusive" and why in done.stdout, done.stdout


def test_another_gpu_than_was_bought_is_a_suspect(tmp_path):
    assert ("cluster", "spec") in judge(tmp_path, log_of(480), {"gpu": "h200"}).named
    assert judge(tmp_path, log_of(480, device="NVIDIA H20"), {"gpu": "h200"}).returncode == 6


def test_two_hosts_may_exceed_their_nics_in_all_reduce(tmp_path):
    assert "8 NICs of 400 Gbit/s" in judge(tmp_path, log_of(487, hosts=2)).found["notes"][0]
    done = judge(tmp_path, log_of(487, hosts=2), EIGHT_NICS)
    assert done.returncode == 0 and "all_gather is a stricter test" in done.gaps


def test_what_a_tree_reaches_over_half_of_the_nics_is_not_healthy(tmp_path):
    half = 4 * 48 * 2 * 15 / 16
    assert judge(tmp_path, log_of(half, hosts=2), EIGHT_NICS).found["verdict"] == "inconclusive"
    with_all_gather = log_of(half, hosts=2) + log_of(360, "all_gather", hosts=2)
    assert judge(tmp_path, with_all_gather, EIGHT_NICS).found["verdict"] == "healthy"


def test_a_log_of_part_of_the_cluster_says_what_it_left_out(tmp_path):
    gaps = judge(tmp_path, log_of(48, hosts=10, each=1), EIGHT_NICS | {"hosts": 16}).gaps
    assert "only 10 of the spec's 16 hosts" in gaps and "with 1 rank on a host, its other GPUs" in gaps
    whole = judge(tmp_path, log_of(360, hosts=4), EIGHT_NICS | {"hosts": 4}).gaps
    assert "spec's" not in whole and "other GPUs" not in whole


def test_multicast_being_off_is_noted_where_it_costs_less(tmp_path):
    assert "multicast (NVLS) is off" in judge(tmp_path, log_of(670, device="NVIDIA B200")).found["notes"][0]


def test_users_add_their_own_hardware(tmp_path):
    facts = {
        "links": {"Own": {"gb_s": 10}},
        "gpus": {"own": {"names": ["Imagined"], "link": "Own", "links": 4}},
    }
    (tmp_path / "facts.json").write_text(json.dumps(facts))
    for busbw, code in ((39, 0), (20, 1)):
        (tmp_path / "log").write_text(log_of(busbw, device="Imagined 9000"))
        done = ringside("diagnose", tmp_path / "log", env={"RINGSIDE_HARDWARE": str(tmp_path / "facts.json")})
        assert done.returncode == code and "Own, 4 links" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"nic_gbits": 400}', "did you mean 'nic_gbit_s'"),
        ('{"gpu": "h1000"}', "unknown gpu 'h1000'"),
        ('{"hosts": 0}', "hosts"),
        ('{"nic_gbit_s": 4e11}', "nic_gbit_s"),
        ("[]", "expected an object"),
    ],
)
def test_a_bad_spec_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "log").write_text(log_of(480))
    (tmp_path / "spec.json").write_text(text)
    done = ringside("diagnose", tmp_path / "log", "--spec", tmp_path / "spec.json")
    assert done.returncode == 2 and "spec.json" in done.stderr and cause in done.stderr, done.stderr


def test_several_logs_and_a_pipe(tmp_path):
    (tmp_path / "good").write_text(log_of(480))
    (tmp_path / "bad").write_text(log_of(150, "all_gather"))
    assert ringside("diagnose", tmp_path / "good", tmp_path / "bad").returncode == 1
    assert (
        execute(["sh", "-c", 'cat "$1" | "$0" diagnose /dev/stdin', RINGSIDE, tmp_path / "good"]).returncode
        == 0
    )


@needs_samples
def test_the_model_fits_the_nvlink_systems(tmp_path):
    devices = {"a100_sxm": "A100-SXM4-80GB", "h100_sxm": H100, "b200_sxm": "B200", "gb200": "GB200"}
    runs = defaultdict(list)
    with (SAMPLES / "nccl_times_one_host.csv").open() as file:
        for row in csv.DictReader(file):
            if row["system"] in devices and int(row["size_bytes"]) >= 256 << 20:
                runs[row["system"], row["device"], row["nccl"], int(row["ranks"])].append(row)
    shares = []
    for number, ((system, _, _, ranks), rows) in enumerate(runs.items()):
        cases = []
        for row in rows:
            op = row["op"].replace("alltoall", "all_to_all")
            made = case(int(row["size_bytes"]), float(row["time_us"]), op=op, world=ranks)
            made["busbw_gb_s"] *= (ranks - 1) / ranks * (2 if op == "all_reduce" else 1)
            made["params"]["reduce_op"] = "sum"
            cases.append(made)
        hosts = [{"name": "h", "ranks": list(range(ranks))}]
        run = write_run(
            tmp_path / str(number), cases, ranks=ranks, hosts=hosts, gpus=[{"name": devices[system]}]
        )
        shares += [each["busbw_gb_s"] / each["expected_busbw_gb_s"] for each in diagnose(run).found["cases"]]
    within = sum(abs(share - 1) <= 0.1 for share in shares)
    print(f"{within} of {len(shares)} points are within 10%; the lowest is at {min(shares):.2f}")
    assert len(shares) == sum(map(len, runs.values())) and within >= 0.9 * len(shares)


def slowed(text, share):
    def row(line):
        cells = line.split()
        if len(cells) != 13 or not cells[0].isdigit():
            return line
        for at in (5, 9):
            cells[at : at + 3] = [
                f"{float(cell) * by:.2f}"
                for cell, by in zip(cells[at:], (1 / share, share, share), strict=False)
            ]
        return " ".join(cells)

    return "\n".join(map(row, text.splitlines())) + "\n"


@needs_samples
@pytest.mark.parametrize("name", ["one_host_8xH100", "10_hosts_1xH100", "five_collectives_80xH100"])
def test_real_logs_pass_and_fail_at_60_percent(tmp_path, name):
    text = (SAMPLES / f"nccltests_2.17_{name}.log").read_text()
    done = judge(tmp_path, text, EIGHT_NICS)
    assert done.found["verdict"] == "healthy", done.stdout
    largest = [each for each in done.found["figures"] if each["what"].startswith(MODELLED)]
    shares = [each["measured"] / each["expected"] for each in largest]
    print(f"{name}: {min(shares):.2f} to {max(shares):.2f}")
    assert {each["what"].split()[0] for each in largest} == set(MODELLED)
    assert min(shares) >= 0.85 and max(shares) <= 1.15
    assert judge(tmp_path, text).named == []
    assert [kind for kind, _ in judge(tmp_path, slowed(text, 0.6), EIGHT_NICS).named] == ["cluster"]


@needs_samples
def test_seventeen_hosts_fall_into_two_groups(tmp_path):
    table = tmp_path / "pairs.csv"
    shutil.copy(SAMPLES / "pairwise_17nodes_summary.csv", table)
    done = diagnose(table, "--only", "G=8", "--only", "test=alltoall_perf")
    (suspect,) = done.found["suspects"]
    assert (suspect["kind"], [len(group) for group in suspect["groups"]]) == ("groups", [9, 8])
    assert re.search("72 of the 72 pairs .* over 64 pairs", suspect["evidence"][0])
    assert done.found["exclude"] == []
