"""A build against MPICH beside the one against Open MPI, under the right launcher and the wrong one."""

import json

import pytest
from conftest import RINGSIDE, execute
from faults import SWEEP, assert_named, report_of, shim
from mpich import LOCAL, MPICH_BUILD, NO_MPICH, build_against_mpich, has_mpich
from pair_tables import SMALL_LINKS, link_rows

HYDRA = ["mpiexec.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1", "-n"]


@pytest.fixture(scope="module", autouse=True)
def built():
    if not has_mpich():
        pytest.exit(f"skipped: {NO_MPICH}", returncode=77)
    build_against_mpich()


def test_a_run_and_links(tmp_path):
    flags = [
        "--op",
        "all_reduce,all_to_all_v,send_recv",
        "--size",
        "64KiB",
        "--memory",
        "host",
        "--iterations",
        3,
    ]
    done = execute(
        [*HYDRA, 2, MPICH_BUILD, "run", *flags, "--backend", "mpi", "--out", tmp_path / "run"], env=LOCAL
    )
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "run" / "report.json").read_text())
    assert "MPICH" in report["run"]["versions"]["mpi"] and report["run"]["ranks"] == 2
    assert [result["status"] for result in report["cases"]] == ["ok"] * 3
    done = execute([*HYDRA, 2, MPICH_BUILD, "links", *SMALL_LINKS, "--out", tmp_path / "links"], env=LOCAL)
    assert done.returncode == 0, done.stderr
    assert [row["status"] for row in link_rows(tmp_path / "links")] == ["ok"] * 2


@pytest.mark.parametrize(
    ("place", "how", "rank", "phase"),
    [
        ("init", "sleep", 1, "MPI_Init"),
        ("all_reduce", "sleep", 1, "warm-up"),
        ("all_reduce", "stop", 0, "warm-up"),
        ("finalize", "sleep", 1, "MPI_Finalize"),
    ],
)
def test_a_stall_exits_4_and_names_the_rank(tmp_path, place, how, rank, phase):
    fault = shim(place, how, rank, library="libstalled_mpich.so")
    command = [*HYDRA, 2, *fault, MPICH_BUILD, "run", *SWEEP, "--timeout", 3, "--out", tmp_path]
    assert_named(execute(command, env=LOCAL, timeout=60), report_of(tmp_path), rank, phase)


def test_the_wrong_launcher_is_refused_either_way(tmp_path):
    arguments = ["run", "--op", "barrier", "--out", tmp_path / "out"]
    for done in (
        execute([*HYDRA, 2, RINGSIDE, *arguments]),
        execute([MPICH_BUILD, *arguments], ranks=2, env=LOCAL),
    ):
        assert done.returncode != 0 and "wrong mpirun" in done.stderr, done.stderr
    assert not (tmp_path / "out").exists()
