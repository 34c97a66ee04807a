"""Faults that need a GPU."""

import pytest
from conftest import BUILD, RINGSIDE, execute
from faults import assert_named, messages, report_of, shim, statuses
from gpus import NCCL, gpu_under_mps  # noqa: F401

CASE = ["--size", "64K", "--warmup", 1, "--iterations", 3, "--timer", "events"]
needs_nccl = pytest.mark.skipif(not NCCL, reason="RINGSIDE_NCCL is not set")


def test_clocks_are_recorded(run):
    clocks = run(*CASE, "--backend", "peer").report["cases"][0]["clocks"]
    assert 100 < clocks["sm_mhz"] < 5000 and clocks["memory_mhz"] > 100


def test_a_throttled_case_is_flagged(tmp_path):
    # Preloaded, so that it wins over the driver's.
    fault = shim("hot", "", 0, library="nvml/libnvidia-ml.so.1")
    done = execute([*fault, RINGSIDE, "run", *CASE, "--backend", "peer", "--out", tmp_path], ranks=1)
    assert report_of(tmp_path)["cases"][0]["clocks"]["throttled"] == [
        {"rank": 0, "sm_mhz": 990, "reasons": ["hardware_thermal"]}
    ]
    assert "throttled: rank 0's GPU by hardware_thermal" in done.stdout


@needs_nccl
@pytest.mark.parametrize(
    ("place", "phase"), [("connect", "set-up"), ("launch", "warm-up"), ("stream", "warm-up")]
)
def test_a_stall_in_nccl_names_the_rank(run, place, phase):
    env = {"REAL_NCCL": NCCL, "FAULT": place, "FAULT_RANK": "1"}
    library = BUILD / "tests" / "libstalled_nccl.so"
    done = run(*CASE, "--backend", "nccl", "--nccl", library, "--timeout", 6, env=env, timeout=40)
    assert_named(done, done.report, 1, phase)


@pytest.mark.parametrize(
    "lack", ["CUDA_VISIBLE_DEVICES=", pytest.param("RINGSIDE_NCCL=/none/libnccl.so", marks=needs_nccl)]
)
def test_one_rank_without_a_gpu_or_nccl_fails_the_job(tmp_path, lack):
    command = [RINGSIDE, "run", *CASE, "--backend", "nccl", "--out", tmp_path]
    done = execute([*command, ":", "-np", 1, "env", lack, *command], ranks=1, timeout=40)
    assert done.returncode == 5 and len(messages(done)) == 1 and "rank 1: " in messages(done)[0], done.stderr
    if "NCCL" in lack:
        assert statuses(report_of(tmp_path)) == ["skipped"]
