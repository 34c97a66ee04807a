"""The program as built against MPICH, which tests/cluster/mpich.cmake offers beside the usual build."""

import shutil

from conftest import BUILD, execute

MPICH_BUILD = BUILD / "bin" / "ringside_mpich"
LOCAL = {"UCX_TLS": "self,posix"}
NO_MPICH = "needs MPICH, installed before the build was configured"


def has_mpich():
    return shutil.which("mpiexec.mpich") and (BUILD / "tests" / "CMakeFiles" / "ringside_mpich.dir").exists()


def build_against_mpich():
    done = execute(["cmake", "--build", BUILD, "--target", "ringside_mpich"], timeout=800)
    assert done.returncode == 0, done.stdout
