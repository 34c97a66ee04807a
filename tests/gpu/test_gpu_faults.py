"""Faults that need a GPU."""

import socket

import pytest
from conftest import BUILD, RINGSIDE, execute
from faults import assert_named, messages, report_of, shim, statuses
from gpus import NCCL, gpu_under_mps  # noqa: F401

CASE = ["--size", "64K", "--warmup", 1, "--iterations", 3, "--timer", "events"]
needs_nccl = pytest.mark.skipif(not NCCL, reason="RINGSIDE_NCCL is not set")


def test_clocks_are_recorded(run):
    clocks = run(*CASE, "--backend", "peer").report["cases"][0]["clocks"]
    assert 100 < clocks["sm_mhz"] < 5000 and clocks["memory_mhz"] > 100


def test_a_throttled_case_is_flagged(tmp_path):
    # Preloaded, so that it wins over the driver's.
    fault = shim("hot", "", 0, library="nvml/libnvidia-ml.so.1")
    done = execute([*fault, RINGSIDE, "run", *CASE, "--backend", "peer", "--out", tmp_path], ranks=1)
    assert report_of(tmp_path)["cases"][0]["clocks"]["throttled"] == [
        {"rank": 0, "sm_mhz": 990, "reasons": ["hardware_thermal"]}
    ]
    assert "throttled: rank 0's GPU by hardware_thermal" in done.stdout
    soak = ["--backend", "peer", "--soak", "1s", "--out", tmp_path / "soak"]
    done = execute([*fault, RINGSIDE, "run", *CASE, *soak], ranks=1)
    assert done.returncode == 1 and "1 of 1 cases met hardware throttling" in done.stderr


@needs_nccl
@pytest.mark.parametrize(
    ("place", "phase"), [("connect", "set-up"), ("launch", "warm-up"), ("stream", "warm-up")]
)
def test_a_stall_in_nccl_names_the_rank(run, place, phase):
    env = {"REAL_NCCL": NCCL, "FAULT": place, "FAULT_RANK": "1"}
    library = BUILD / "tests" / "libstalled_nccl.so"
    done = run(*CASE, "--backend", "nccl", "--nccl", library, "--timeout", 6, env=env, timeout=40)
    assert_named(done, done.report, 1, phase)


def with_one_rank_changed(setting, out):
    command = [RINGSIDE, "run", *CASE, "--backend", "nccl", "--out", out]
    done = execute([*command, ":", "-np", 1, "env", setting, *command], ranks=1, timeout=40)
    assert done.returncode == 5 and len(messages(done)) == 1, done.stderr
    return messages(done)[0]


def test_one_rank_without_a_gpu_fails_the_job(tmp_path):
    message = with_one_rank_changed("CUDA_VISIBLE_DEVICES=", tmp_path)
    assert f"rank 1 on {socket.gethostname()} has no usable GPU: no CUDA-capable device" in message


@needs_nccl
def test_one_rank_without_nccl_fails_the_job(tmp_path):
    assert "rank 1: " in with_one_rank_changed("RINGSIDE_NCCL=/none/libnccl.so", tmp_path)
    assert statuses(report_of(tmp_path)) == ["skipped"]


@pytest.mark.parametrize("command", ["run", "links"])
def test_a_hidden_gpu_fails_unless_host_memory_is_asked_for(tmp_path, command):
    words = [RINGSIDE, command, *CASE, "--out", tmp_path]
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    done = execute(words, ranks=2, env=hidden)
    assert done.returncode == 5 and "has no usable GPU" in done.stderr
    assert execute([*words, "--memory", "host"], ranks=2, env=hidden).returncode == 0
