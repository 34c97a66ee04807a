"""What the program does before it has a subcommand."""

import re

import pytest
from conftest import BUILD, MPIEXEC, RINGSIDE, execute, ringside


def version(**env):
    done = ringside("--version", env=env)
    assert (done.returncode, done.stderr) == (0, "")
    first, *rest = done.stdout.splitlines()
    return {"ringside": first.removeprefix("ringside "), **dict(line.split(": ", 1) for line in rest)}


def test_version_names_the_build_and_starts_no_mpi():
    found = version(OMPI_MCA_pml="absent")  # with which Open MPI could not start
    assert list(found) == ["ringside", "commit", "CUDA", "MPI", "NCCL"]
    assert found["commit"] == (found["ringside"].partition("+")[2] or "unknown")
    assert re.search(r"\d+\.\d+", found["MPI"])
    with_cuda = (BUILD / "tests" / "libfake_cupti.so").exists()
    assert re.fullmatch(r"\d+\.\d+" if with_cuda else r"none \(this build has no CUDA\)", found["CUDA"])


def test_version_looks_for_the_nccl_that_a_run_would_load(tmp_path):
    found = version(RINGSIDE_NCCL=str(tmp_path / "absent.so"))
    assert found["NCCL"].startswith("none (")
    assert "no CUDA" in found["CUDA"] or str(tmp_path / "absent.so") in found["NCCL"]


@pytest.mark.parametrize(("arguments", "text"), [(["rnu"], "did you mean 'run'"), ([], "Usage:")])
def test_a_wrong_command_is_reported_once_under_mpirun(arguments, text):
    done = ringside(*arguments, ranks=3)
    assert (done.returncode, done.stderr.count(text)) == (2, 1), done.stderr


def test_a_wrong_command_is_reported_though_mpi_is_stuck():
    stuck = {"LD_PRELOAD": str(BUILD / "tests" / "libstalled_mpi.so"), "FAULT": "init", "FAULT_RANK": "1"}
    done = ringside("rnu", ranks=2, env=stuck | {"FAULT_HOW": "sleep"}, timeout=60)
    assert done.returncode == 2 and "did you mean 'run'" in done.stderr


def test_a_wrong_command_on_one_rank_does_not_hang_the_rest():
    done = execute([MPIEXEC, "-np", 1, RINGSIDE, "run", "smoke", ":", "-np", 1, RINGSIDE, "rnu"], timeout=120)
    assert done.returncode == 2 and "rnu" in done.stderr


@pytest.mark.parametrize("arguments", [[], ["csh"], ["bash", "zsh"]])
def test_completion_needs_one_known_shell(arguments):
    done = ringside("--completion", *arguments)
    assert (done.returncode, done.stdout) == (2, "") and "zsh" in done.stderr
