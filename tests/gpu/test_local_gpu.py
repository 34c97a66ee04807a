"""`gemm` and `copy` on a GPU."""

import json
import os

import pytest
from gpus import gpu_under_mps  # noqa: F401

QUICK = ["--warmup", 1, "--iterations", 3]
WAYS = ["--mode", "latency,throughput", "--batch", 3, "--graph", "false,true", "--timer", "cupti,events"]


def all_ok(done):
    assert done.returncode == 0, done.stdout + done.stderr
    assert {case["status"] for case in done.report["cases"]} == {"ok"}, done.stdout
    return done.report["cases"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_gemm_is_right_and_every_rank_has_its_rate(run, ranks):
    shapes = "1x16x16,200x272x48,16x64x65536,2048x1024x4096"
    cases = all_ok(
        run("--op", "gemm", "--shape", shapes, "--dtype", "bf16,f16,fp8_e4m3", *QUICK, ranks=ranks)
    )
    cases += all_ok(
        run("--op", "gemm", "--shape", "333x77x129", "--cache", "warm,cold", *WAYS, *QUICK, ranks=ranks)
    )
    for case in cases:
        m, n, k = map(int, case["params"]["shape"].split("x"))
        assert len(case["ranks"]) == ranks
        for figures in (case, *case["ranks"]):
            assert figures["tflop_s"] == pytest.approx(
                2 * m * n * k / figures["time_us"]["p50"] / 1e6, rel=1e-3
            )
        assert case["resolved"]["cublas"]
        assert case["kernels"] or case["timer"] != "cupti"


def test_a_gemm_that_cublas_lacks_is_skipped(run):
    done = run("--op", "gemm", "--shape", "64x64x63", "--dtype", "bf16,fp8_e4m3,i32", *QUICK, ranks=1)
    assert [case["status"] for case in done.report["cases"]] == ["ok", "skipped", "skipped"], done.stdout
    assert "multiples of 16" in done.report["cases"][1]["reason"]


def test_a_missing_cublas_fails_the_run(run, tmp_path):
    for major in (12, 13):
        (tmp_path / f"libcublasLt.so.{major}").write_text("")
    flags = ["--op", "gemm,copy", "--size", "4K", *QUICK]
    hidden = {"LD_LIBRARY_PATH": f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    done = run(*flags, env=hidden)
    assert (done.returncode, done.report["status"]) == (5, "error")
    assert "cuBLAS is not there" in done.report["reason"]
    assert run(*flags, "--allow-skips", env=hidden).returncode == 0


@pytest.mark.parametrize("ranks", [1, 2])
def test_copy_goes_every_way(run, ranks):
    directions = "device,host_to_device,device_to_host,both"
    done = run("--op", "copy", "--direction", directions, "--size", "1001,4M", *WAYS, *QUICK, ranks=ranks)
    for case in all_ok(done):
        direction = case["params"]["direction"]
        ways = ["host to device", "device to host"] if direction == "both" else [direction.replace("_", " ")]
        for rank in case["ranks"]:
            moved = len(ways) * case["params"]["size_bytes"]
            assert rank["algbw_gb_s"] == pytest.approx(moved / rank["time_us"]["p50"] / 1000, rel=1e-3)
        if case["timer"] == "cupti" and direction != "device" and not case["params"]["graph"]:
            assert [kernel["name"] for kernel in case["kernels"]] == [f"memcpy {way}" for way in ways]


def test_both_ways_at_once_needs_a_gpus_timer_and_traces_without_overlap(run, tmp_path):
    trace = tmp_path / "trace.json"
    flags = [
        "--op",
        "copy",
        "--direction",
        "both",
        "--size",
        "16M",
        "--timer",
        "cupti,host",
        "--trace",
        trace,
    ]
    by_host, by_cupti = run(*flags, *QUICK, ranks=1).report["cases"]
    assert "needs the timer cupti or events" in by_host["reason"]
    assert list(by_cupti["phases"]) == ["host_to_device", "device_to_host"]
    busy_until = {}
    for event in json.loads(trace.read_text())["traceEvents"]:
        if event.get("cat") in ("region", "gpu"):
            assert event["ts"] >= busy_until.get(event["tid"], 0) - 0.002
            busy_until[event["tid"]] = event["ts"] + event["dur"]
    assert len(busy_until) >= 3
