"""scripts/accept.sbatch under a real Slurm, whose daemons have a network namespace to themselves."""

import json
import os
import shutil
import subprocess
import time

import pytest
from conftest import BUILD, RINGSIDE, SOURCE, execute
from drop_ins import FOLDER
from faults import SWEEP, assert_named, messages, report_of, shim
from mpich import LOCAL, MPICH_BUILD, NO_MPICH, build_against_mpich, has_mpich
from pair_tables import SMALL_LINKS, link_rows

CONFIG = """ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={0}/munge.socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
TmpFS={0}
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def wait_until(ready, what):
    deadline = time.monotonic() + 60
    while not ready():
        assert time.monotonic() < deadline, f"{what} did not start"
        time.sleep(0.2)


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    """Gives a function that runs a Slurm command."""
    programs = ["munged", "slurmctld", "slurmd", "sbatch", "ip", "nsenter"]
    if (
        os.geteuid() != 0
        or not all(map(shutil.which, programs))
        or execute(["unshare", "-n", "true"]).returncode
    ):
        pytest.exit(f"skipped: needs root, network namespaces, and {', '.join(programs)}", returncode=77)
    if os.path.exists("/sys/fs/cgroup/cgroup.controllers"):
        pytest.exit("skipped: this Slurm set-up is known to work only with cgroup v1", returncode=77)
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "slurm.conf").write_text(CONFIG.format(folder))
    (folder / "key").write_bytes(os.urandom(128))
    (folder / "key").chmod(0o600)
    env = {
        "SLURM_CONF": str(folder / "slurm.conf"),
        "RINGSIDE": str(RINGSIDE),
        "OMPI_MCA_mpi_yield_when_idle": "1",
    }
    daemons = []

    def start(*command):
        daemons.append(subprocess.Popen([str(word) for word in command], env=os.environ | env))

    try:
        # The resolver gives IPv4 addresses only where there is one besides 127.0.0.1.
        setup = 'ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname localhost && exec "$@"'
        files = [f"--{name}={folder}/munge.{name}" for name in ("socket", "pid-file", "seed-file")]
        start(
            "unshare",
            "-n",
            "-u",
            "sh",
            "-c",
            setup,
            "sh",
            "munged",
            "-F",
            "-f",
            f"--key-file={folder}/key",
            *files,
        )
        wait_until((folder / "munge.socket").exists, "munged")
        inside = ["nsenter", "-t", daemons[0].pid, "-n", "-u"]
        start(*inside, "slurmctld", "-D")
        start(*inside, "slurmd", "-D", "-N", "localhost")

        def command(*words):
            return execute([*inside, *words], env=env, cwd=folder, timeout=120)

        wait_until(lambda: command("sinfo", "-h", "-o", "%t").stdout.strip() == "idle", "Slurm")
        yield command
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait(60)


def test_the_example_script(slurm, tmp_path):
    log, out = tmp_path / "log", tmp_path / "out"
    done = slurm(
        "sbatch", "--wait", "-n", 4, "-o", log, SOURCE / "scripts" / "accept.sbatch", out, *SMALL_LINKS
    )
    assert (out / "diagnosis.json").exists(), done.stderr + log.read_text()
    verdict = json.loads((out / "diagnosis.json").read_text())["verdict"]
    topology = json.loads((out / "topology.json").read_text())
    assert done.returncode == {"healthy": 0, "suspects": 1, "inconclusive": 6}[verdict]
    assert len(topology["topology"][0]["ranks"]) == 4
    assert sum(row["alone"] == "false" and row["status"] == "ok" for row in link_rows(out / "links")) == 12
    assert (out / "report.html").exists()


def assert_two_ranks_ran(slurm, out, mpi_type, *program):
    job = ["--nodes=1", "--ntasks-per-node=2", "--cpus-per-task=4", f"--mpi={mpi_type}"]
    done = slurm("srun", *job, *program, "run", *SWEEP, "--out", out)
    assert done.returncode == 0, done.stderr
    report = report_of(out)
    assert (report["status"], report["run"]["ranks"]) == ("ok", 2)


def test_open_mpi_starts_through_pmix(slurm, tmp_path):
    assert_two_ranks_ran(slurm, tmp_path / "out", "pmix", RINGSIDE)


@pytest.mark.skipif(not has_mpich(), reason=NO_MPICH)
def test_mpich_starts_through_pmi2(slurm, tmp_path):
    build_against_mpich()
    settings = [f"{name}={value}" for name, value in LOCAL.items()]
    assert_two_ranks_ran(slurm, tmp_path / "out", "pmi2", "env", *settings, MPICH_BUILD)


def test_a_stall_in_start_up_is_named_from_sruns_variables(slurm, tmp_path):
    command = [*shim("init", "sleep", 1), RINGSIDE, "run", *SWEEP, "--timeout", 3, "--out", tmp_path / "out"]
    done = slurm("srun", "--mpi=pmix", "-n", 2, *command)
    report = report_of(tmp_path / "out")
    assert_named(done, report, 1, "MPI_Init", host=report["run"]["stall"]["ranks"][0]["host"])


def test_each_task_forks_its_ranks_and_a_dead_one_fails_the_step(slurm):
    job = [
        "srun",
        "--mpi=pmix",
        "-n",
        2,
        "env",
        "RINGSIDE_RANKS_PER_PROCESS=3",
        BUILD / "bin" / "forked_world",
    ]
    done = slurm(*job)
    assert (done.returncode, done.stdout.split(";")[0]) == (0, "leaders 0 0 0 0 0 0"), done.stderr
    done = slurm(*job, "kill", 4)
    assert done.returncode != 0 and "ringside: rank 4 on localhost was ended by signal 9" in messages(done)


def test_a_drop_in_with_g_and_no_gpu_exits_as_nccl_tests_does(slurm):
    command = ["env", "CUDA_VISIBLE_DEVICES=", FOLDER / "all_reduce_perf", "-g", 2]
    done = slurm("srun", "--mpi=pmix", "-n", 2, *command)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "no usable GPU on localhost" in done.stderr


def test_srun_without_mpi_support_measures_nothing(slurm, tmp_path):
    done = slurm("srun", "--mpi=none", "-n", 2, RINGSIDE, "run", "--op", "barrier", "--out", tmp_path / "out")
    # Open MPI 4 gives up by itself, before Ringside can.
    assert done.returncode != 0 and ("wrong mpirun" in done.stderr or "PMI support" in done.stderr), (
        done.stderr
    )
    assert not (tmp_path / "out").exists()
