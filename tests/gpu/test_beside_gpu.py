"""Calls beside GEMMs, and NCCL's copy engines, on a GPU."""

import pytest
from conftest import ringside
from gpus import gpu_under_mps, skip_without_nccl  # noqa: F401

QUICK = ["--warmup", 1, "--iterations", 5, "--blocks", 4]


def measured(done):
    skip_without_nccl(done.report.get("reason", ""))
    assert {case["status"] for case in done.report["cases"]} == {"ok"}, done.stdout + done.stderr
    return done.report["cases"]


@pytest.mark.parametrize("backend", ["peer", "nccl"])
@pytest.mark.parametrize("beside", ["gemm:2048x2048x2048:3", "gemm:64x64x64:256"])
@pytest.mark.parametrize("ways", [["--mode", "latency,throughput", "--batch", 3], ["--graph", "true"]])
def test_every_kind_of_call_runs_beside_gemms(run, backend, beside, ways):
    ops = ["--op", "all_reduce,all_gather,send_recv,expert_parallel", "--size", "4M", "--tokens", 16]
    for case in measured(run(*ops, *ways, *QUICK, "--backend", backend, "--beside", beside)):
        times = case["beside"]
        assert times["together_us"] == pytest.approx(case["time_us"]["p50"], rel=1e-3)
        assert times["exposed_us"] == pytest.approx(times["together_us"] - times["compute_us"], abs=0.01)
        assert times["blocks"] > 0
        assert {kernel["phase"] for kernel in case["kernels"]} == set(case["phases"]) > {"gemm"}


def test_the_copy_engines_run_only_on_windows(run):
    call = ["--op", "all_gather", "--size", "16M", "--backend", "nccl", "--beside", "gemm:2048x2048x2048"]
    plain, windows = measured(run(*call, *QUICK, "--policy", "copy_engines", "--registered", "false,true"))
    assert (plain["resolved"]["path"], windows["resolved"]["path"]) == ("kernel", "copy_engines")
    assert windows["beside"]["blocks"] == 0


def test_a_whole_step_has_a_time(run, tmp_path):
    plan = ["--model", "qwen3-30b", "--layers", 1, "--tp", 2, "--ep", 2, "--sequence-parallel", "--fsdp"]
    assert ringside("step", *plan, "--sequence", 256, "--out", tmp_path / "step.json").returncode == 0
    done = run(tmp_path / "step.json", "--backend", "nccl", *QUICK, ranks=4)
    measured(done)
    [cost] = done.report["step_costs"]
    assert set(cost["by_parallelism"]) == {"tensor", "expert", "data"} and 0 < cost["exposed_share"] < 1
