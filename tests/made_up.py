"""Reports with chosen figures, for the commands that read results."""

import itertools
import json
from datetime import datetime, timedelta

AWKWARD = "</script><img src=x onerror=\"document.title='x'\"> | *a* [b](c) `d` & ]]> \x1b[2J\n=1+1"
STARTS = (f"{datetime(2026, 1, 1) + timedelta(minutes=n):%Y-%m-%dT%H:%M:%SZ}" for n in itertools.count())


def summary(p50):
    return {"p50": p50, "mean": p50, "min": p50 * 0.9, "max": p50 * 1.3, "p25": p50 * 0.97, "p75": p50 * 1.03}


def case(size, time_us, op="all_reduce", backend="nccl", world=2, suffix="", **fields):
    return {
        "id": f"{op}/{backend}/device/ranks={world}/size={size}{suffix}",
        "params": {"op": op, "backend": backend, "memory": "device", "ranks": world, "size_bytes": size},
        "status": "ok",
        "timer": "cupti",
        "time_us": summary(time_us),
        "busbw_gb_s": size / time_us / 1e3,
        **fields,
    }


def working_alone(op, metric, rates, size=None):
    """A gemm or a copy, whose last rank starts long after the others."""
    amount, params = (
        (f"size={size}", {"size_bytes": size}) if size else ("shape=64x64x64", {"shape": "64x64x64"})
    )
    ranks = [
        {
            "rank": rank,
            "time_us": summary(1e4 / rate),
            "late_us": 5000 * (rank == len(rates) - 1),
            metric: rate,
        }
        for rank, rate in enumerate(rates)
    ]
    return {
        "id": f"{op}/local/device/ranks={len(rates)}/{amount}",
        "params": {"op": op, "backend": "local", "memory": "device", "ranks": len(rates), **params},
        "status": "ok",
        "timer": "cupti",
        "time_us": summary(1e4 / min(rates)),
        metric: min(rates),
        "ranks": ranks,
    }


def unmeasured(size, status, reason):
    return case(size, 1, status=status, reason=reason) | {"time_us": None, "timer": None, "busbw_gb_s": None}


def kernel(name, phase, time_us, launches_per_call=1):
    return {"name": name, "phase": phase, "launches_per_call": launches_per_call, "time_us": summary(time_us)}


def detailed_case(size, time_us):
    """About as large as a real one: it has 8 ranks and 3 kernels."""
    kernels = [kernel(f"kernel_{i}", "", 3.1415) for i in range(3)]
    ranks = [{"rank": rank, "time_us": summary(9.8765), "late_us": 0.1234} for rank in range(8)]
    return case(size, time_us, kernels=kernels, ranks=ranks)


def write_run(folder, cases, status="ok", **run):
    folder.mkdir(parents=True, exist_ok=True)
    report = {
        "schema": 1,
        "status": status,
        "run": {"ranks": 2, "started": next(STARTS), **run},
        "cases": cases,
    }
    (folder / "report.json").write_text(json.dumps(report))
    return folder


def write_launches(folder, make_cases, count=10, **run):
    """`make_cases` takes the launch's own speed, which is within 1% of 1."""
    for number in range(1, count + 1):
        write_run(folder / str(number), make_cases(0.99 + 0.002 * (number * 7 % 11)), **run)
    return folder
