"""The operations that stay on one rank, and `transfer`, on a machine with no GPU."""

import csv
import json

import jsonschema
import pytest
from conftest import BUILD, SOURCE, ringside

SCHEMA = json.loads((SOURCE / "configs" / "schema" / "report.schema.json").read_text())
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
QUICK = ["--memory", "host", "--warmup", 1, "--iterations", 3]


def planned(*flags):
    done = ringside("plan", "--ranks", 2, "--memory", "host", *flags)
    return done.stdout.split() if done.returncode == 0 else done.stderr


def test_copy_runs_on_host_memory_and_reports_every_rank(run):
    done = run("--op", "copy", "--size", "64K,1001", "--mode", "latency,throughput", *QUICK, ranks=3)
    assert done.returncode == 0, done.stderr
    jsonschema.validate(done.report, SCHEMA)
    assert len(done.report["cases"]) == 4
    for case in done.report["cases"]:
        size = case["params"]["size_bytes"]
        assert size in (65536, 1001)
        assert case["algbw_gb_s"] == pytest.approx(size / case["time_us"]["p50"] / 1000, rel=1e-4)
        assert [rank["rank"] for rank in case["ranks"]] == [0, 1, 2]
        for rank in case["ranks"]:
            assert rank["algbw_gb_s"] == pytest.approx(size / rank["time_us"]["p50"] / 1000, rel=1e-4)
            assert rank["algbw_gb_s"] >= case["algbw_gb_s"]
        assert not any(case.get(name) for name in ("busbw_gb_s", "link_bytes", "skew_us", "late_rank"))
    with open(done.out / "cases.csv", newline="") as file:
        assert {row["direction"] for row in csv.DictReader(file)} == {"device"}


def test_what_needs_a_gpu_is_skipped_with_the_reason(run):
    directions = "device,host_to_device,device_to_host,both"
    done = run("--op", "gemm,copy", "--size", "4K", "--direction", directions, *QUICK, env=NO_GPU)
    assert done.returncode == 0, done.stderr
    assert [case["status"] for case in done.report["cases"]] == ["skipped", "ok", *["skipped"] * 3]
    assert all("needs a GPU" in case["reason"] for case in done.report["cases"] if case["status"] != "ok")
    assert run("--op", "gemm", *QUICK, env=NO_GPU).report["status"] == "error"


def test_an_expectation_names_any_metric_and_a_skipped_case_misses_it(run, tmp_path):
    def missed(*expect):
        config = tmp_path / "config.json"
        config.write_text(json.dumps({"sweeps": [{"op": ["copy", "gemm"], "size": "4K"}], "expect": expect}))
        done = run(config, *QUICK, env=NO_GPU)
        assert done.returncode == (1 if any("missed" in case for case in done.report["cases"]) else 0)
        return [case["params"]["op"] for case in done.report["cases"] if "missed" in case]

    assert missed({"where": {"op": "copy"}, "min_algbw_gb_s": 1e-6}) == []
    assert missed({"where": {"op": "copy"}, "min_algbw_gb_s": 1e6}) == ["copy"]
    assert missed({"where": {"op": "gemm"}, "min_tflop_s": 1}) == ["gemm"]


def test_an_operation_takes_only_the_backends_and_axes_that_suit_it():
    assert planned("--op", "gemm,copy,all_reduce", "--backend", "mpi", "--size", "1K") == [
        "gemm/local/host/ranks=2/shape=4096x4096x4096/dtype=bf16",
        "copy/local/host/ranks=2/size=1024",
        "all_reduce/mpi/host/ranks=2/size=1024",
    ]
    assert planned(
        "--op", "gemm", "--backend", "local", "--shape", "1K X 2K X 16", "--dtype", "fp8_e4m3"
    ) == ["gemm/local/host/ranks=2/shape=1024x2048x16/dtype=fp8_e4m3"]
    for op, axis, value in [
        ("gemm", "backend", "mpi"),
        ("gemm", "size", "1K"),
        ("gemm", "group", "host"),
        ("copy", "dtype", "f16"),
        ("copy", "in_place", "true"),
        ("all_reduce", "shape", "8x8x8"),
        ("transfer", "direction", "device"),
    ]:
        assert f"'{axis}' applies to no case" in planned("--op", op, f"--{axis}", value)
    assert "should read MxNxK" in planned("--op", "gemm", "--shape", "4096x4096")
    assert "0 is not from 1 to" in planned("--op", "gemm", "--shape", "16x0x16")


def test_a_transfer_pairs_the_two_halves_of_a_group(run):
    done = run("--op", "transfer", "--way", "forward,backward,both", "--count", 1001, *QUICK, ranks=4)
    assert [(case["status"], case["link_bytes"]) for case in done.report["cases"]] == [
        ("ok", 2 * 4004),
        ("ok", 2 * 4004),
        ("ok", 4 * 4004),
    ]
    assert "needs an even number of ranks" in run("--op", "transfer", *QUICK, ranks=3).stderr


@pytest.mark.parametrize(("way", "status"), [("forward", "wrong_data"), ("backward", "ok")])
def test_a_transfer_goes_the_way_that_it_says_and_is_checked(run, way, status):
    last_rank_loses_data = {"LD_PRELOAD": str(BUILD / "tests" / "libfaulty_mpi.so"), "FAULT": "lose_row"}
    done = run("--op", "transfer", "--way", way, "--size", "8K", *QUICK, env=last_rank_loses_data)
    assert done.report["cases"][0]["status"] == status


def test_naming_only_local_never_starts_a_collective():
    done = ringside("plan", "--op", "copy,all_reduce", "--size", "1K", "--backend", "local", "--ranks", 2)
    assert done.returncode == 2 and "--backend: none of these values can run all_reduce" in done.stderr
