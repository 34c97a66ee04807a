"""`ringside links` and late ranks, on one host and on hosts that a preloaded library pretends."""

import json
from collections import Counter
from itertools import permutations

import pytest
from conftest import BUILD, RINGSIDE, execute, ringside
from pair_tables import SMALL_LINKS, diagnose, link_rows


def with_fault(fault, *arguments, ranks=4, env=None):
    preload = f"LD_PRELOAD={BUILD / 'tests' / 'libslow_links.so'}"
    return execute(["env", preload, f"FAULT={fault}", RINGSIDE, *arguments], ranks=ranks, env=env)


@pytest.mark.parametrize(("ranks", "rounds"), [(4, 3), (5, 5)])
def test_every_pair_both_ways_in_disjoint_rounds(tmp_path, ranks, rounds):
    done = ringside("links", *SMALL_LINKS, "--out", tmp_path, ranks=ranks)
    assert done.returncode == 0, done.stderr
    rows = [row for row in link_rows(tmp_path) if row["alone"] == "false"]
    assert sorted((int(row["from_rank"]), int(row["to_rank"])) for row in rows) == list(
        permutations(range(ranks), 2)
    )
    assert len({row["round"] for row in rows}) == rounds
    assert set(Counter((row["round"], row["from_rank"]) for row in rows).values()) == {1}
    assert all(float(row["latency_us"]) > 0 and float(row["bandwidth_gb_s"]) > 0 for row in rows)


def test_a_sample_of_rounds_and_no_overwriting(tmp_path):
    assert ringside("links", *SMALL_LINKS, "--rounds", 2, "--out", tmp_path, ranks=4).returncode == 0
    rows = link_rows(tmp_path)
    assert sum(row["alone"] == "false" for row in rows) == 8
    again = ringside("links", *SMALL_LINKS, "--out", tmp_path, ranks=2)
    assert again.returncode == 2 and "--overwrite" in again.stderr
    assert link_rows(tmp_path) == rows


@pytest.mark.parametrize(("fault", "accused"), [("slow", True), ("crowded", False)])
@pytest.mark.slow
def test_a_suspect_is_measured_again_alone(tmp_path, fault, accused):
    out = tmp_path / "links"
    assert with_fault(fault, "links", *SMALL_LINKS, "--threshold", "60%", "--out", out).returncode == 0
    assert ("3", "1", "true") in [(row["from_rank"], row["to_rank"], row["alone"]) for row in link_rows(out)]
    suspects = diagnose(out, "--threshold", "60%").found["suspects"]
    slow = [(s["kind"], s["ranks"]) for s in suspects if any("bandwidth" in line for line in s["evidence"])]
    assert slow == ([("direction", [3, 1])] if accused else [])


@pytest.mark.slow
def test_one_slow_nic_is_named_with_its_local_rank(tmp_path):
    out = tmp_path / "links"
    flags = [*SMALL_LINKS, "--threshold", "60%", "--out", out]
    done = with_fault("nic", "links", *flags, ranks=7, env={"RANKS_PER_HOST": "2"})
    assert done.returncode == 0 and "among 4 hosts, on 2 rails" in done.stdout, done.stderr
    rows = [row for row in link_rows(out) if row["alone"] == "false"]
    assert sorted((int(row["from_rank"]), int(row["to_rank"])) for row in rows) == [
        (a, b) for a, b in permutations(range(7), 2) if a % 2 == b % 2
    ]
    assert all(row["from_local_rank"] == row["to_local_rank"] and row["path"] == "NET" for row in rows)
    assert {row["from_nic_source"] for row in rows} <= {"nearest", ""}
    found = diagnose(out, "--threshold", "60%", "--bandwidth-column", "bandwidth_gb_s")
    assert (found.named, found.found["exclude"]) == ([("rank", "host1:3")], ["host1"])
    assert "host host1, local rank 1, GPU unknown, NIC " in done.stdout


def test_a_rank_with_no_counterpart_is_not_judged(tmp_path):
    out = tmp_path / "links"
    done = with_fault("", "links", *SMALL_LINKS, "--out", out, ranks=3, env={"RANKS_PER_HOST": "2"})
    assert "not judged: on host0, local ranks 1 are in no pair" in done.stdout
    assert "on host0, local ranks 1 are in no pair" in diagnose(out).gaps


def test_a_rank_that_is_alone_on_its_host_stands_for_it(tmp_path):
    done = with_fault("", "links", *SMALL_LINKS, "--out", tmp_path, ranks=2, env={"RANKS_PER_HOST": "1"})
    assert done.returncode == 0, done.stderr
    assert [(row["from"], row["from_rank"], row["from_local_rank"]) for row in link_rows(tmp_path)[:2]] == [
        ("host0", "", "0"),
        ("host1", "", "0"),
    ]


def test_a_late_start_costs_the_bandwidth_little(tmp_path):
    flags = ["--memory", "host", "--size", "64KiB", "--iterations", 3, "--warmup", 0, "--out", tmp_path]
    assert with_fault("skewed", "links", *flags, ranks=2).returncode == 0
    message_ms = min(65536 / float(row["bandwidth_gb_s"]) / 1e6 for row in link_rows(tmp_path))
    assert 10 <= message_ms < 100  # timed one by one, each would take 170


def test_device_memory_never_falls_back_on_mpi(tmp_path):
    flags = ["--memory", "device", "--nccl", tmp_path / "missing.so", "--out", tmp_path / "out"]
    done = ringside("links", *flags, ranks=2, env={"CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 5 and "mpi, device memory" not in done.stdout
    assert "nccl is not there" in done.stderr or "GPU" in done.stderr


def test_a_stuck_pair_is_named(tmp_path):
    out = tmp_path / "links"
    done = with_fault("stuck", "links", *SMALL_LINKS, "--timeout", 4, "--out", out)
    report = json.loads((out / "report.json").read_text())
    assert (done.returncode, report["status"]) == (4, "timeout")
    assert (report["run"]["stall"]["ranks"], report["run"]["stall"]["behind"]) == ([], [1, 3])
    assert done.stderr.count("the pair of") == 1
    assert [(row["from_rank"], row["to_rank"]) for row in link_rows(out) if row["status"] == "timeout"] == [
        ("1", "3")
    ]
    assert ("link", [1, 3]) in [(s["kind"], s["ranks"]) for s in diagnose(out).found["suspects"]]


def test_wrong_data_is_traced_to_its_pair(tmp_path):
    out = tmp_path / "links"
    assert with_fault("corrupt", "links", *SMALL_LINKS, "--out", out).returncode == 3
    failed_alone = [row for row in link_rows(out) if (row["status"], row["alone"]) == ("wrong_data", "true")]
    assert {row["from_rank"] for row in failed_alone} == {"1", "3"}


def test_the_late_rank_is_blamed(tmp_path):
    out = tmp_path / "run"
    flags = [
        "--op",
        "all_reduce",
        "--size",
        "1KiB",
        "--memory",
        "host",
        "--backend",
        "mpi",
        "--iterations",
        15,
    ]
    done = with_fault("late", "run", *flags, "--out", out)
    assert "rank 1 starts" in done.stdout
    (result,) = json.loads((out / "report.json").read_text())["cases"]
    assert min(result["ranks"], key=lambda rank: rank["time_us"]["p50"])["rank"] == result["late_rank"] == 1
    assert [(s["kind"], s["ranks"]) for s in diagnose(out).found["suspects"]] == [("late_rank", [1])]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [([], "no two ranks"), (["--between", "racks"], "--between"), (["--size", "1K,2K"], "one value")],
)
def test_bad_usage(tmp_path, flags, cause):
    done = ringside("links", *flags, "--out", tmp_path / "out")
    assert done.returncode == 2 and cause in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_launcher_that_mpi_does_not_see_is_refused(tmp_path):
    done = ringside("links", "--out", tmp_path, env={"PMI_SIZE": "4"})
    assert done.returncode == 2 and "started 4 ranks" in done.stderr
