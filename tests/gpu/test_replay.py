"""A log from a real NCCL program replays on NCCL with the same calls and bytes."""

import importlib.util
import json
import sys
from collections import Counter

import pytest
from conftest import SOURCE, execute, ringside
from gpus import NCCL, SHARING, SKIPPED, gpu_under_mps  # noqa: F401

ELEMENT_BYTES = {"u8": 1, "i8": 1, "bf16": 2, "f32": 4, "i32": 4, "i64": 8}


def logging_to(folder):
    folder.mkdir()
    return {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "INIT,COLL", "NCCL_DEBUG_FILE": f"{folder}/%h.%p.log"}


def convert(folder, *flags):
    config = folder.with_name(f"{folder.name}{len(flags)}.json")
    done = ringside("replay", *sorted(folder.iterdir()), "--out", config, *flags)
    assert done.returncode == 0, done.stderr
    return config


def calls_in(config):
    """A send or receive is replayed as bytes, and so is an all-to-all that was made of them."""
    calls = Counter()
    for sweep in json.loads(config.read_text())["sweeps"]:
        weight = sweep.pop("calls")
        if sweep["op"] in ("send_recv", "all_to_all"):
            sweep["count"] *= ELEMENT_BYTES[sweep.pop("dtype")]
        calls[json.dumps(sweep)] += weight
    return calls


def test_a_pytorch_job_replays_with_the_same_calls(run, tmp_path):
    if not importlib.util.find_spec("torch"):
        pytest.exit("skipped: there is no PyTorch", returncode=SKIPPED)
    one_gpu = {**SHARING, "NCCL_NVLS_ENABLE": "0", "NCCL_MAX_CTAS": "16"}
    library = {"LD_PRELOAD": NCCL or ""}
    job = [sys.executable, SOURCE / "tests" / "gpu" / "torch_job.py", tmp_path / "store"]
    done = execute(job, ranks=2, env=one_gpu | library | logging_to(tmp_path / "job"), timeout=90)
    if "Duplicate GPU" in done.stderr:
        pytest.exit("skipped: this NCCL needs a GPU for each rank", returncode=SKIPPED)
    assert done.returncode == 0, done.stderr[-3000:]
    weighted = convert(tmp_path / "job")
    original = calls_in(weighted)
    ops = {json.loads(each)["op"] for each in original}
    assert ops >= {"all_reduce", "broadcast", "all_gather", "all_to_all", "send_recv"}

    once = ["--backend", "nccl", "--warmup", 0, "--iterations", 1]
    done = run(convert(tmp_path / "job", "--ordered"), *once, env=logging_to(tmp_path / "again"))
    assert done.returncode == 0, done.stderr
    assert done.report["cases"][0]["timer"] == "cupti"
    assert all(step["time_us"] > 0 for step in done.report["cases"][0]["steps"])
    passes = 4  # as for any case, one connects, one is timed and two check
    assert calls_in(convert(tmp_path / "again")) == {call: passes * times for call, times in original.items()}

    done = run(weighted, "--backend", "nccl,peer")
    assert done.returncode == 0, done.stderr
    assert [job["untimed_calls"] for job in done.report["jobs"]] == [0, 0]
