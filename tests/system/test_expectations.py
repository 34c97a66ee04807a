"""A config's `expect`. The limits are far from anything that a machine could measure."""

import csv
import json

import jsonschema
import pytest
from conftest import SOURCE, ringside

MET = {"min_busbw_gb_s": 1e-9, "max_time_us": 1e9}


@pytest.fixture
def config(tmp_path):
    def write(*expect, sweeps=({"op": ["all_reduce", "broadcast"], "size": ["1KiB", "4KiB"]},)):
        content = {
            "defaults": {"backend": "mpi", "memory": "host", "iterations": 3},
            "sweeps": sweeps,
            "expect": expect,
        }
        (tmp_path / "config.json").write_text(json.dumps(content))
        return tmp_path / "config.json"

    return write


def test_limits_that_are_met_are_recorded(run, config):
    path = config(MET)
    done = run(path)
    assert (done.returncode, done.report["missed_expectations"]) == (0, 0)
    assert [each["expected"] for each in done.report["cases"]] == [MET] * 4
    jsonschema.validate(
        json.loads(path.read_text()), json.loads((SOURCE / "configs/schema/config.schema.json").read_text())
    )


def test_the_strictest_limit_holds_for_the_cases_selected(run, config):
    bandwidth = {"where": {"op": "all_reduce", "size": "4KiB"}, "min_busbw_gb_s": 1e9}
    done = run(config(bandwidth, MET, {"where": {"op": "broadcast"}, "max_time_us": 1e-6}))
    assert (done.returncode, done.report["status"], done.report["missed_expectations"]) == (1, "ok", 3)
    missed = ["".join(each.get("missed", [])) for each in done.report["cases"]]
    assert [text.split(" is ")[0] for text in missed] == ["", "bus bandwidth", "time", "time"]
    assert f"missed: {missed[1]}" in done.stdout and "# 1 ok, 3 missed an expectation in" in done.stdout
    assert [
        row["missed"] for row in csv.DictReader((done.out / "cases.csv").read_text().splitlines())
    ] == missed


def test_any_metric_can_be_limited_and_one_that_is_lacking_misses(run, config):
    met = {"min_algbw_gb_s": 1e-9, "max_skew_us": 1e9, "min_time_us": 1e-9, "max_link_bytes": 1e9}
    missed = {"max_link_bytes": 1, "min_tflop_s": 2, "max_imbalance": 1.5}
    done = run(config(met, missed, sweeps=[{"op": "all_reduce", "size": "1MiB"}]))
    (case,) = done.report["cases"]
    assert done.returncode == 1 and case["expected"] == {**met, **missed} and "tflop_s" not in case
    assert case["missed"] == [
        f"traffic over links is {case['link_bytes']} bytes, and at most 1 is expected",
        "no imbalance was measured, and at most 1.5 is expected",
        "no arithmetic rate was measured, and at least 2 TFLOP/s is expected",
    ]


def test_a_skipped_case_misses_and_launch_says_so(run, config, tmp_path):
    sweeps = [{"op": "all_reduce", "size": 8, "backend": ["mpi", "nccl"]}]  # nccl never takes host memory
    done = run(config({"max_time_us": 1e9}, sweeps=sweeps), "--allow-skips")
    assert done.returncode == 1 and "no time was measured" in done.report["cases"][1]["missed"][0]
    again = ringside(
        "launch", "--repeat", 1, "--out", tmp_path / "again", "--", "cp", done.out / "report.json", "{out}"
    )
    assert again.returncode == 1 and "1 of 2 cases missed" in again.stdout


@pytest.mark.parametrize(
    ("expectation", "cause"),
    [
        ({"where": {"size": "2KiB"}, **MET}, "selects no case"),
        ({"where": {"opp": "reduce"}, **MET}, "did you mean 'op'"),
        ({"where": {}}, "give min_busbw_gb_s"),
        ({"min_busbw": 1}, "did you mean 'min_busbw_gb_s'"),
        ({"max_time_us": "30 ms"}, "number above 0"),
        ({"max_time_us": 0}, "number above 0"),
    ],
)
def test_a_bad_expectation_is_named(config, expectation, cause):
    done = ringside("plan", config(MET, expectation), "--ranks", 2)
    assert done.returncode == 2 and "expect[1]" in done.stderr and cause in done.stderr


def test_a_narrowed_sweep_may_leave_an_expectation_unused(config):
    done = ringside(
        "plan", config({"where": {"op": "broadcast"}, **MET}), "--ranks", 2, "--only", "op=all_reduce"
    )
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 2)


@pytest.mark.parametrize(
    "flags", [[], ["--backend", "mpi"], ["--op", "all_reduce"], ["--only", "size=1KiB"], ["--size", "8"]]
)
@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"op": "all_gather"}, "'where' selects no case"),
        ({"size": ["1KiB", "1GiB"]}, "where.size: value 2 of 2 selects no case"),
        ({"op": "broadcast", "size": "4KiB", "backend": ["mpi", "nccl"], "memory": ["host", "device"]}, ""),
    ],
)
def test_flags_excuse_only_what_the_config_alone_selects(config, flags, where, cause):
    done = ringside("plan", config({"where": where, **MET}), "--ranks", 2, *flags)
    assert done.returncode == (2 if cause else 0) and cause in done.stderr


def test_flags_may_add_what_an_expectation_selects(config):
    path = config({"where": {"size": ["1KiB", "1GiB"]}, **MET})
    assert ringside("plan", path, "--ranks", 2, "--size", "1GiB").returncode == 0
