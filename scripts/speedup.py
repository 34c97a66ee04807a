#!/usr/bin/env python3
"""Sums up runs of configs/peer-vs-nccl.json: how many times as fast as NCCL the peer backend is.

At each point, either backend's time is its best over plain and registered, stream and graph.
"""

import argparse
import json
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Case = dict[str, Any]


@dataclass(frozen=True, order=True)
class Series:
    mode: str
    op: str
    ranks: int


@dataclass(frozen=True)
class Point:
    size_bytes: int
    speedup: float
    floor_share: float


def median_us(case: Case) -> float:
    return float(case["time_us"]["p50"])


def points_of(folder: Path) -> dict[Series, list[Point]]:
    report = json.loads((folder / "report.json").read_text(encoding="utf-8-sig"))
    if report["status"] != "ok":
        raise ValueError(f"the run's status is {report['status']}")
    variants: dict[tuple[Series, str, int], dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in report["cases"]:
        params = case["params"]
        if case["status"] == "ok" and params.get("size_bytes"):
            series = Series(params["mode"], params["op"], params["ranks"])
            variants[series, params["dtype"], params["size_bytes"]][params["backend"]].append(case)
    points = defaultdict(list)
    for (series, _, size_bytes), cases in variants.items():
        if cases["peer"] and cases["nccl"]:
            peer = min(cases["peer"], key=median_us)
            nccl = min(cases["nccl"], key=median_us)
            points[series].append(
                Point(size_bytes, median_us(nccl) / median_us(peer), peer["floor_share"] or 0)
            )
    if not points:
        raise ValueError("no case ran on both peer and nccl")
    return points


def row(series: Series, points: list[Point]) -> str:
    largest = max(point.size_bytes for point in points)
    floor_share = min(point.floor_share for point in points if point.size_bytes == largest)
    speedups = [point.speedup for point in points]
    return (
        f"| {series.mode} | {series.op} | {series.ranks} | {len(points)} "
        f"| {statistics.geometric_mean(speedups):.2f} | {min(speedups):.2f} | {floor_share:.1%} |"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a run's folder")
    rows = []
    for folder in parser.parse_args().runs:
        try:
            rows += [(series, row(series, points)) for series, points in points_of(folder).items()]
        except (OSError, ValueError, KeyError) as error:
            print(f"speedup.py: {folder}: {error}", file=sys.stderr)
            return 2
    print("| mode | op | ranks | points | geometric mean | least | share of the floor at the largest size |")
    print("|---|---|---|---|---|---|---|")
    for _, text in sorted(rows):
        print(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
