"""NVIDIA's NCCL EP as a backend. RINGSIDE_NCCL_EP names its library, and RINGSIDE_NCCL one that suits it."""

import json
import os

import pytest
from conftest import RINGSIDE
from faults import report_of, statuses
from gpus import gpu_under_mps, unruly_network  # noqa: F401
from hosts import across_hosts

QUICK = {
    "op": "expert_parallel",
    "backend": "nccl_ep",
    "experts": 32,
    "hidden": 2048,
    "warmup": 1,
    "iterations": 2,
}
LOW_LATENCY = {"layout": ["expert_major", "rank_major"]}
UNEVEN = {"tokens": 64, "masked": 0.3, "token_spread": "ramp", "routing": "zipf:1.5"}


@pytest.fixture(autouse=True)
def needs_nccl_ep():
    if "RINGSIDE_NCCL_EP" not in os.environ:
        pytest.skip("RINGSIDE_NCCL_EP is not set")


def config_of(folder, sweeps):
    (folder / "sweeps.json").write_text(json.dumps({"sweeps": [QUICK | sweep for sweep in sweeps]}))
    return folder / "sweeps.json"


@pytest.mark.parametrize("ranks", [2, 8])
def test_low_latency_within_a_host(run, tmp_path, ranks):
    ways = {"tokens": 16, "graph": [False, True], "mode": ["latency", "throughput"], "batch": 3}
    sweeps = [LOW_LATENCY | ways, LOW_LATENCY | UNEVEN, LOW_LATENCY | {"hidden": 7168, "experts": 128}]
    done = run(config_of(tmp_path, sweeps), "--timeout", 40, ranks=ranks)
    assert statuses(done.report) == ["ok"] * 12, done.stdout + done.stderr
    assert done.report["run"]["versions"]["nccl_ep"].startswith("0.")
    for case in done.report["cases"]:
        assert case["resolved"]["ep_mode"] == "low_latency" and len(case["phases"]) == 2
        assert ("combine=direct_send" in case["id"]) == (case["params"]["layout"] == "expert_major")


def test_high_throughput_within_a_host(run, tmp_path):
    sweeps = [{"tokens": 64, "graph": [False, True]}, UNEVEN]
    done = run(config_of(tmp_path, sweeps), "--layout", "flat", "--timeout", 200, ranks=2)
    assert statuses(done.report) == ["ok"] * 3, done.stdout + done.stderr
    assert {case["resolved"]["ep_mode"] for case in done.report["cases"]} == {"high_throughput"}


@pytest.mark.parametrize("layouts", [LOW_LATENCY, {"layout": "flat"}], ids=["low_latency", "high_throughput"])
def test_across_hosts(tmp_path, layouts):
    config = config_of(tmp_path, [layouts | {"tokens": 64}, layouts | UNEVEN])
    command = [RINGSIDE, "run", config, "--timeout", 200, "--out", tmp_path / "run"]
    done = across_hosts(2, 2, command, env=unruly_network(), timeout=300)
    report = report_of(tmp_path / "run")
    assert set(statuses(report)) == {"ok"}, done.stdout + done.stderr
    assert {case["resolved"]["domains"] for case in report["cases"]} == {2}


def test_what_it_cannot_do_is_skipped(run, tmp_path):
    sweeps = [
        {"dispatch_dtype": "fp8_e4m3"},
        {"combine": "rank_local_reduce"},
        {"hidden": 2880},
        {"tokens": 4},
    ]
    done = run(config_of(tmp_path, sweeps))
    assert (done.returncode, statuses(done.report)) == (0, ["skipped"] * 3 + ["ok"]), (
        done.stdout + done.stderr
    )
    assert all(case["reason"].startswith("NCCL EP ") for case in done.report["cases"][:3])
