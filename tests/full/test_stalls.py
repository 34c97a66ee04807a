"""A stall in each phase and of each kind. Every job waits out a timeout, so these run once."""

import json
import os
import signal
import subprocess
import time
from datetime import datetime

import pytest
from conftest import LOCAL_MPI, MPIEXEC, RINGSIDE, execute, ringside
from faults import ON_HOST, SWEEP, assert_named, messages, report_of, shim, statuses
from nccl_logs import call, init
from pair_tables import SMALL_LINKS, link_rows

TIMEOUT_S = 3


def stalled(fault, out, command=("run", *SWEEP), ranks=3):
    return execute(
        [*fault, RINGSIDE, *command, "--timeout", TIMEOUT_S, "--out", out], ranks=ranks, timeout=60
    )


@pytest.mark.parametrize(
    ("place", "how", "rank", "phase", "cases"),
    [
        ("init", "sleep", 2, "MPI_Init", []),
        ("init", "stop", 0, "MPI_Init", []),
        ("set_up", "sleep", 1, "comparing the ranks", []),
        ("all_reduce", "spin", 0, "warm-up", ["ok", "timeout"]),
        ("all_reduce", "stop", 0, "warm-up", ["ok", "timeout"]),
        ("finalize", "sleep", 2, "MPI_Finalize", ["ok"] * 3),
        ("finalized", "sleep", 2, "MPI_Finalize", ["ok"] * 3),
    ],
)
def test_the_rank_is_named(tmp_path, place, how, rank, phase, cases):
    done = stalled(shim(place, how, rank), tmp_path)
    report = report_of(tmp_path)
    assert_named(done, report, rank, phase)
    assert (statuses(report), len(messages(done))) == (cases, 1)
    # The job's clock starts once start-up is over, or else at the timeout, and is read in whole seconds.
    started = datetime.fromisoformat(report["run"]["started"]).timestamp()
    assert time.time() - started < (TIMEOUT_S if cases else 0) + 10 + 1


def test_a_rank_that_never_starts_is_named(tmp_path):
    wrapper = ["sh", "-c", '[ "$OMPI_COMM_WORLD_RANK$PMI_RANK" = 1 ] && exec sleep 50; exec "$@"', "sh"]
    assert_named(stalled(wrapper, tmp_path), report_of(tmp_path), 1, "MPI_Init")
    assert ringside("run", *SWEEP, "--resume", "--out", tmp_path, ranks=2).returncode == 0


def test_behind_a_firewall_the_rank_is_unknown(tmp_path):
    done = stalled(shim("all_reduce", "stop", 2, "FIREWALL=on"), tmp_path)
    report = report_of(tmp_path)
    assert (done.returncode, report["status"], report["run"]["stall"]["ranks"]) == (4, "timeout", [])
    assert "unknown, since 2 of the 3 ranks could not be asked" in report["reason"]


def test_the_roll_call_lasts_as_long_as_answers_come(tmp_path):
    command = [*shim("all_reduce", "stop", 3, "FIREWALL=slow"), RINGSIDE, "run", *SWEEP, "--timeout", 5]
    done = execute([*command, "--out", tmp_path], ranks=4, timeout=60)
    assert_named(done, report_of(tmp_path), 3, "warm-up")


def test_a_case_that_is_only_long_accuses_nobody(tmp_path):
    done = stalled(
        [], tmp_path, ["run", *ON_HOST, "--precision", 1e-15, "--max-seconds", 50, "--size", "1M"], 2
    )
    report = report_of(tmp_path)
    assert (done.returncode, report["run"]["stall"]["ranks"]) == (4, [])
    assert "still at work" in report["reason"]


def test_links_names_the_rank_and_marks_its_pair(tmp_path):
    done = stalled(shim("transfer", "sleep", 1), tmp_path, ["links", *SMALL_LINKS], 2)
    assert_named(done, report_of(tmp_path), 1, "warm-up")
    assert [row["status"] for row in link_rows(tmp_path)] == ["timeout"]


def test_topo_leaves_a_report_until_it_succeeds(tmp_path):
    done = stalled(shim("init", "sleep", 1), tmp_path, ["topo"], 2)
    assert_named(done, report_of(tmp_path), 1, "MPI_Init")
    assert ringside("topo", "--out", tmp_path, ranks=2).returncode in (0, 1)
    assert [file.name for file in tmp_path.iterdir()] == ["topology.json"]


def test_a_rank_that_dies_leaves_an_incomplete_run(tmp_path):
    assert stalled(shim("all_reduce", "kill", 2), tmp_path).returncode != 0
    assert report_of(tmp_path)["status"] == "incomplete"
    assert len((tmp_path / "cases.jsonl").read_text().splitlines()) == 1


def test_ctrl_c_on_the_launcher_keeps_what_is_done(tmp_path):
    command = [MPIEXEC, "-np", 2, *shim("all_reduce", "sleep", 1), RINGSIDE, "run", *SWEEP, "--out", tmp_path]
    env = {**os.environ, **LOCAL_MPI, "OMPI_MCA_odls_base_sigkill_timeout": "1"}
    with subprocess.Popen(list(map(str, command)), env=env, stdout=subprocess.PIPE, text=True) as job:
        assert any(line.startswith("broadcast") for line in job.stdout)
        job.send_signal(signal.SIGINT)
        assert job.wait(timeout=30) != 0
    assert report_of(tmp_path)["status"] == "incomplete"
    assert len((tmp_path / "cases.jsonl").read_text().splitlines()) == 1


def test_a_soak_finds_drift_in_flat_memory(tmp_path):
    command = [RINGSIDE, "run", *ON_HOST, "--size", "1K", "--soak", 3, "--overwrite", "--out", tmp_path]
    assert execute(command).returncode in (0, 1)  # a shared machine may drift by itself
    soak = report_of(tmp_path)["run"]["soak"]
    assert soak["passes"] > 100 and soak["last_resident_bytes"] - soak["first_resident_bytes"] < 2 << 20
    done = execute([*shim("aging", "", 0), *command], ranks=1)
    assert report_of(tmp_path)["cases"][0]["soak"]["drifted"] and "# drift: all_reduce" in done.stdout
    assert done.returncode == 1


@pytest.mark.parametrize(("how", "rank"), [("sleep", 1), ("stop", 0)])
def test_a_soak_that_stalls_in_a_later_pass_marks_the_case(tmp_path, how, rank):
    done = stalled(shim("repeat", how, rank), tmp_path, ["run", *SWEEP, "--soak", 50], 2)
    report = report_of(tmp_path)
    assert (done.returncode, report["status"], statuses(report)) == (4, "timeout", ["ok", "timeout", "ok"])
    assert [each["rank"] for each in report["run"]["stall"]["ranks"]] == [rank]


def test_a_soak_that_is_killed_keeps_the_wrong_data_of_a_later_pass(tmp_path):
    stalled(shim("repeat", "kill", 0), tmp_path, ["run", *ON_HOST, "--size", "4,1K", "--soak", 50], 2)
    journal = [json.loads(line) for line in (tmp_path / "cases.jsonl").read_text().splitlines()]
    assert [case["status"] for case in journal] == ["wrong_data", "ok"]


@pytest.fixture
def ordered_replay(tmp_path):
    lines = [line for rank in (0, 1) for line in (init(rank, 0x10, rank, 2), call(rank, "AllReduce", 8, 2))]
    (tmp_path / "log").write_text("".join(lines))
    assert ringside("replay", tmp_path / "log", "--ordered", "--out", tmp_path / "job.json").returncode == 0
    return ["run", tmp_path / "job.json", "--backend", "mpi", "--memory", "host", "--warmup", 100_000]


def test_a_stall_in_an_ordered_replay_has_its_phase(tmp_path, ordered_replay):
    done = stalled(shim("repeat", "sleep", 1), tmp_path / "run", ordered_replay, 2)
    assert_named(done, report_of(tmp_path / "run"), 1, "warm-up")


def test_a_replay_that_is_only_long_accuses_nobody(tmp_path, ordered_replay):
    stalled(shim("slow", "", 1), tmp_path / "run", ordered_replay, 2)
    assert "in warm-up: the ranks were still at work" in report_of(tmp_path / "run")["reason"]


def test_a_hang_in_an_exit_handler_ends_and_is_named(tmp_path):
    done = stalled(shim("exit", "sleep", 1), tmp_path, ranks=2)
    (message,) = messages(done)
    assert (done.returncode, statuses(report_of(tmp_path))) == (4, ["ok"] * 3)
    assert message.startswith("ringside: rank 1 on ") and "exit handler did not end within 3 s" in message
