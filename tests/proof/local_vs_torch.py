"""`gemm` and `copy` beside the same work in PyTorch, on one GPU. They take turns; figures are medians.

usage: python3 tests/proof/local_vs_torch.py RINGSIDE [TURNS]

In `throughput` mode PyTorch is timed by CUDA events around 20 calls, and in `latency` mode by its profiler.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

TYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "fp8_e4m3": torch.float8_e4m3fn}
SHAPES = ["4096x4096x4096", "8192x8192x8192", "2048x14336x4096"]
SIZES = [16 << 20, 256 << 20]
SAMPLES = 15
BATCH = 20
STEADY_SAMPLES = 60  # of GEMMs back to back, so that the median comes after the power limit has set in
REST_S = 0.4


def gemm(shape, dtype):
    m, n, k = map(int, shape.split("x"))
    left, right = (torch.randn(rows, k, device="cuda").to(TYPES[dtype]) for rows in (m, n))
    out = torch.empty(m, n, device="cuda", dtype=torch.float16 if dtype == "f16" else torch.bfloat16)
    if dtype != "fp8_e4m3":
        return lambda: torch.matmul(left, right.T, out=out)
    one = torch.ones((), device="cuda")
    return lambda: torch._scaled_mm(left, right.T, one, one, out_dtype=out.dtype, out=out)


def copy(size, direction):
    def buffer(on_host):
        data = torch.randint(256, (size,), dtype=torch.uint8, device="cuda")
        return data.cpu().pin_memory() if on_host else data

    source, target = buffer(direction == "host_to_device"), buffer(direction == "device_to_host")
    return lambda: target.copy_(source, non_blocking=True)


def back_to_back_us(call, samples):
    times = []
    for _ in range(samples):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        torch.cuda._sleep(1_000_000)  # so that the calls are queued before the first one starts
        start.record()
        for _ in range(BATCH):
            call()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1000 / BATCH)
    return statistics.median(times)


def one_by_one_us(call):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(SAMPLES):
            torch.cuda._sleep(1_000_000)  # as above, since a call may be a clearing and then a kernel
            call()
            torch.cuda.synchronize()
    on_gpu = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    ranges = sorted((e.time_range.start, e.time_range.end) for e in on_gpu if "spin_kernel" not in e.name)
    each = len(ranges) // SAMPLES
    return statistics.median(ranges[i + each - 1][1] - ranges[i][0] for i in range(0, each * SAMPLES, each))


def torch_us(params):
    is_gemm = params["op"] == "gemm"
    call = (
        gemm(params["shape"], params["dtype"]) if is_gemm else copy(params["size_bytes"], params["direction"])
    )
    # The power limit lowers the clock after a load. Ringside's GPU rests while the host sets a case up.
    torch.cuda.synchronize()
    time.sleep(REST_S if is_gemm else 0)
    for _ in range(params["warmup"]):
        call()
    torch.cuda.synchronize()
    return (
        back_to_back_us(call, params["iterations"]) if params["mode"] == "throughput" else one_by_one_us(call)
    )


def ringside_cases(program):
    gemms = {"op": "gemm", "shape": SHAPES, "dtype": list(TYPES)}
    config = {
        "defaults": {"mode": ["latency", "throughput"], "iterations": SAMPLES, "batch": BATCH},
        "sweeps": [
            gemms | {"mode": "latency"},
            gemms | {"mode": "throughput", "iterations": STEADY_SAMPLES},
            {"op": "copy", "size": SIZES, "direction": ["device", "host_to_device", "device_to_host"]},
        ],
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "local.json").write_text(json.dumps(config))
        command = ["mpirun", "-np", "1", "--bind-to", "none", program, "run", folder / "local.json"]
        command += ["--out", folder / "run"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return json.loads((folder / "run" / "report.json").read_text())["cases"]


def main():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # both pin memory on one NUMA node
    times = {}
    for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 3):
        for case in ringside_cases(sys.argv[1]):
            ours, theirs = times.setdefault(case["id"], ([], []))
            ours.append(case["time_us"]["p50"])
            theirs.append(torch_us(case["params"]))
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n ours us  torch us  ratio")
    for name, sides in times.items():
        ours, theirs = map(statistics.median, sides)
        print(f"{ours:8.1f}  {theirs:8.1f}  {ours / theirs:5.3f}  {name}")


if __name__ == "__main__":
    main()
