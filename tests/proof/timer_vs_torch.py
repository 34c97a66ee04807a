"""Times one PyTorch training step with the timer library and with torch.profiler, and compares each kernel.

It also checks what only a real GPU shows: autograd's threads, graphs, and handing CUPTI over. Exits 77 where
there is no PyTorch or GPU.
usage: PYTHONPATH=scripts/python RINGSIDE_TIMER_LIB=build/release/lib/libcupti_kernel_timer.so python3 THIS
"""

import collections
import ctypes
import os
import statistics
import sys

import ringside_timer

try:
    import torch
except ImportError:
    torch = None

STEPS = 50


class Training:
    def __init__(self):
        torch.manual_seed(1)
        layers = [torch.nn.Linear(2048, 8192), torch.nn.GELU(), torch.nn.Linear(8192, 2048)]
        self.model = torch.nn.Sequential(*layers, torch.nn.LayerNorm(2048)).to("cuda", torch.bfloat16)
        self.batch = torch.randn(1024, 2048, device="cuda", dtype=torch.bfloat16)

    def forward(self):
        self.model.zero_grad()
        return self.model(self.batch).square().mean()

    def steps(self):
        for _ in range(STEPS):
            self.forward().backward()
        torch.cuda.synchronize()


def by_name(pairs):
    times = collections.defaultdict(list)
    for name, time_us in pairs:
        times[name].append(time_us)
    return times


def with_timer(training):
    with ringside_timer.Timer() as timer:
        for _ in range(STEPS):
            with timer.region("forward"):
                loss = training.forward()
            with timer.region("backward"):  # launched by autograd's own thread
                loss.backward()
    results = timer.results
    assert results.dropped_records == 0 and all(region.time_us for region in results.regions)
    assert sum(len(region.activities) for region in results.regions) == len(results.activities)
    sizes = {(region.name, len(region.activities)) for region in results.regions}
    assert len(sizes) == 2, f"steps differ: {sizes}"
    print("activities in a step:", dict(sorted(sizes)))
    return by_name((each.name, each.time_us) for each in results.activities if each.kind == "kernel")


def with_torch_profiler(training):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        training.steps()
    return by_name(
        (event.name, event.time_range.elapsed_us())
        for event in profile.events()
        if event.device_type == torch.autograd.DeviceType.CUDA and not event.name.startswith("Mem")
    )


def with_kt(training):
    library = ctypes.CDLL(os.environ["RINGSIDE_TIMER_LIB"])
    library.kt_get_avg_us.restype, library.kt_get_count.restype = ctypes.c_double, ctypes.c_long
    assert library.kt_start() == 0
    training.steps()
    assert library.kt_stop() == 0
    return library.kt_get_count(b""), library.kt_get_avg_us(b"")


def check_graph_in_several_recordings():
    values = torch.zeros(1024, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values.add_(1).mul_(2).neg_()
    for _ in range(3):
        with ringside_timer.Timer() as timer:
            for replays in (1, 2, 3):
                with timer.region("replay"):
                    for _ in range(replays):
                        graph.replay()
        regions = timer.results.regions
        assert [(len(each.activities), each.spoiled) for each in regions] == [(3, 0), (6, 0), (9, 0)], regions


def agree(ours_us, theirs_us):
    return abs(ours_us - theirs_us) <= max(1, 0.05 * theirs_us)


def compare(ours, theirs):
    assert {name: len(times) for name, times in ours.items()} == {n: len(t) for n, t in theirs.items()}
    rows = sorted((statistics.mean(theirs[name]), statistics.mean(ours[name]), name) for name in ours)
    print(f"{'torch us':>9} {'timer us':>9} {'launches':>8}  kernel")
    for theirs_us, ours_us, name in rows:
        print(f"{theirs_us:9.2f} {ours_us:9.2f} {len(ours[name]):8}  {name[:70]}")
    totals = [sum(map(sum, side.values())) / STEPS for side in (theirs, ours)]
    print(f"{totals[0]:9.2f} {totals[1]:9.2f} {'':8}  all kernels of a step")
    assert all(agree(ours_us, theirs_us) for theirs_us, ours_us, _ in rows)


def main():
    if torch is None or not torch.cuda.is_available():
        print("skipped: no PyTorch with a GPU")
        sys.exit(77)
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    training = Training()
    training.steps()
    ours = with_timer(training)
    launches, mean_us = with_kt(training)
    check_graph_in_several_recordings()
    theirs = with_torch_profiler(training)
    compare(ours, theirs)

    every_launch = [time_us for times in theirs.values() for time_us in times]
    print(f"kt_get_avg_us: {mean_us:.2f} over {launches}; torch: {statistics.mean(every_launch):.2f}")
    assert launches == len(every_launch) and agree(mean_us, statistics.mean(every_launch))

    # Whether torch.profiler keeps CUPTI depends on its version. Either way no wrong figure may come out.
    try:
        compare(with_timer(training), theirs)
    except ringside_timer.BusyError as error:
        print("after torch.profiler:", error)


if __name__ == "__main__":
    main()
