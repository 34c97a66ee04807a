"""The peer backend across pretended hosts, over a network that delays and reorders its puts."""

import json
from collections import namedtuple
from itertools import pairwise

import pytest
from conftest import RINGSIDE, ringside
from faults import report_of, statuses
from gpus import NCCL, gpu_under_mps, unruly_network  # noqa: F401
from hosts import across_hosts

JOBS = [(2, 2), (2, 4), (4, 2)]
QUICK = {"op": "expert_parallel", "backend": "peer", "warmup": 1, "iterations": 2}
Put = namedtuple("Put", "number receiver signal bytes")


@pytest.fixture(autouse=True)
def needs_network_module():
    if not NCCL or "network module: none" in ringside("--version").stdout:
        pytest.skip("RINGSIDE_NCCL is not set, or this build has no network module")


def run_sweeps(job, sweeps, folder, env, timeout_s=40):
    (folder / "sweeps.json").write_text(json.dumps({"sweeps": [QUICK | sweep for sweep in sweeps]}))
    command = [RINGSIDE, "run", folder / "sweeps.json", "--timeout", timeout_s, "--out", folder / "run"]
    done = across_hosts(*job, command, env=env)
    assert (folder / "run").exists(), done.stdout + done.stderr
    return done, report_of(folder / "run")


def puts_of(folder, rank):
    """In the order in which they left."""
    return [Put(*map(int, line.split())) for line in (folder / str(rank)).read_text().splitlines()]


@pytest.mark.parametrize("job", JOBS)
def test_every_kind_of_exchange_is_valid(job, tmp_path):
    kinds = {"layout": ["expert_major", "rank_major", "flat"], "dispatch_dtype": ["bf16", "fp8_e4m3"]}
    small = {"hidden": 1160, "experts": 24, "top_k": 5, "tokens": 37}
    sweeps = [
        kinds | {"tokens": 16},
        kinds | small | {"masked": 0.3, "token_spread": "ramp", "routing": "zipf:1.5"},
        small | {"graph": True, "mode": ["latency", "throughput"], "batch": 4},
        {
            "hidden": 64,
            "experts": 1024,
            "top_k": 32,
            "tokens": 300,
            "blocks": 2,
            "dispatch_dtype": "fp8_e4m3",
        },
        small | {"masked": 1},
        small | {"combine": "direct_send"},
        {"op": "all_reduce", "size": "1K"},
    ]
    done, report = run_sweeps(job, sweeps, tmp_path, unruly_network())
    assert statuses(report) == ["ok"] * 16 + ["skipped"] * 2, done.stdout + done.stderr
    *ran, direct, collective = report["cases"]
    assert {case["resolved"]["domains"] for case in ran} == {job[0]}
    assert "no direct_send" in direct["reason"] and "within one host" in collective["reason"]


@pytest.mark.parametrize("job", JOBS)
def test_stress_while_one_phase_overtakes_the_other(job, tmp_path):
    flags = ["--exchanges", 2000, "--collectives", 2000, "--timeout", 40]
    done = across_hosts(*job, [RINGSIDE, "stress", *flags], env=unruly_network(tmp_path), timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    hosts, ranks_each = job
    assert f"across hosts: 2000 calls among {hosts * ranks_each} ranks, all right" in done.stdout
    pieces = 4 * (hosts - 1)
    phases = [put.number // pieces for put in puts_of(tmp_path, 0)]
    assert len(phases) == 2 * 2000 * pieces
    assert sum(later < earlier for earlier, later in pairwise(phases)) > 20


def test_the_reported_bytes_are_those_on_the_network(tmp_path):
    sweep = {"tokens": 128, "hidden": 7168, "experts": 128, "top_k": 8}
    done, report = run_sweeps((2, 4), [sweep], tmp_path, unruly_network(tmp_path))
    assert statuses(report) == ["ok"], done.stdout + done.stderr
    # A call uses each signal once, and the first call has the routing that is timed.
    first_calls = [{put.signal: put.bytes for put in reversed(puts_of(tmp_path, rank))} for rank in range(8)]
    sent = [sum(puts.values()) for puts in first_calls]
    print("bytes that each rank puts:", sent)
    assert sum(sent) == report["cases"][0]["network_bytes"]
    assert max(sent) <= 3.9e6


def test_a_rank_whose_puts_are_lost_times_the_case_out(tmp_path):
    lossy = unruly_network() | {"FAULT_RANK": "3", "FAULT_AFTER_PUTS": "20"}
    done, report = run_sweeps((2, 2), [{"tokens": 4, "hidden": 256}], tmp_path, lossy, timeout_s=12)
    assert (done.returncode, statuses(report)) == (4, ["timeout"]), done.stdout + done.stderr
    assert "a kernel waited 6 s for rank" in report["cases"][0]["reason"]


def test_without_gpu_initiated_networking_it_is_skipped(tmp_path):
    _, report = run_sweeps((2, 1), [{"tokens": 4}, {"tokens": 4, "group": "host"}], tmp_path, {})
    assert statuses(report) == ["skipped", "ok"]
    assert "GPU-initiated networking" in report["cases"][0]["reason"]
    done = across_hosts(2, 1, [RINGSIDE, "stress"])
    assert done.returncode == 5 and "could not be tested" in done.stderr


def test_hosts_that_nccl_maps_as_one_are_one(tmp_path):
    """That is what NCCL makes of an NVLink domain."""
    sweeps = [{"op": ["all_reduce", "all_to_all", "broadcast"], "size": ["4K", "4M"]}, {"tokens": 16}]
    done, report = run_sweeps((2, 2), sweeps, tmp_path, {"NCCL_HOSTID": "one"})
    assert statuses(report) == ["ok"] * 7, done.stdout + done.stderr
    assert len(report["run"]["hosts"]) == 2
    assert not any("domains" in case["resolved"] for case in report["cases"])
