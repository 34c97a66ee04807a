"""Several ranks for each launched process, which is how the drop-ins' -g and -t work on a GPU."""

import os
import time

import pytest
from conftest import BUILD, MPIEXEC, RINGSIDE, execute
from drop_ins import await_no_process_with
from faults import SWEEP, assert_named, messages, report_of, shim
from hosts import across_hosts

WORLD = BUILD / "bin" / "forked_world"


@pytest.fixture(autouse=True)
def no_orphans(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("TEST_MARK", str(tmp_path))
    yield
    await_no_process_with(f"TEST_MARK={tmp_path}")


def each(ranks):
    return ["env", f"RINGSIDE_RANKS_PER_PROCESS={ranks}"]


@pytest.mark.parametrize(("processes", "ranks_each"), [(None, 4), (3, 2), (4, 1)])
def test_the_worlds_exchanges_on_one_cpu(processes, ranks_each):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    done = execute([*one_cpu, *each(ranks_each), WORLD], ranks=processes)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(f"leaders{' 0' * (processes or 1) * ranks_each};")


def test_only_on_one_host_does_mpi_end_without_its_own_barrier():
    assert execute([WORLD], ranks=2).stdout == "leaders 0 0; async 1\n"
    as_if_apart = execute(["env", "OMPI_COMM_WORLD_LOCAL_SIZE=1", WORLD], ranks=2)
    assert as_if_apart.stdout == "leaders 0 0; async unset\n"


def test_the_worlds_exchanges_across_hosts():
    done = across_hosts(2, 2, [*each(2), WORLD])
    assert (done.returncode, done.stdout) == (0, "leaders 0 0 0 0 4 4 4 4; async unset\n"), done.stderr


@pytest.mark.parametrize(
    ("processes", "how", "rank", "words"),
    [
        (None, "kill", 2, "was ended by signal 9"),
        (2, "kill", 4, "was ended by signal 9"),
        (None, "exit", 1, "exited with code 0"),
        (None, "late", 2, "was ended by signal 9"),
    ],
)
def test_a_rank_that_dies_is_named_and_fails_the_job_at_once(processes, how, rank, words):
    start = time.monotonic()
    done = execute([*each(3), WORLD, how, rank], ranks=processes)
    assert done.returncode == 5, done.stderr
    assert f"ringside: rank {rank} on {os.uname().nodename} {words}" in messages(done)
    assert time.monotonic() - start < 30  # half of the timeout


def test_the_others_go_with_the_first():
    assert execute([*each(3), WORLD, "kill", 0], timeout=30).returncode == -9


def test_a_stuck_rank_is_named_and_not_those_that_wait_for_it():
    done = execute([*each(2), WORLD, "sleep", 3], ranks=2)
    assert done.returncode == 4, done.stderr
    assert ": rank 3 on" in messages(done)[0] and messages(done)[0].count("did not arrive") == 1


def test_a_process_stuck_in_mpi_is_named_by_its_first_rank(tmp_path):
    stuck = [*shim("set_up", "sleep", 1), *each(2)]
    done = execute([*stuck, RINGSIDE, "run", *SWEEP, "--timeout", 4, "--out", tmp_path], ranks=2)
    assert_named(done, report_of(tmp_path), 2, "comparing the ranks")


def test_a_run_has_all_the_ranks_but_no_mpi_backend(tmp_path):
    done = execute([*each(2), RINGSIDE, "run", *SWEEP, "--out", tmp_path], ranks=2)
    report = report_of(tmp_path)
    assert (done.returncode, report["run"]["hosts"][0]["ranks"]) == (5, [0, 1, 2, 3]), done.stderr
    assert {case["status"] for case in report["cases"]} == {"skipped"}
    assert "needs MPI on every rank" in report["cases"][0]["reason"]


def test_processes_with_different_numbers_of_ranks_are_refused(tmp_path):
    run = [RINGSIDE, "run", *SWEEP, "--out", tmp_path]
    done = execute([MPIEXEC, "-np", 1, *each(2), *run, ":", "-np", 1, *each(3), *run], timeout=60)
    assert (done.returncode, done.stderr.count("some processes have 2 ranks and some 3")) == (2, 1), (
        done.stderr
    )
