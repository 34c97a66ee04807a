"""The table that `ringside report` prints, and the data on its page. full/test_page.py opens the page."""

import html
import json
import re

import pytest
from conftest import ringside
from made_up import AWKWARD, case, summary, unmeasured, working_alone, write_launches, write_run
from nights import history, name_of, step, write_nights
from pair_tables import diagnose, pair_table, write_links_run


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


def test_without_a_page_it_prints_the_table_that_the_run_did(run):
    done = run("--op", "all_reduce,broadcast", "--size", "1K,4K", "--backend", "mpi", "--memory", "host")
    printed = ringside("report", done.out)
    first, *rows, last = printed.stdout.splitlines()
    assert (printed.returncode, first.split(",")[0], last) == (0, "# run0", "# 4 ok")
    assert rows == [line for line in done.stdout.splitlines()[:-1] if not line.startswith("# no GPU")]


def test_the_table_of_stored_runs_says_how_they_ended(tmp_path):
    write_launches(tmp_path / "launches", lambda speed: [case(8, 10 * speed, late_rank=5)], count=11)
    write_run(tmp_path / "cut", [unmeasured(8, "error", AWKWARD)], "incomplete", planned_cases=3)
    write_links_run(tmp_path / "links", pair_table(6, lambda a, b: 0.5 if 2 in (a, b) else 1))
    done = ringside("report", *(tmp_path / name for name in ("launches", "cut", "links")))
    launches, cut, links = done.stdout.split("\n\n")
    assert "the medians of 11 launches" in launches and " 10.00 " in launches
    assert "# 0 ok, 1 error, 2 not run\n# status incomplete" in cut and "\x1b" not in cut
    assert done.returncode == 0 and "1. host n2" in links


def answers_of(tmp_path, *runs):
    """Each verdict's tone and heading, and the text of all."""
    section = re.search(r'<section id="verdict">(.*?)</section>', page_of(tmp_path, *runs)[0], re.S)[1]
    return re.findall(r'"answer (\w+)"><h2>(.*?)</h2>', section), html.unescape(section.replace("<wbr>", ""))


def test_the_page_opens_with_what_diagnose_says_notes_included(tmp_path):
    ranks = [{"rank": rank, "time_us": summary(20), "late_us": 880 * rank} for rank in (0, 1)]
    hosts = [{"name": f"n{rank}", "ranks": [rank]} for rank in (0, 1)]
    write_run(tmp_path / "run", [case(8, 900, ranks=ranks)], hosts=hosts)
    write_links_run(tmp_path / "links", pair_table(6, lambda a, b: 0.5 if 2 in (a, b) else 1))
    for name, suspect in (("run", "late_rank n1:1"), ("links", "host n2")):
        answers, text = answers_of(tmp_path, tmp_path / name)
        assert answers == [("bad", f"{name}: suspects: {suspect}")]
        found = diagnose(tmp_path / name).found
        assert [note for note in found["notes"] + found["not_judged"] if note not in text] == []


def test_a_run_that_could_not_be_judged_is_not_shown_as_good(tmp_path):
    [(tone, heading)], text = answers_of(tmp_path, write_run(tmp_path / "run", [case(8000, 2)]))
    assert tone == "doubtful" and heading.startswith("run: inconclusive") and "4.00 GB/s" in text


def test_two_sides_get_the_verdict_of_the_gate_or_else_their_ratios(tmp_path):
    write_launches(tmp_path / "gate" / "candidate", lambda speed: [case(8, 15 * speed)])
    write_launches(tmp_path / "gate" / "baseline", lambda speed: [case(8, 10 * speed)])
    assert answers_of(tmp_path, tmp_path / "gate")[0][0] == (
        "bad",
        "candidate against baseline: fail: 1 slower; 50.0% slower overall",
    )
    wider = write_run(tmp_path / "wider", [case(8, 8, world=4)])
    answers, text = answers_of(tmp_path, wider, tmp_path / "gate" / "baseline")
    assert answers[0] == ("bad", "baseline against wider: 1 slower; 25.1% slower overall")
    assert "without regard to ranks" in text and "by the ratio alone" in text


def test_many_nights_get_the_verdict_of_history_and_only_a_few_are_held_whole(tmp_path):
    nights = write_nights(tmp_path / "nights", 30, step(10, 1.25))
    assert answers_of(tmp_path, nights)[0][0] == (
        "bad",
        f"30 runs to {name_of(29)}: fail: 1 slower, threshold 5%",
    )
    assert [run["label"] for run in page_of(tmp_path, nights)[1]] == [name_of(n) for n in (9, 27, 28, 29)]
    history(nights, "--accept", "all")
    assert answers_of(tmp_path, nights)[0][0][0] == "good"
    (nights / name_of(30)).mkdir()
    assert "it left no report" in answers_of(tmp_path, nights)[1]
