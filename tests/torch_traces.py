"""Made-up traces, in the form that torch.profiler writes."""

import gzip
import json
import random


def arguments(name="allreduce", count=1 << 20, members=(0, 1), out=None, dtype="Float", **more):
    listed = [*members[:29], "...", members[-1]] if len(members) > 30 else members
    return {
        "Collective name": name,
        "In msg nelems": count,
        "Out msg nelems": count if out is None else out,
        "dtype": dtype,
        "Group size": len(members),
        "Process Group Name": f"{members[0]}-{members[-1]}",
        "Process Group Ranks": f"[{', '.join(map(str, listed))}]",
        **more,
    }


def kernel(name, start, length, args=None):
    return {
        "ph": "X",
        "cat": "kernel",
        "name": name,
        "ts": start,
        "dur": length,
        "args": {"device": 0, **(args or {})},
    }


def issued(start, args):
    return {"ph": "X", "cat": "cpu_op", "name": "record_param_comms", "ts": start, "dur": 1, "args": args}


def step_mark(number, start, length):
    return {"ph": "X", "cat": "user_annotation", "name": f"ProfilerStep#{number}", "ts": start, "dur": length}


def write_trace(path, events, rank=0, ranks=2, **header):
    """The events go in a random order, as real ones are not in order of time."""
    events = random.Random(rank).sample(events, len(events))
    trace = {
        "schemaVersion": 1,
        "traceEvents": events,
        "distributedInfo": {"rank": rank, "world_size": ranks},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(trace | header).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def job_events(
    ranks,
    groups=None,
    compute=lambda rank, step: 1000,
    transfer=lambda members: 200,
    steps=4,
    jitter=0.02,
    seed=1,
    sized=True,
):
    """Each rank's events. A step has five layers: compute, and then an all-reduce in each kind of group."""
    draw = random.Random(seed)
    events = [[] for _ in range(ranks)]
    now = [0.0] * ranks
    for step in range(steps):
        starts = list(now)
        for _ in range(5):
            for rank in range(ranks):
                length = compute(rank, step) * draw.lognormvariate(0, jitter)
                events[rank].append(kernel("gemm", now[rank], length))
                now[rank] += length
            for members in groups or [tuple(range(ranks))]:
                end = max(now[rank] for rank in members) + transfer(members)
                for rank in members:
                    args = arguments(members=members) if sized else None
                    events[rank].append(
                        kernel("ncclDevKernel_AllReduce_Sum", now[rank], end - now[rank], args)
                    )
                    now[rank] = end
        for rank in range(ranks):
            events[rank].append(step_mark(step + 3, starts[rank], now[rank] - starts[rank]))
    # No two hosts' clocks agree.
    return [
        [each | {"ts": each["ts"] + 1e9 + 7777 * rank} for each in own] for rank, own in enumerate(events)
    ]


def write_job(folder, events, hosts=None):
    for rank, own in enumerate(events):
        header = {"host_name": hosts(rank)} if hosts else {}
        write_trace(folder / f"rank{rank}.pt.trace.json.gz", own, rank, len(events), **header)
    return folder
