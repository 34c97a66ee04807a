"""The gate and the history on real launches: the CI examples' own steps, with a slow MPI."""

import json
import os
from statistics import median

import pytest
import yaml
from conftest import BUILD, SOURCE, execute


def example(name):
    """The variables of an example's job, and its steps' commands by name."""
    [job] = yaml.safe_load((SOURCE / "docs" / "examples" / name).read_text())["jobs"].values()
    return job["env"], {step.get("name"): step.get("run") for step in job["steps"]}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="two ranks on one core time the scheduler")
def test_the_ci_example_runs_and_catches_a_slow_library(tmp_path):
    # This build stands in for both checkouts, and the new one's launches load a much slower all-reduce.
    for side in ("old", "new"):
        program = tmp_path / side / "build" / "host" / "bin" / "ringside"
        program.parent.mkdir(parents=True)
        shim = f'[ "$1" != run ] || export LD_PRELOAD="{BUILD}/tests/libslow_all_reduce.so"\n'
        program.write_text(f'#!/bin/sh\n{shim if side == "new" else ""}exec "{BUILD}/bin/ringside" "$@"\n')
        program.chmod(0o755)
    summary = tmp_path / "summary.md"
    env, steps = example("performance-gate.yml")
    env |= {"GITHUB_STEP_SUMMARY": str(summary), "SLOW_BYTES": "65536", "SLOW_PERCENT": "400"}

    launched, compared = (
        execute(["bash", "-e", "-c", steps[name]], env=env, cwd=tmp_path) for name in ("Launch", "Compare")
    )
    assert (launched.returncode, compared.returncode) == (0, 1), launched.stderr + compared.stdout
    verdicts = {
        each["id"]: each["verdict"]
        for each in json.loads((tmp_path / "gate" / "comparison.json").read_text())["cases"]
    }
    assert verdicts["all_reduce/mpi/host/ranks=2/size=65536"] == "slower"
    assert "size=65536" in summary.read_text() and (tmp_path / "gate" / "report.html").exists()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="two ranks on one core time the scheduler")
def test_the_nightly_example_dates_a_slow_library_and_accepts_it(tmp_path):
    env, steps = example("nightly-history.yml")
    env |= {
        "NIGHTS": str(tmp_path / "nights"),
        "RANKS": "2",
        "ACCEPT": "",
        "PATH": f"{BUILD}/bin:{os.environ['PATH']}",
    }
    env["SWEEP"] = "--backend mpi --memory host --op all_reduce --size 64KiB --iterations 50"
    env["GITHUB_STEP_SUMMARY"] = str(tmp_path / "summary.md")
    slow = {
        "LD_PRELOAD": f"{BUILD}/tests/libslow_all_reduce.so",
        "SLOW_BYTES": "65536",
        "SLOW_PERCENT": "5000",
    }

    def step(name, **more):
        return execute(["bash", "-e", "-c", steps[name]], env=env | more, cwd=tmp_path).returncode

    # A shared machine's nights may be too erratic to judge, so each is set to a level once it is measured.
    measured_us = []
    for night in range(24):
        assert step("Measure", **(slow if night >= 16 else {})) == 0
        [latest] = (tmp_path / "nights").glob("2*")
        [path] = latest.rglob("report.json")
        report = json.loads(path.read_text())
        measured_us.append(report["cases"][0]["time_us"]["p50"])
        report["cases"][0]["time_us"]["p50"] = (1000 if night >= 16 else 100) * (1 + night * 7 % 11 / 1000)
        path.write_text(json.dumps(report))
        latest.rename(latest.with_name(f"night{night}"))  # the next may start within the same second
    assert median(measured_us[16:]) > 2 * median(measured_us[:16])
    assert step("Judge") == 1 and "size=65536" in (tmp_path / "summary.md").read_text()
    worst = json.loads((tmp_path / "history" / "history.json").read_text())["changes"][0]
    assert worst["kind"] == "step" and worst["first_run"] == "night16"
    assert step("Judge", ACCEPT="all") == 0
