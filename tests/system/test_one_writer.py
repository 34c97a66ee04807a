"""Two jobs that are given one folder."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone

import pytest
from conftest import LOCAL_MPI, MPIEXEC, RINGSIDE, SOURCE, execute, ringside
from faults import ON_HOST, SWEEP, report_of, shim, statuses

LOG = SOURCE / "tests" / "data" / "import" / "nccl_tests.log"
LINKS = ["links", "--backend", "mpi", "--memory", "host", "--between", "ranks", "--size", "1K"]
ELSEWHERE = "another-host, process 7, 1\n"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@contextmanager
def running(command, until):
    """The job, once the file `until` has something in it."""
    with subprocess.Popen(
        [str(word) for word in command], env=os.environ | LOCAL_MPI, stderr=subprocess.PIPE, text=True
    ) as job:
        try:
            while not (until.exists() and until.stat().st_size > 0):
                assert job.poll() is None, job.stderr.read()
                time.sleep(0.02)
            yield job
        finally:
            job.terminate()
            job.communicate()  # a pipe that closed first would kill it as it says why it ends


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """The folder of a job that is stuck in its second case."""
    out = tmp_path_factory.mktemp("busy") / "run"
    job = [MPIEXEC, "-np", 1, *shim("all_reduce", "sleep", 0), RINGSIDE, "run", *SWEEP, "--out", out]
    with running(job, out / "cases.jsonl"):
        yield out


@pytest.mark.parametrize(
    "command",
    [
        ["run", *SWEEP],
        ["run", *SWEEP, "--resume"],
        ["run", *SWEEP, "--overwrite"],
        [*LINKS, "--overwrite"],
        ["import", LOG, "--overwrite"],
        ["launch", "--repeat", 1, "--append", "--baseline", "true", "--candidate", "true"],
    ],
    ids=["run", "resume", "overwrite", "links", "import", "launch"],
)
def test_a_second_job_is_refused_and_touches_nothing(busy, command):
    before = contents(busy)
    done = ringside(*command, "--out", busy)
    assert done.returncode == 2 and "is in use by another job (on " in done.stderr, done.stderr
    assert contents(busy) == before


@pytest.mark.parametrize(("how", "flag", "code"), [("term", "--resume", 5), ("sleep", "--overwrite", 4)])
def test_a_second_job_that_ends_in_start_up_touches_nothing(busy, how, flag, code):
    before = contents(busy)
    command = [*shim("init", how, 0), RINGSIDE, "run", *SWEEP, flag, "--timeout", 1, "--out", busy]
    done = execute(command, ranks=1)
    assert done.returncode == code and "is in use by another job" in done.stderr, done.stderr
    assert contents(busy) == before


def test_a_launch_keeps_its_folder_before_it_has_results(tmp_path):
    out = tmp_path / "runs"
    script = ["--", "sh", "-c", "echo started; exec sleep 60"]
    with running([RINGSIDE, "launch", "--repeat", 1, "--out", out, *script], out / "1" / "launch.log"):
        before = contents(out)
        for second in (
            ["launch", "--repeat", 1, "--append", "--out", out, "--", "true"],
            ["run", "--out", out],
        ):
            done = ringside(*second)
            assert done.returncode == 2 and "in use" in done.stderr
        assert contents(out) == before
    assert [path.name for path in out.iterdir()] == ["1"]


def test_rank_1_ends_the_report_of_a_stopped_rank_0(tmp_path):
    command = [*shim("all_reduce", "stop", 0), RINGSIDE, "run", *SWEEP, "--timeout", 3, "--out", tmp_path]
    done = execute(command, ranks=2, timeout=60)
    assert statuses(report_of(tmp_path)) == ["ok", "timeout"], done.stderr
    assert ringside("run", *SWEEP, "--resume", "--out", tmp_path, ranks=2).returncode == 0
    assert not (tmp_path / "writer.lock").exists()


def test_a_lock_of_another_host_holds_a_fresh_folder_but_a_dead_job_can_be_resumed(tmp_path):
    """As on a mount whose locks do not reach other hosts."""
    (tmp_path / "writer.lock").write_text(ELSEWHERE)
    done = ringside("run", *SWEEP, "--out", tmp_path)
    assert done.returncode == 2 and "may be in use by another job (on another-host, process 7)" in done.stderr
    assert contents(tmp_path) == {tmp_path / "writer.lock": ELSEWHERE.encode()}
    assert ringside("run", *SWEEP, "--resume", "--out", tmp_path).returncode == 0


def test_a_job_whose_folder_was_taken_over_writes_no_more(tmp_path):
    out = tmp_path / "run"
    with running(
        [RINGSIDE, "run", *ON_HOST, "--size", 8, "--soak", 60, "--out", out], out / "cases.jsonl"
    ) as job:
        (out / "writer.lock").write_text(ELSEWHERE)
        (out / "report.json").write_text("theirs")
        job.send_signal(signal.SIGTERM)
        assert job.wait() == 5 and "(on another-host, process 7) has taken over" in job.stderr.read()
    assert ((out / "report.json").read_text(), (out / "writer.lock").read_text()) == ("theirs", ELSEWHERE)


def test_a_default_folder_is_never_one_that_another_job_made(tmp_path):
    now = datetime.now(timezone.utc)
    config = tmp_path / "mine.json"
    config.write_text(json.dumps({"name": "mine", "sweeps": [{"size": 8}]}))
    for second in range(120):
        (tmp_path / "results" / "runs" / f"mine-{now + timedelta(seconds=second):%Y%m%d-%H%M%S}").mkdir(
            parents=True
        )
    assert ringside("run", config, *ON_HOST, cwd=tmp_path).returncode == 0
    [report] = tmp_path.rglob("report.json")
    assert report.parent.name.endswith("-2") and not list(tmp_path.rglob("writer.lock"))
