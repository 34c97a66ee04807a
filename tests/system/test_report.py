"""The data that `ringside report` puts on its page. full/test_page.py looks at the page itself."""

import json
import re

import pytest
from conftest import ringside
from made_up import AWKWARD, case, unmeasured, working_alone, write_launches, write_run


def page_of(tmp_path, *runs):
    done = ringside("report", *runs, "--html", tmp_path / "page.html")
    assert done.returncode == 0, done.stderr
    text = (tmp_path / "page.html").read_text()
    return text, json.loads(re.search(r'type="application/json">(.*?)</script>', text, re.S)[1])


def test_the_page_stands_alone_and_names_stay_text(tmp_path):
    text, [run] = page_of(tmp_path, write_run(tmp_path / "run", [unmeasured(8, "error", AWKWARD)], "error"))
    assert run["report"]["cases"][0]["reason"] == AWKWARD
    assert not re.search(r"<img|<link|https?:|<script[^>]*src", text)


def test_launches_are_pooled_and_named_folders_are_not(tmp_path):
    write_launches(tmp_path / "both" / "baseline", lambda speed: [case(8000, 10 * speed)], count=11)
    write_run(tmp_path / "both" / "candidate", [case(8000, 20)])
    _, runs = page_of(tmp_path, tmp_path / "both")
    assert [(run["label"], run["launches"]) for run in runs] == [("baseline", 11), ("candidate", 1)]
    pooled = runs[0]["report"]["cases"][0]
    assert [pooled["time_us"][name] for name in ("min", "p50", "max")] == pytest.approx([9.9, 10, 10.1])
    assert pooled["busbw_gb_s"] == pytest.approx(0.8)


def test_a_miss_in_any_launch_is_shown(tmp_path):
    write_run(tmp_path / "runs" / "1", [case(8, 1)])
    write_run(tmp_path / "runs" / "2", [unmeasured(8, "skipped", "no GPU") | {"missed": ["no time"]}])
    _, [run] = page_of(tmp_path, tmp_path / "runs")
    assert run["report"]["missed_expectations"] == 1


def test_a_cliff_is_a_fall_in_bandwidth_that_noise_does_not_explain(tmp_path):
    noisy = case(32, 200) | {"time_us": {"p50": 200, "p25": 80, "p75": 300}}
    cases = [
        case(1, 10),
        case(2, 10),
        case(8, 26),
        case(4, 10),
        case(16, 57),
        noisy,
        case(4, 99, backend="peer"),
    ]
    _, [run] = page_of(tmp_path, write_run(tmp_path / "run", cases))
    assert run["cliffs"] == [{"id": cases[2]["id"], "smaller_id": cases[3]["id"], "drop": 0.2308}]


def test_elements_and_bytes_are_not_one_curve(tmp_path):
    by_count = case(4096, 40, suffix="/group=host")
    by_count["id"] = by_count["id"].replace("size=4096", "count=1024")
    by_count["params"]["count"] = by_count["params"].pop("size_bytes") // 4
    cases = [case(512, 10, suffix="/group=host"), by_count]
    _, [run] = page_of(tmp_path, write_run(tmp_path / "run", cases))
    assert run["cliffs"] == []


def test_environments_are_not_one_curve(tmp_path):
    cases = [case(1024, 10), case(2048, 90, suffix="/env=A=1"), case(4096, 900, suffix="/env=A=2")]
    _, [run] = page_of(tmp_path, write_run(tmp_path / "run", cases))
    assert run["cliffs"] == []


def test_ranks_that_work_alone_are_compared_and_never_late(tmp_path):
    def cases(speed):
        rates = [speed * rate for rate in (600, 610, 620, 630)]
        return [working_alone("gemm", "tflop_s", rates), working_alone("copy", "algbw_gb_s", rates, 1024)]

    before = write_launches(tmp_path / "before", cases, ranks=4)
    after = write_launches(tmp_path / "after", lambda speed: cases(speed / 2), ranks=4)
    done = ringside("compare", before, after)
    assert done.returncode == 1 and "2 slower" in done.stdout
    done = ringside("diagnose", before)
    assert done.returncode == 6 and "the ranks' rates are not compared" in done.stdout
    [run] = page_of(tmp_path, before)[1]
    assert run["cliffs"] == [] and run["report"]["cases"][0]["tflop_s"] == pytest.approx(600, rel=0.01)


def test_never_writes_over_a_run(tmp_path):
    run = write_run(tmp_path / "run", [case(8, 1)])
    done = ringside("report", run, "--html", run / "report.json")
    assert done.returncode == 2 and json.loads((run / "report.json").read_text())["status"] == "ok"


def test_folders_named_like_dates_are_runs_of_their_own(tmp_path):
    for night in "251224", "251225":
        write_run(tmp_path / "nights" / night, [case(8, 1)])
    _, runs = page_of(tmp_path, tmp_path / "nights")
    assert [(run["label"], run["launches"]) for run in runs] == [("251224", 1), ("251225", 1)]
