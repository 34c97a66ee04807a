"""`ringside run` under a real MPI launcher, on host memory."""

import csv
import json
import os
import pty
import subprocess
import sys
import termios

import jsonschema
import pytest
from conftest import BUILD, LOCAL_MPI, MPIEXEC, RINGSIDE, SOURCE, execute, ringside

FIXTURES = SOURCE / "tests" / "fixtures"
SCHEMA = json.loads((SOURCE / "configs" / "schema" / "report.schema.json").read_text())
ON_HOST = ["--backend", "mpi", "--memory", "host"]
QUICK = [*ON_HOST, "--warmup", 1, "--iterations", 3]
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def faulty(fault):
    return {"LD_PRELOAD": str(BUILD / "tests" / "libfaulty_mpi.so"), "FAULT": fault}


def messages(done):
    return [line for line in done.stderr.splitlines() if line.startswith("ringside:")]


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("ranks", [1, 3, *(pytest.param(even, marks=pytest.mark.slow) for even in (2, 4))])
@pytest.mark.parametrize("fixture", ["collectives.json", "experts.json"])
def test_every_operation_is_valid(run, fixture, ranks):
    done = run(FIXTURES / fixture, *ON_HOST, ranks=ranks)
    assert done.returncode == 0, done.stderr
    cases = done.report["cases"]
    assert [c["id"] for c in cases] == ringside(
        "plan", FIXTURES / fixture, *ON_HOST, "--ranks", ranks
    ).stdout.split()
    for case in cases:
        params = case["params"]
        narrow = params.get("dtype") in ("f16", "bf16", "fp8_e4m3", "fp8_e5m2")
        beyond_mpi = "reduce_op" in params and (narrow or params["reduce_op"] == "avg")
        assert case["status"] == ("skipped" if beyond_mpi else "ok"), case


def test_any_root_in_and_out_of_place(run):
    flags = [
        "--op",
        "broadcast,reduce,gather,scatter",
        "--root",
        "0:2:+1",
        "--in-place",
        "false,true",
        "--count",
        99,
    ]
    assert [case["status"] for case in run(*QUICK, *flags, ranks=3).report["cases"]] == ["ok"] * 24


def test_the_four_files_agree_and_hold_what_repeats_the_run(run):
    settings = {
        "NCCL_ALGO": "Ring",
        "UCX_TLS": "sm",
        "NCCL_NET_TOKEN": "hunter2",
        "MY_PASSWORD": "hunter2",
        **NO_GPU,
    }
    config = SOURCE / "configs" / "smoke.json"
    done = run(config, env=settings)
    report = done.report
    jsonschema.validate(report, SCHEMA)
    assert (done.returncode, report["status"], len(report["cases"])) == (0, "ok", 7)
    assert [json.loads(line) for line in (done.out / "cases.jsonl").read_text().splitlines()] == report[
        "cases"
    ]
    for row, case in zip(read_csv(done.out / "cases.csv"), report["cases"], strict=True):
        assert (row["id"], row["timer"], float(row["time_us_p50"])) == (
            case["id"],
            "host",
            case["time_us"]["p50"],
        )
        assert [rank["rank"] for rank in case["ranks"]] == [0, 1]
        assert case["floor_share"] == pytest.approx(case["floor_us"] / case["time_us"]["p50"], rel=1e-5)
    assert float(row["combine_time_us_p50"]) == case["phases"]["combine"]["time_us"]["p50"]

    assert report["run"]["config"] == json.loads(config.read_text())
    assert report["run"]["command"][1:3] == ["run", str(config)]
    assert {"NCCL_ALGO": "Ring", "UCX_TLS": "sm"}.items() <= report["run"]["environment"].items()
    text = (done.out / "report.json").read_text()
    assert "hunter2" not in text and "precondition" not in text
    assert "\033" not in done.stdout and done.stdout.count("\nall_gather") == 2


def test_the_stored_reference_run_fits_the_schema_and_opens(tmp_path):
    stored = SOURCE / "results" / "reference"
    jsonschema.validate(json.loads((stored / "report.json").read_text()), SCHEMA)
    assert ringside("report", stored, "--html", tmp_path / "page.html").returncode == 0
    assert "ringside::kernels::combine" in (tmp_path / "page.html").read_text()


def test_csv_columns_keep_their_places(run):
    out = run(*QUICK, "--op", "barrier", ranks=1).out
    released = (FIXTURES / "csv_headers.txt").read_text().split()
    for name, header in zip(["cases.csv", "kernels.csv"], released, strict=True):
        assert (out / name).read_text().startswith(header)


def test_bandwidth_and_link_bytes_follow_their_rules(run):
    rules = {  # bus bandwidth over algorithm bandwidth, and link bytes over size, among 4 ranks
        "all_reduce": (1.5, 6),
        "all_gather": (0.75, 3),
        "reduce_scatter": (0.75, 3),
        "broadcast": (1, 3),
        "reduce": (1, 3),
        "all_to_all": (0.75, 3),
        "gather": (0.75, 0.75),
        "scatter": (0.75, 0.75),
        "send_recv": (1, 4),
    }
    cases = run(*QUICK, "--op", ",".join(rules), "--size", "64K", ranks=4).report["cases"]
    for case, (bus_factor, link_factor) in zip(cases, rules.values(), strict=True):
        assert case["algbw_gb_s"] == pytest.approx(65536 / case["time_us"]["p50"] / 1000, rel=1e-5)
        assert case["busbw_gb_s"] == pytest.approx(case["algbw_gb_s"] * bus_factor, rel=1e-5)
        assert case["link_bytes"] == 65536 * link_factor


def test_files_are_read_by_rank_0_alone(tmp_path):
    (tmp_path / "there").mkdir()
    (tmp_path / "there" / "t.csv").write_text("0,4000\n16,32\n")
    (tmp_path / "there" / "c.json").write_text('{"sweeps": [{"op": "all_to_all_v", "traffic": "t.csv"}]}')
    command = [RINGSIDE, "run", "c.json", *QUICK, "--out", tmp_path / "out"]
    done = execute(
        ["-wdir", tmp_path / "there", *command, ":", "-np", 1, "-wdir", tmp_path, *command], ranks=1
    )
    assert done.returncode == 0, done.stderr
    case = json.loads((tmp_path / "out" / "report.json").read_text())["cases"][0]
    assert (case["params"]["size_bytes"], case["link_bytes"]) == (4032, 4016)


def test_groups_run_at_once_and_each_is_reported(run):
    cases = run(
        *QUICK, "--op", "all_gather", "--size", 1000, "--group", "stride:2,host,local_rank", ranks=3
    ).report["cases"]
    assert [[(g["ranks"], g["size_bytes"]) for g in case["groups"]] for case in cases] == [
        [([0, 2], 992), ([1], 992)],
        [([0, 1, 2], 960)],
        [([0], 992), ([1], 992), ([2], 992)],
    ]


def test_a_lone_rank_sets_no_bus_bandwidth_and_data_that_stays_sets_no_floor(run):
    flags = ["--op", "all_gather", "--size", "64K", "--in-place", "true", "--group", "block:2,block:1"]
    pair_and_lone, all_lone = run(*QUICK, *flags, ranks=3).report["cases"]
    assert pair_and_lone["busbw_gb_s"] > 0
    assert all_lone["floor_us"] is None


def test_the_stopping_rule_ends_on_precision_or_on_time(run):
    loose = run(*QUICK, "--size", "64K", "--precision", "100%").report["cases"][0]
    assert loose["resolved"]["stopped_by"] == "precision" and loose["samples"] >= 6
    strict = run(*QUICK, "--size", "1M", "--precision", 1e-12, "--max-seconds", 0.2).report["cases"][0]
    assert strict["resolved"]["stopped_by"] == "max_seconds"


@pytest.mark.parametrize(
    ("fault", "flags", "reason"),
    [
        ("corrupt", ["--count", 1000], "got 0.5 (0x3f000000); 1 wrong in all after the timed calls"),
        ("stale", ["--count", 1000], "after a burst of calls with changing data"),
        ("overrun", ["--count", 1000], "byte past the output's end"),
        (
            "lose_row",
            ["--op", "expert_parallel", "--hidden", 512, "--experts", 6, "--top-k", 2, "--tokens", 8],
            "rows[",
        ),
    ],
)
def test_wrong_data_fails_the_case_and_exits_3(run, fault, flags, reason):
    done = run(*QUICK, *flags, ranks=3, env=faulty(fault))
    case = done.report["cases"][0]
    assert (done.returncode, done.report["status"], case["status"], case["time_us"]) == (
        3,
        "wrong_data",
        "wrong_data",
        None,
    )
    assert case["reason"].startswith("rank 2, output[500]: expected " if fault == "corrupt" else "rank 2, ")
    assert reason in case["reason"]
    assert len(messages(done)) == 1
    jsonschema.validate(done.report, SCHEMA)


def test_a_barrier_that_does_not_wait_is_wrong(run):
    done = run(*QUICK, "--op", "barrier", env=faulty("no_barrier"))
    assert (done.returncode, done.report["cases"][0]["reason"]) == (
        3,
        "rank 0 left the barrier before every rank had come",
    )


def test_an_error_that_leaves_the_others_waiting_is_still_told(run):
    done = run(*QUICK, "--size", 4, "--timeout", 5, env=faulty("error"))
    assert done.returncode == 4
    (named,) = done.report["run"]["stall"]["ranks"]
    assert named["rank"] == 1 and named["evidence"].startswith("it failed: MPI failed while all_reduce: ")
    assert named["evidence"] in messages(done)[0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--sise", 1], "did you mean '--size'?"),
        (["--op", "allgather"], "did you mean 'all_gather'?"),
        (["missing.json"], "cannot read missing.json"),
        (["--timeout", "soon"], "--timeout: 'soon' is not a number"),
    ],
)
def test_bad_input_gets_one_message_before_anything_runs(run, flags, message):
    done = run(*flags, ranks=3)
    assert (done.returncode, done.out.exists(), len(messages(done))) == (2, False, 1)
    assert message in messages(done)[0]


@pytest.mark.parametrize("command", ["run", "links"])
def test_a_bad_choice_of_staging_is_bad_input(tmp_path, command):
    flags = ["--backend", "mpi", "--memory", "host", "--out", tmp_path / "out"]
    done = ringside(command, *flags, ranks=2, env={"RINGSIDE_MPI_STAGING": "alway"})
    assert (done.returncode, (tmp_path / "out").exists(), len(messages(done))) == (2, False, 1)
    assert "RINGSIDE_MPI_STAGING" in done.stderr and "did you mean 'always'?" in done.stderr


def test_a_folder_with_results_is_kept_unless_asked_and_an_unwritable_one_is_refused(run):
    first = run(*QUICK, "--op", "barrier")
    again = ["run", *QUICK, "--size", 4, "--out"]
    done = ringside(*again, first.out, ranks=2)
    assert done.returncode == 2 and "--overwrite" in messages(done)[0]
    assert json.loads((first.out / "report.json").read_text()) == first.report

    assert ringside(*again, first.out, "--overwrite", ranks=2).returncode == 0
    assert [row["op"] for row in read_csv(first.out / "cases.csv")] == ["all_reduce"]

    done = ringside(*again, first.out / "cases.csv" / "below", ranks=2)
    assert (done.returncode, len(messages(done))) == (2, 1) and "cannot write to the folder" in done.stderr


def test_what_cannot_run_is_skipped_and_a_run_of_skips_exits_5(run):
    done = run(*QUICK, "--op", "all_reduce,all_gather", "--dtype", "u8", "--count", "2G,1T")
    assert (done.returncode, done.report["status"]) == (5, "error")
    assert all("MPI's int counts" in case["reason"] for case in done.report["cases"])

    done = run(
        *QUICK,
        "--op",
        "expert_parallel",
        "--hidden",
        "8,64K",
        "--experts",
        1024,
        "--top-k",
        1,
        "--tokens",
        "8K",
    )
    assert done.returncode == 0
    assert done.report["cases"][1]["reason"].startswith("does not fit in host memory")


def test_smoke_runs_whole_on_an_odd_number_of_ranks(run):
    done = run("smoke", *QUICK, ranks=5)
    assert (done.returncode, [case["status"] for case in done.report["cases"]]) == (0, ["ok"] * 7)


def test_cases_that_do_not_suit_the_rank_count_are_skipped_and_miss_their_expectations(run, tmp_path):
    (tmp_path / "t.csv").write_text("0,4\n4,0\n")
    sweeps = [
        {"op": "expert_parallel"},
        {"op": "all_to_all_v", "traffic": "t.csv"},
        {"op": "replay", "order": str(SOURCE / "tests" / "data" / "released" / "1" / "order.json")},
        {"op": "barrier"},
    ]
    config = tmp_path / "c.json"
    config.write_text(json.dumps({"sweeps": sweeps}))
    done = run(config, *QUICK, ranks=3)
    assert [(case["status"], case.get("reason")) for case in done.report["cases"][:3]] == [
        ("skipped", "256 experts do not divide among 3 ranks"),
        ("skipped", "the traffic matrix is for 2 ranks, not 3"),
        ("skipped", "the order of calls is for 4 ranks, not 3"),
    ]
    assert (done.returncode, done.report["cases"][3]["status"]) == (0, "ok")

    expect = [{"where": {"op": "expert_parallel"}, "max_time_us": 1e9}]
    config.write_text(json.dumps({"sweeps": sweeps, "expect": expect}))
    done = run(config, *QUICK, ranks=3)
    assert done.returncode == 1 and "no time was measured" in done.report["cases"][0]["missed"][0]


def test_a_backend_that_was_named_and_is_not_there_exits_5_unless_skips_are_allowed(run):
    flags = ["--backend", "nccl,mpi", "--size", 4, "--timer", "host"]
    done = run(*flags, env=NO_GPU)
    assert (done.returncode, [case["status"] for case in done.report["cases"]]) == (5, ["skipped", "ok"])
    assert "nccl is not there" in messages(done)[0]
    assert run(*flags, "--allow-skips", env=NO_GPU).returncode == 0


def test_a_terminal_shows_progress_and_time_left(tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [MPIEXEC, "-np", 2, RINGSIDE, "run", *QUICK, "--size", "4,8", "--out", tmp_path]
    subprocess.run(
        list(map(str, command)), stdout=terminal, env={**os.environ, **LOCAL_MPI}, check=True, timeout=120
    )
    assert "case 2 of 2, about 0:" in os.read(screen, 65536).decode()


def test_speedup_takes_each_backend_at_its_best_over_the_launches(tmp_path):
    def case(backend, env, size_bytes, time_us):
        params = {"op": "all_reduce", "mode": "throughput", "ranks": 2, "dtype": "f32", "backend": backend}
        return {
            "id": f"{backend}/{env}/{size_bytes}",
            "status": "ok",
            "params": {**params, "size_bytes": size_bytes},
            "time_us": {"p50": time_us},
            "floor_share": 9 / time_us,
        }

    for launch, speed in enumerate([0.1, 3, 1], start=1):
        cases = [
            case("peer", "default", 4, speed),
            case("nccl", "default", 4, 30),
            case("nccl", "all-64", 4, 8),
            case("peer", "default", 1 << 20, 10),
            case("peer", "other", 1 << 20, 12),
            case("nccl", "default", 1 << 20, 5),
        ]
        (tmp_path / str(launch)).mkdir()
        (tmp_path / str(launch) / "report.json").write_text(json.dumps({"status": "ok", "cases": cases}))
    for folder in (tmp_path, tmp_path / "3"):
        last = execute([sys.executable, SOURCE / "scripts" / "speedup.py", folder]).stdout.splitlines()[-1]
        assert last == "| throughput | all_reduce | 2 | 2 | 2.00 | 8.00 | 0.50 | 0.50 | 90.0% |"


def test_the_scratch_paths_of_mps_are_not_recorded(run, tmp_path):
    env = {f"CUDA_MPS_{name}_DIRECTORY": str(tmp_path) for name in ("PIPE", "LOG")}
    env["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"] = "50"
    done = run("--backend", "mpi", "--memory", "host", "--size", 8, "--iterations", 3, ranks=None, env=env)
    assert env.keys() & done.report["run"]["environment"].keys() == {"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"}
