"""Every GPU backend at 1, 2, 3 and 8 ranks."""

import csv
import json
import re
import shutil

import pytest
from conftest import BUILD, RINGSIDE, SOURCE, execute
from gpus import GPU_TEST, NCCL, gpu_under_mps, skip_without_nccl  # noqa: F401

FIXTURES = SOURCE / "tests" / "fixtures"
RANKS = [1, 2, 3, 8]
MOVERS = "all_gather,broadcast,all_to_all,all_to_all_v,gather,scatter,send_recv"
QUICK = {"warmup": 1, "iterations": 2}


@pytest.fixture
def sweep(run, tmp_path):
    """Runs sweeps, each a dictionary or the name of a fixture, and expects exit 0."""

    def launch(*sweeps, ranks, flags=(), **options):
        listed = []
        for each in sweeps:
            if isinstance(each, str):
                config = json.loads((FIXTURES / each).read_text().split("\n", 1)[1])
                listed += [{**config["defaults"], **one} for one in config["sweeps"]]
            else:
                listed.append({**QUICK, **each})
        path = tmp_path / "config.json"
        path.write_text(json.dumps({"sweeps": listed}))
        done = run(path, "--timeout", 30, *flags, ranks=ranks, **options)
        skip_without_nccl((done.report or {}).get("reason", ""))
        faults = [
            (c["id"], c["reason"])
            for c in (done.report or {"cases": []})["cases"]
            if c["status"] not in ("ok", "skipped")
        ]
        assert done.returncode == 0, (len(faults), faults[:12], done.stderr[-2000:])
        assert timed(done), skip_reasons(done)
        return done

    return launch


def skip_reasons(done):
    return {case["reason"] for case in done.report["cases"] if case["status"] == "skipped"}


def timed(done):
    return [case for case in done.report["cases"] if case["status"] == "ok"]


def further_sweeps(ranks):
    return [
        {
            "op": ["broadcast", "reduce", "gather", "scatter"],
            "root": ranks - 1,
            "in_place": [False, True],
            "count": 5001,
        },
        {
            "op": ["all_reduce", "all_to_all", "barrier"],
            "graph": True,
            "mode": ["latency", "throughput"],
            "size": ["4K", "1M"],
        },
        {"op": "all_reduce", "timer": ["events", "host"], "size": "1M"},
        {
            "op": "expert_parallel",
            "experts": 48,
            "tokens": 7,
            "graph": True,
            "mode": ["latency", "throughput"],
        },
        {"op": "all_reduce", "size": "32M", "dtype": ["f32", "bf16"]},
        {"op": ["all_reduce", "all_gather"], "group": "stride:2", "size": "1M"},
        *(
            [{"op": "transfer", "way": ["forward", "backward", "both"], "count": [1, 70001]}]
            if ranks % 2 == 0
            else []
        ),
    ]


@pytest.mark.parametrize("ranks", RANKS)
def test_peer(sweep, ranks):
    named = {"in_place": [False, True], "count": [2, 4098, 70001], "dtype": "f32"}
    done = sweep(
        "collectives.json",
        "experts.json",
        *further_sweeps(ranks),
        {"op": MOVERS.split(","), "algorithm": ["pull", "push"], **named},
        {"op": ["all_reduce", "reduce", "broadcast"], "algorithm": "two_shot", "root": ranks // 2, **named},
        {"op": "all_reduce", "algorithm": "one_shot", "count": [1, 70001]},
        {
            "op": ["all_reduce", "all_gather", "reduce_scatter", "all_to_all"],
            "algorithm": "packets",
            **named,
            "count": [2, 40002],
        },
        {
            "op": "all_reduce",
            "algorithm": "two_shot_packets",
            **named,
            "dtype": ["f32", "u8", "bf16"],
            "count": [1, 37, 70001],
        },
        {"op": ["all_reduce", "all_to_all"], "blocks": [1, 5], "size": ["8K", "2M"]},
        {"op": MOVERS.split(","), "algorithm": ["pull", "push"], "blocks": 3, "count": 500003},
        {
            "op": "expert_parallel",
            "experts": 48,
            "hidden": 2048,
            "tokens": 512,
            "blocks": [1, 5],
            "layout": ["expert_major", "rank_major"],
            "dispatch_dtype": ["bf16", "fp8_e4m3"],
        },
        ranks=ranks,
        flags=["--backend", "peer"],
    )
    assert not skip_reasons(done)
    for case in timed(done):
        assert case["timer"] == case["params"]["timer"]
        assert case["spoiled_samples"] == 0
        assert bool(case["kernels"]) == (case["timer"] == "cupti"), case["id"]
    assert done.report["run"]["shared_gpu"] == (len(done.report["run"]["gpus"]) < ranks)


@pytest.mark.parametrize("ranks", RANKS)
def test_nccl(sweep, ranks):
    registered = {
        "op": ["all_reduce", "reduce_scatter", "all_to_all"],
        "registered": True,
        "size": ["4K", "4M"],
    }
    padded = {
        "op": "expert_parallel",
        "experts": 48,
        "tokens": 9,
        "algorithm": "padded",
        "combine": "direct_send",
    }
    sweeps = ["collectives.json", "experts.json", registered, padded, *further_sweeps(ranks)]
    done = sweep(*sweeps, ranks=ranks, flags=["--backend", "nccl"])
    assert all("FP8" in reason for reason in skip_reasons(done))
    for case in timed(done):
        if case["timer"] != case["params"]["timer"]:
            assert "launches nothing" in case["resolved"]["timer"]
        assert bool(case["kernels"]) == (case["timer"] == "cupti"), case["id"]


@pytest.mark.parametrize("ranks", RANKS)
def test_mpi_with_device_memory(sweep, ranks):
    done = sweep("collectives.json", "experts.json", ranks=ranks, flags=["--backend", "mpi"])
    assert all(reason.startswith("MPI has no") for reason in skip_reasons(done))
    assert {(c["timer"], c["params"]["memory"]) for c in timed(done)} == {("host", "device")}
    case = next(c for c in timed(done) if c["params"].get("count") == 20011)
    if case["resolved"]["transfer"] != "direct":
        assert case["resolved"]["transfer"] == "staged"
        assert [kernel["name"] for kernel in case["kernels"]] == [
            "memcpy device to host",
            "memcpy host to device",
        ]


@pytest.mark.parametrize("ranks", RANKS)
def test_timer_old_flags_and_deadlines(ranks):
    done = execute([GPU_TEST, "--gtest_brief=1"], ranks=ranks)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-2000:]
    print(done.stdout)


@pytest.mark.parametrize("ranks", [2, 3, 8])
def test_stress(ranks):
    done = execute([RINGSIDE, "stress", "--exchanges", 3000, "--timeout", 60], ranks=ranks)
    assert done.returncode == 0, done.stdout + done.stderr
    collectives, exchanges = done.stdout.splitlines()[:2]
    assert re.fullmatch(rf"collectives: 1000\d\d calls among {ranks} ranks, all right", collectives)
    assert exchanges == f"expert exchanges: 3000 calls among {ranks} ranks, all right"


@pytest.mark.skipif(not NCCL, reason="RINGSIDE_NCCL is not set")
def test_peer_maps_memory_through_windows_or_else_cuda_ipc(sweep):
    cases = {"op": ["broadcast", "expert_parallel"], "backend": "peer", "size": "1M"}
    for mapping, env in {"window": {}, "ipc": {"NCCL_WIN_ENABLE": "0"}}.items():
        broadcast, experts = sweep(cases, ranks=4, env=env).report["cases"]
        assert broadcast["resolved"]["mapping"] == experts["resolved"]["mapping"] == mapping
        assert (broadcast["resolved"]["algorithm"], broadcast["port_bytes"]) == ("two_shot", 1.5 * 2**20)
        rows = sum(phase["bytes"]["same_host"] for phase in experts["phases"].values())
        assert rows < experts["link_bytes"] < 1.01 * rows


def test_peer_within_a_host_does_without_a_broken_nccl(run):
    done = run("--backend", "peer", "--size", "1K", env={"NCCL_NET": "absent"})
    assert [case["resolved"]["mapping"] for case in timed(done)] == ["ipc"], done.stdout + done.stderr


def test_kernels_are_reported_by_phase(sweep):
    done = sweep({"op": "expert_parallel", "backend": "peer", "iterations": 7, "blocks": 16}, ranks=2)
    case = done.report["cases"][0]
    with open(done.out / "kernels.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["phase"], row["launches"], row["grid"], row["block"]) for row in rows] == [
        ("dispatch", "14", "16x1x1", "1024x1x1"),
        ("combine", "14", "16x1x1", "1024x1x1"),
    ]
    for row, kernel in zip(rows, case["kernels"], strict=True):
        assert f"ringside::kernels::{row['phase']}" in row["name"]
        assert kernel["time_us"]["mean"] == pytest.approx(
            case["phases"][row["phase"]]["rank_mean_us"], rel=1e-4
        )


def test_counts_past_two_to_the_31_and_buffers_past_4_gib(sweep):
    huge = {"dtype": "u8", "count": 2**32 + 17, "iterations": 1, "backend": ["peer", "mpi", "nccl"]}
    parts = {**huge, "count": 2**31 + 32}
    done = sweep(
        {"op": ["all_reduce", "broadcast"], **huge},
        {"op": ["reduce_scatter", "all_to_all"], **parts},
        {"op": "all_reduce", "size": "1TiB", "backend": "peer"},
        ranks=2,
    )
    outcomes = {
        (c["params"]["backend"], c.get("reason", "ok").split(":")[0].split(" ", 1)[-1])
        for c in done.report["cases"]
    }
    assert outcomes == {
        ("peer", "ok"),
        ("nccl", "ok"),
        ("mpi", "elements are more than MPI's int counts hold"),
        ("peer", "not fit in GPU memory"),
    }


def test_an_older_nccl_falls_back_to_send_and_receive(sweep):
    shim = ["--nccl", BUILD / "tests" / "libold_nccl.so"]
    done = sweep(
        {
            "op": ["all_to_all", "gather", "scatter"],
            "backend": "nccl",
            "count": 1001,
            "in_place": [False, True],
            "root": 1,
        },
        {"op": "all_reduce", "backend": "nccl", "size": "1K", "registered": True},
        ranks=3,
        flags=shim,
        env={"REAL_NCCL": NCCL or "libnccl.so.2"},
    )
    assert [case["resolved"]["call"] for case in timed(done)] == ["grouped send and receive"] * 6
    assert "symmetric windows need" in skip_reasons(done).pop()


def test_without_nccl_the_rest_runs(run):
    done = run("--size", "1K", "--nccl", "/nonexistent/libnccl.so", "--allow-skips", ranks=1)
    assert [(c["params"]["backend"], c["status"]) for c in done.report["cases"]] == [
        ("mpi", "ok"),
        ("nccl", "skipped"),
        ("peer", "ok"),
    ]
    assert done.returncode == 0


def test_a_shared_gpu_without_mps_is_refused(run, tmp_path):
    alone = {"CUDA_MPS_PIPE_DIRECTORY": str(tmp_path), "CUDA_VISIBLE_DEVICES": "0"}
    done = run("--backend", "peer", "--size", "1K", "--iterations", 2, "--warmup", 1, env=alone)
    assert (done.returncode, done.report) == (5, None), done.stderr
    assert done.stderr.count("ranks 0, 1 share the GPU") == 1 and "with-mps" in done.stderr
    assert run("--memory", "host", "--size", "1K", "--iterations", 2, env=alone).returncode == 0


@pytest.mark.parametrize("op", ["all_to_all", "expert_parallel"])
def test_calls_are_not_queued_past_the_end_of_nccls_queue(sweep, op):
    small_queue = {"NCCL_WORK_FIFO_BYTES": "2048", "NCCL_WORK_ARGS_BYTES": "160"}
    shape = {"size": "4K"} if op == "all_to_all" else {"tokens": 2, "experts": 8, "algorithm": "padded"}
    done = sweep(
        {"op": op, "backend": "nccl", "mode": "throughput", "batch": 40, **shape}, ranks=4, env=small_queue
    )
    assert [case["status"] for case in done.report["cases"]] == ["ok"]


def test_copy_engines_are_timed_with_their_waits(sweep):
    case = {"op": "all_gather", "backend": "nccl", "size": "1M", "registered": True}
    (result,) = sweep(case, ranks=2, env={"NCCL_CTA_POLICY": "2"}).report["cases"]
    assert (result["resolved"]["algorithm"], result["timer"]) == ("copy_engine", "events")
    assert result["kernels"] and all(kernel["name"].startswith("mem") for kernel in result["kernels"])


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="compute-sanitizer is not installed")
def test_memcheck_is_clean_and_holds_cupti(tmp_path):
    memcheck = ["compute-sanitizer", "--tool", "memcheck", "--error-exitcode", 9, "--report-api-errors", "no"]
    sanitize = [*memcheck, RINGSIDE, "run"]
    config = tmp_path / "config.json"
    config.write_text(
        json.dumps(
            {
                "defaults": {"backend": "peer", "warmup": 0, "iterations": 1, "blocks": 4},
                "sweeps": [
                    {
                        "op": ["all_reduce", "reduce_scatter", "all_gather", "all_to_all_v", "barrier"],
                        "dtype": "bf16",
                        "count": [1004, 70001],
                    },
                    {
                        "op": "expert_parallel",
                        "backend": ["peer", "mpi"],
                        "layout": ["expert_major", "flat"],
                        "dispatch_dtype": ["bf16", "fp8_e4m3"],
                        "hidden": 1160,
                        "experts": 8,
                        "top_k": 3,
                        "tokens": 5,
                    },
                ],
            }
        )
    )
    done = execute(
        [*sanitize, config, "--timer", "host", "--timeout", 60, "--out", tmp_path / "clean"], ranks=2
    )
    assert done.returncode == 0, (done.stdout[-3000:], done.stderr[-1000:])
    assert done.stdout.count("ERROR SUMMARY: 0 errors") == 2

    done = execute([*sanitize, config, "--out", tmp_path / "held"], ranks=1)
    assert "holds CUPTI; --timer events" in done.stdout + done.stderr
    assert json.loads((tmp_path / "held" / "report.json").read_text())["status"] == "error"
