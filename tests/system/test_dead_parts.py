"""A GPU that cannot be used and a link that dies, as far as they can be shown without a GPU."""

import re
import socket
import time

import pytest
from conftest import BUILD, RINGSIDE, execute
from faults import messages, report_of, shim
from hosts import across_hosts

BROKEN_DRIVER = ["env", f"LD_LIBRARY_PATH={BUILD / 'tests' / 'broken_driver'}"]
SMALL = ["--size", "1K", "--warmup", 1, "--iterations", 2]
NCCL_JOB = [BUILD / "bin" / "nccl_job", BUILD / "tests" / "libfailing_nccl.so"]
REASON = "there was a network error: the cable is out"


@pytest.mark.parametrize(
    "words", [["run"], ["run", "--backend", "mpi"], ["run", "--allow-skips"], ["links"]], ids=" ".join
)
def test_a_broken_driver_fails_the_job(tmp_path, words):
    done = execute([*BROKEN_DRIVER, RINGSIDE, *words, *SMALL, "--out", tmp_path], ranks=2)
    (message,) = messages(done)
    assert done.returncode == 5
    assert f"rank 0 on {socket.gethostname()} has no usable GPU" in message and "--memory host" in message


@pytest.mark.parametrize("command", ["run", "links"])
def test_host_memory_can_be_asked_for_beside_a_broken_driver(tmp_path, command):
    done = execute(
        [*BROKEN_DRIVER, RINGSIDE, command, *SMALL, "--memory", "host", "--out", tmp_path], ranks=2
    )
    assert (done.returncode, report_of(tmp_path)["status"]) == (0, "ok"), done.stderr


def test_the_toolkits_stub_is_no_driver(tmp_path):
    plain = execute([RINGSIDE, "run", *SMALL, "--out", tmp_path / "plain"], env={"CUDA_VISIBLE_DEVICES": ""})
    if "has no usable GPU" in plain.stderr:
        pytest.skip("this machine has NVIDIA hardware")
    done = execute([*BROKEN_DRIVER, "FAULT=stub", RINGSIDE, "run", *SMALL, "--out", tmp_path / "stub"])
    assert done.returncode == 0, done.stderr
    assert [case["params"]["memory"] for case in report_of(tmp_path / "stub")["cases"]] == ["host"]


def failing_job(fault, rank, *settings):
    started = time.monotonic()
    done = across_hosts(2, 2, [*shim(fault, "", rank, *settings), *NCCL_JOB, 50])
    assert done.returncode == 5 and time.monotonic() - started < 45, done.stderr  # not by waiting it out
    return done


@pytest.mark.parametrize("rank", [0, 3])
def test_a_dead_link_ends_the_job_with_the_rank_and_the_reason(rank):
    done = failing_job("link", rank)
    named = f"rank {rank} on host{rank // 2}: NCCL failed while communicating: {REASON}"
    assert messages(done) == [f"ringside: the case failed in sampling: {named}"]
    assert done.stderr.count("recorded: error, nccl_failed") == 1 and "aborted" in done.stderr


def test_a_dead_link_under_forked_ranks_names_those_of_its_process():
    done = failing_job("link", 3, "RINGSIDE_RANKS_PER_PROCESS=2")
    (message,) = messages(done)
    named = re.findall(rf"rank (\d+) on host1: NCCL failed while communicating: {REASON}", message)
    assert named in (["6"], ["7"], ["6", "7"])  # the first to notice ends the job
    assert done.stderr.count("recorded: error") == 1


def test_a_call_that_fails_while_others_wait_ends_the_job():
    named = f"rank 3 on host1: NCCL failed while making a communicator: {REASON}"
    assert messages(failing_job("connect", 3)) == [f"ringside: the case failed in set-up: {named}"]


def test_behind_a_firewall_the_rank_speaks_for_itself():
    message = messages(failing_job("link", 3, "FIREWALL=on"))[0]
    assert message.startswith("ringside: rank 3 on host1: the case failed in") and message.endswith(REASON)


def test_a_failure_that_the_ranks_agree_on_lets_the_job_go_on():
    done = execute([*NCCL_JOB, 4], ranks=2, env={"FAULT": "everywhere"})
    assert (done.returncode, messages(done)) == (0, [])
    assert done.stderr.count("agreed: nccl_failed, NCCL failed") == 2
