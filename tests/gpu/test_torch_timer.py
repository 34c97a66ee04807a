"""The timer library inside a PyTorch process. It uses the python3 on the PATH, as a PyTorch user would."""

import pytest
from conftest import BUILD, SOURCE, execute


def test_every_kernel_agrees_with_torch_profiler():
    env = {
        "PYTHONPATH": str(SOURCE / "scripts" / "python"),
        "RINGSIDE_TIMER_LIB": str(BUILD / "lib" / "libcupti_kernel_timer.so"),
    }
    if "CUDA: none" in execute([BUILD / "bin" / "ringside", "--version"]).stdout:
        pytest.exit("skipped: this build has no CUDA", returncode=77)
    done = execute(["python3", "-B", SOURCE / "tests" / "proof" / "timer_vs_torch.py"], env=env)
    if done.returncode == 77:
        pytest.exit(done.stdout.strip(), returncode=77)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
