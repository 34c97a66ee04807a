"""Every kind of run against every reader and the report's schema, and the files of released formats."""

import json
import re

import jsonschema
import pytest
from conftest import MPIEXEC, RINGSIDE, SOURCE, ringside
from plugins import SMALL, TEST_PLUGIN
from test_report import page_of

RELEASED = SOURCE / "tests" / "data" / "released" / "1"
SCHEMA = json.loads((SOURCE / "configs" / "schema" / "report.schema.json").read_text())
ON_HOST = [RELEASED / "config.json", "--only", "backend=mpi"]


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for child in value if isinstance(value, list) else []:
        yield from objects_in(child)


def report_of(folder):
    return json.loads((folder / "report.json").read_text())


def check_holds(now, then, place=""):
    """A later release may add fields."""
    if isinstance(then, dict):
        for key, value in then.items():
            check_holds(now[key], value, f"{place}/{key}")
    elif isinstance(then, list):
        for one, other in zip(now, then, strict=True):
            check_holds(one, other, place)
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), place


def cut_short(folder, copy):
    """As a killed job leaves it, with the last case torn."""
    copy.mkdir()
    report = report_of(folder)
    head = {"schema": 1, "status": "incomplete", "reason": "killed", "run": report["run"], "cases": []}
    (copy / "report.json").write_text(json.dumps(head))
    (copy / "cases.jsonl").write_text((folder / "cases.jsonl").read_text()[:-9])
    return copy


def read_in_every_way(folder, tmp_path):
    """Gives the report as the page has it, and the ids that `compare` has a ratio for."""
    _, [shown] = page_of(tmp_path, folder)
    diagnosed = ringside("diagnose", folder)
    assert diagnosed.returncode in (0, 1, 6) and "verdict: " in diagnosed.stdout, diagnosed.stderr
    found = tmp_path / "found.json"
    compared = ringside("compare", folder, folder, "--side-by-side", "--json", found)
    unsteady = "failed_soak" in compared.stdout  # a soak stalls on a busy machine
    sound = shown["report"]["status"] == "ok" and not unsteady
    assert compared.returncode == (0 if sound else 1), compared.stderr
    same = {case["id"] for case in json.loads(found.read_text())["cases"] if case["ratio"] == 1}
    return shown["report"], same


def check_opens_whole(folder, tmp_path):
    report = report_of(folder)
    closed = json.loads(json.dumps(SCHEMA))
    for part in objects_in(closed):
        if "type" in part and "properties" in part:
            part["additionalProperties"] = False
    jsonschema.validate(report, closed)
    shown, same = read_in_every_way(folder, tmp_path)
    check_holds(shown, report)
    assert same == {each["id"] for each in report["cases"] + report.get("jobs", [])}
    return report


def test_the_schema_describes_every_record():
    described = [set(part["properties"]) for part in objects_in(SCHEMA) if "properties" in part]
    metrics = set(re.findall(r'MetricInfo\{"(\w+)"', (SOURCE / "bench/model/metrics.hpp").read_text()))
    assert "tflop_s" in metrics and metrics <= set(SCHEMA["$defs"]["case"]["properties"])
    records = (SOURCE / "bench/formats/report_fields.hpp").read_text().split("void visit_fields(")[1:]
    assert records
    for record in records:
        known = [keys - metrics for keys in described] if "visit.metrics" in record else described
        assert set(re.findall(r'visit[.\w]*\("(\w+)"', record)) in known, record


def test_a_soak_of_a_weighted_job_and_a_replay(run, tmp_path):
    done = run(*ON_HOST, "--soak", "1s", ranks=4)
    report = check_opens_whole(done.out, tmp_path)
    assert report["jobs"] and report["run"]["soak"] and any("steps" in case for case in report["cases"])
    for stored in (RELEASED / "run").glob("*.csv"):
        columns = stored.read_text().splitlines()[0] + ","
        assert ((done.out / stored.name).read_text().splitlines()[0] + ",").startswith(columns)


def test_a_plugin(run, tmp_path):
    report = check_opens_whole(run(*SMALL, "--plugin", TEST_PLUGIN).out, tmp_path)
    assert [case["params"]["plugin"] for case in report["cases"]] == ["test_plugin"]


def test_a_merged_sweep_of_environments(tmp_path):
    sweep = ["--backend", "mpi", "--memory", "host", "--size", 64, "--calls", 2, "--env", "default,A=1"]
    job = [MPIEXEC, "-np", 2, RINGSIDE, "run", *sweep]
    done = ringside("launch", "--repeat", 1, "--out", tmp_path / "runs", "--", *job)
    assert done.returncode == 0, done.stderr
    report = check_opens_whole(tmp_path / "runs" / "1", tmp_path)
    assert [job["id"] for job in report["jobs"]] == ["job/mpi/host/ranks=2", "job/mpi/host/ranks=2/env=A=1"]


def test_the_released_run(tmp_path):
    assert len(check_opens_whole(RELEASED / "run", tmp_path)["cases"]) == 5


def test_the_released_run_cut_short(tmp_path):
    folder = cut_short(RELEASED / "run", tmp_path / "cut")
    whole = [json.loads(line) for line in (folder / "cases.jsonl").read_text().splitlines()[:-1]]
    shown, same = read_in_every_way(folder, tmp_path)
    check_holds(shown, {"status": "incomplete", "cases": whole})
    assert same >= {case["id"] for case in whole}


def test_the_released_config_and_order_keep_their_ids():
    done = ringside("plan", RELEASED / "config.json", "--ranks", 4)
    assert done.stdout == (RELEASED / "ids.txt").read_text(), done.stderr
    schema = json.loads(ringside("schema").stdout)
    jsonschema.validate(json.loads((RELEASED / "config.json").read_text()), schema)
