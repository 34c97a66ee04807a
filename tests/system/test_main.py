"""What the program does before it has a subcommand."""

import re
from pathlib import Path

import pytest
from conftest import BUILD, MPIEXEC, RINGSIDE, execute, ringside


def version(**env):
    done = ringside("--version", env=env)
    assert (done.returncode, done.stderr) == (0, "")
    first, *rest = done.stdout.splitlines()
    return {"ringside": first.removeprefix("ringside "), **dict(line.split(": ", 1) for line in rest)}


def test_version_names_the_build_and_starts_no_mpi():
    found = version(OMPI_MCA_pml="absent")  # with which Open MPI could not start
    assert list(found) == ["ringside", "commit", "CUDA", "MPI", "NCCL", "network module"]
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


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (["help"], ["--help"]),
        (["help", "plan"], ["plan", "-h"]),
        (["version"], ["--version"]),
        (["-V"], ["--version"]),
    ],
)
def test_the_usual_ways_to_ask_are_understood(words, meant):
    done = ringside(*words)
    assert (done.returncode, done.stdout) == (0, ringside(*meant).stdout)


def test_every_command_is_listed_with_an_example_and_a_page():
    listed = re.findall(r"^  (\w+)  ", ringside("--help").stdout, re.MULTILINE)
    offered = ringside("--complete", "").stdout.split()[1:]
    assert sorted(listed) == sorted(word for word in offered if not word.startswith("-"))
    for name in listed:
        opening, page, options = re.split(r"The manual has more in (.*)", ringside(name, "--help").stdout)
        assert f"ringside {name}" in opening and Path(page).is_file()
        own_words = " ".join(re.findall(rf"ringside {name}(.*?)(?: -- |$)", opening, re.MULTILINE))
        assert [flag for flag in re.findall(r"--[\w-]+", own_words) if flag not in options] == []


def test_the_size_is_among_the_first_flags_of_run():
    options = ringside("run", "--help").stdout
    assert re.findall(r"^ +(--\w+)", options, re.MULTILINE)[:2] == ["--op", "--size"]


@pytest.mark.parametrize("words", [["run", "-b", "8", "-e", "1G"], ["-b", "8"], ["plan", "--minbytes=8"]])
def test_nccl_tests_flags_point_to_size_and_the_drop_ins(words):
    done = ringside(*words)
    assert done.returncode == 2 and "--size 8:1G:x2" in done.stderr and "all_reduce_perf" in done.stderr


def test_a_lone_rank_is_told_of_mpirun_and_has_no_bus_bandwidth(run):
    done = run("--size", 4, "--memory", "host", ranks=None)
    assert "mpirun -np 8 ringside run" in done.stdout
    [row] = [line.split() for line in done.stdout.splitlines() if line.startswith("all_reduce")]
    assert float(row[6]) > 0 and row[7:] == ["-", "-", "memory=host"]
    assert "mpirun" not in run("--op", "copy", "--size", 4, "--memory", "host", ranks=None).stdout


def test_stress_never_passes_without_a_gpu():
    done = ringside("stress", "--allow-skips", ranks=2, env={"CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 5 and "stress needs GPUs" in done.stderr and "all right" not in done.stdout
