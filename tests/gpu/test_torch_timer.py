"""The timer library inside a PyTorch process. It uses the python3 on the PATH, as a PyTorch user would."""

import pytest
from conftest import BUILD, SOURCE, execute
from gpus import SKIPPED, require_cuda_build


def test_every_kernel_agrees_with_torch_profiler():
    require_cuda_build()
    env = {
        "PYTHONPATH": str(SOURCE / "scripts" / "python"),
        "RINGSIDE_TIMER_LIB": str(next(BUILD.glob("lib*/libcupti_kernel_timer.so"))),
    }
    done = execute(["python3", "-B", SOURCE / "tests" / "proof" / "timer_vs_torch.py"], env=env)
    if done.returncode == SKIPPED:
        pytest.exit(done.stdout.strip(), returncode=SKIPPED)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
