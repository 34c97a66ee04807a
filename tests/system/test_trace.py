"""`ringside run --trace`."""

import json
from itertools import pairwise

import pytest
from conftest import RINGSIDE, ringside

HOST = ["--backend", "mpi", "--memory", "host", "--iterations", 5]


def test_each_rank_has_a_track_that_agrees_with_the_report(run, tmp_path):
    experts = ["--tokens", 4, "--hidden", 128, "--experts", 6, "--top-k", 2]
    done = run(
        *HOST,
        "--op",
        "all_reduce,expert_parallel",
        "--size",
        "4KiB",
        *experts,
        "--trace",
        tmp_path / "trace.json",
        ranks=3,
    )
    assert done.returncode == 0, done.stderr
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    assert [name.split(" on ")[0] for name in names.values()] == ["rank 0", "rank 1", "rank 2"]
    for rank, pid in enumerate(names):
        cases, regions = (
            [e for e in events if e["pid"] == pid and e.get("cat") == kind] for kind in ("case", "region")
        )
        assert [each["name"] for each in cases] == [each["id"] for each in done.report["cases"]]
        assert [each["name"] for each in regions[5:]] == ["dispatch", "combine"] * 5
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in [*pairwise(cases), *pairwise(regions)])
        for whole, parts in zip(cases, (regions[:5], regions[5:]), strict=True):
            assert (
                whole["ts"] < parts[0]["ts"]
                and parts[-1]["ts"] + parts[-1]["dur"] < whole["ts"] + whole["dur"]
            )
        reported = done.report["cases"][0]["ranks"][rank]["time_us"]["p50"]
        assert sorted(each["dur"] for each in regions[:5])[2] == pytest.approx(reported, rel=1e-5)


@pytest.mark.parametrize("name", ["nowhere/trace.json", "run0/report.json"])
def test_a_bad_place_is_refused_before_the_run(run, tmp_path, name):
    done = run(*HOST, "--size", 8, "--trace", tmp_path / name, ranks=None)
    assert done.returncode == 2 and "--trace" in done.stderr and done.report is None


def test_only_a_trace_is_replaced(run, tmp_path):
    loads = tmp_path / "loads.json"
    loads.write_text("[5, 0, 7, 9]")
    experts = ["--op", "expert_parallel", "--tokens", 4, "--hidden", 128, "--experts", 4, "--top-k", 2]
    done = run(*HOST, *experts, "--routing", loads, "--trace", loads, ranks=None)
    assert done.returncode == 2 and "not a trace" in done.stderr and loads.read_text() == "[5, 0, 7, 9]"
    for size in 8, 16:
        assert run(*HOST, "--size", size, "--trace", tmp_path / "trace.json", ranks=None).returncode == 0
    assert "size=16" in (tmp_path / "trace.json").read_text()


def test_each_launch_can_keep_its_own_trace(tmp_path):
    command = [RINGSIDE, "run", *HOST, "--size", 8, "--out", "{out}", "--trace", "{out}/trace.json"]
    assert ringside("launch", "--repeat", 2, "--out", tmp_path, "--", *command).returncode == 0
    assert sorted(path.parent.name for path in tmp_path.glob("*/trace.json")) == ["1", "2"]
