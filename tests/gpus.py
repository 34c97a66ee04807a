"""What the GPU tests share. On one GPU, NCCL's tests need RINGSIDE_NCCL to name 2.30 or later."""

import os
import subprocess

import pytest
from conftest import BUILD, SOURCE, execute

SKIPPED = 77  # the exit code that ctest takes for a skip
GPU_TEST = BUILD / "bin" / "gpu_test"
NCCL = os.environ.get("RINGSIDE_NCCL")
SHARING = {"NCCL_MULTI_RANK_GPU_ENABLE": "1"}


def require_cuda_build():
    if not GPU_TEST.exists():
        pytest.exit("skipped: this build has no CUDA", returncode=SKIPPED)


@pytest.fixture(scope="module", autouse=True)
def gpu_under_mps():
    """A file that imports this is skipped with no GPU. Otherwise it runs under the user's MPS, or its own."""
    require_cuda_build()
    probe = execute([GPU_TEST, "--gtest_filter=None"], ranks=1)
    if probe.returncode == SKIPPED:
        pytest.exit(f"skipped: {probe.stdout.strip()}", returncode=SKIPPED)
    if "CUDA_MPS_PIPE_DIRECTORY" in os.environ:
        yield
        return
    # The daemon lasts as long as this shell waits on its input.
    command = [SOURCE / "scripts" / "with-mps", "sh", "-c", 'echo "$CUDA_MPS_PIPE_DIRECTORY"; cat']
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as daemon,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("CUDA_MPS_PIPE_DIRECTORY", daemon.stdout.readline().strip())
        yield


def skip_without_nccl(reason):
    """`reason` is why a run failed. A run that does not need NCCL prints the same words as a note."""
    if "nccl is not there" in reason:
        pytest.skip(reason)


def unruly_network(log=None):
    """The settings with which kernels' puts cross between pretended hosts. The plugin copies with CUDA while
    those kernels wait, so no kernel may be loaded then, and no stream may share a queue with another."""
    settings = {
        "NCCL_RMA_PLUGIN": str(BUILD / "tests" / "libunruly_network.so"),
        "CUDA_MODULE_LOADING": "EAGER",
        "CUDA_DEVICE_MAX_CONNECTIONS": "8",
    }
    return settings | ({"NETWORK_LOG": str(log)} if log else {})
