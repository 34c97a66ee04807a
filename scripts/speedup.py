#!/usr/bin/env python3
"""Sums up launches of configs/peer-vs-nccl.json: how many times as fast as NCCL the peer backend is.

A case's time is its median over the launches. At each size, either backend has its best case: over
environments, plain and registered buffers, stream and graph.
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

SMALL_BYTES = 1 << 20
HEADINGS = [
    "mode",
    "op",
    "ranks",
    "points",
    "geometric mean",
    "under 1 MiB",
    "least",
    "largest size",
    "floor",
]


@dataclass(frozen=True, order=True)
class Series:
    mode: str
    op: str
    ranks: int


@dataclass(frozen=True, order=True)
class Figure:
    time_us: float
    floor_share: float


@dataclass(frozen=True, order=True)
class Point:
    size_bytes: int
    speedup: float
    floor_share: float


def launches_by_case(folder: Path) -> dict[str, list[Case]]:
    launches = defaultdict(list)
    for path in sorted(folder.glob("[0-9]*/report.json")) or [folder / "report.json"]:
        report = json.loads(path.read_text(encoding="utf-8-sig"))
        if report["status"] != "ok":
            raise ValueError(f"the status in {path} is {report['status']}")
        for case in report["cases"]:
            if case["status"] == "ok" and case["params"].get("size_bytes"):
                launches[case["id"]].append(case)
    return launches


def median_figure(launches: list[Case]) -> Figure:
    return Figure(
        statistics.median(case["time_us"]["p50"] for case in launches),
        statistics.median(case["floor_share"] or 0 for case in launches),
    )


def points_of(folder: Path) -> dict[Series, list[Point]]:
    variants: dict[tuple[Series, str, int], dict[str, list[Figure]]] = defaultdict(lambda: defaultdict(list))
    for launches in launches_by_case(folder).values():
        params = launches[0]["params"]
        series = Series(params["mode"], params["op"], params["ranks"])
        variants[series, params["dtype"], params["size_bytes"]][params["backend"]].append(
            median_figure(launches)
        )
    points = defaultdict(list)
    for (series, _, size_bytes), figures in variants.items():
        if figures["peer"] and figures["nccl"]:
            peer, nccl = min(figures["peer"]), min(figures["nccl"])
            points[series].append(Point(size_bytes, nccl.time_us / peer.time_us, peer.floor_share))
    if not points:
        raise ValueError("no case ran on both peer and nccl")
    return points


def mean_speedup(points: list[Point]) -> str:
    return f"{statistics.geometric_mean(point.speedup for point in points):.2f}" if points else ""


def row(series: Series, points: list[Point]) -> list[str]:
    largest = min(point for point in points if point.size_bytes == max(points).size_bytes)
    return [
        series.mode,
        series.op,
        str(series.ranks),
        str(len(points)),
        mean_speedup(points),
        mean_speedup([point for point in points if point.size_bytes < SMALL_BYTES]),
        f"{min(point.speedup for point in points):.2f}",
        f"{largest.speedup:.2f}",
        f"{largest.floor_share:.1%}",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="of launches, or of one run")
    rows = []
    for folder in parser.parse_args().folders:
        try:
            rows += [(series, row(series, points)) for series, points in points_of(folder).items()]
        except (OSError, ValueError, KeyError) as error:
            print(f"speedup.py: {folder}: {error}", file=sys.stderr)
            return 2
    for cells in [HEADINGS, ["---"] * len(HEADINGS), *(cells for _, cells in sorted(rows))]:
        print(f"| {' | '.join(cells)} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
