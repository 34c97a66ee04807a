"""The gate on real launches: the CI example's own steps, and a slowdown that is injected into MPI."""

import json
import os

import pytest
import yaml
from conftest import BUILD, SOURCE, execute

JOB = yaml.safe_load((SOURCE / "docs" / "examples" / "performance-gate.yml").read_text())["jobs"]["gate"]
STEPS = {step.get("name"): step.get("run") for step in JOB["steps"]}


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
    env = JOB["env"] | {"GITHUB_STEP_SUMMARY": str(summary), "SLOW_BYTES": "65536", "SLOW_PERCENT": "400"}

    launched, compared = (
        execute(["bash", "-e", "-c", STEPS[name]], env=env, cwd=tmp_path) for name in ("Launch", "Compare")
    )
    assert (launched.returncode, compared.returncode) == (0, 1), launched.stderr + compared.stdout
    verdicts = {
        each["id"]: each["verdict"]
        for each in json.loads((tmp_path / "gate" / "comparison.json").read_text())["cases"]
    }
    assert verdicts["all_reduce/mpi/host/ranks=2/size=65536"] == "slower"
    assert "size=65536" in summary.read_text() and (tmp_path / "gate" / "report.html").exists()
