"""Runs the built programs for every pytest file."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytest_plugins = ["pages"]  # its fixtures

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("RINGSIDE_BUILD", SOURCE / "build" / "release"))
SAMPLES = SOURCE.parent / "shared" / "samples"
RINGSIDE = BUILD / "bin" / "ringside"
MPIEXEC = os.environ.get("RINGSIDE_MPIEXEC") or shutil.which("mpirun")

# One host, any number of ranks, any user. Other MPI libraries ignore these.
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "UCX_MEM_MMAP_HOOK_MODE": "none",  # where MPI links UCX, its hooks add 0.4 s to every start
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
    # MPI libraries leak, and the unit tests check for our own leaks.
    "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",
}


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: a system test that only `scripts/test --full` runs")


def execute(command, ranks=None, env=None, cwd=None, timeout=300):
    """Runs a command, under the MPI launcher where `ranks` is given."""
    launcher = [MPIEXEC, "-np", ranks] if ranks else []
    return subprocess.run(
        [str(word) for word in [*launcher, *command]],
        env={**os.environ, **LOCAL_MPI, **(env or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )


def ringside(*arguments, **options):
    return execute([RINGSIDE, *arguments], **options)


@pytest.fixture
def run(tmp_path):
    """Runs `ringside run` into a fresh folder. The result gains `out`, and `report` where one was written."""

    def launch(*arguments, ranks=2, **options):
        out = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        done = ringside("run", *arguments, "--out", out, ranks=ranks, **options)
        done.out = out
        done.report = (
            json.loads((out / "report.json").read_text()) if (out / "report.json").exists() else None
        )
        return done

    return launch
