"""`ringside history` on made-up nights. proof/history_rates.cpp measures how often its search is right."""

import json
import os
import random
import shutil
import xml.etree.ElementTree as ET

import pytest
from conftest import execute, ringside
from made_up import AWKWARD, case, unmeasured, write_launches, write_run
from nights import SIZES, history, id_of, name_of, step, write_nights


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "nights"


def test_a_step_is_dated_and_what_changed_that_night_is_named(folder):
    def edit(night, run):
        hosts = [f"n{i}" for i in range(40) if i != 7] + ["spare" if night >= 12 else "n7"]
        run["hosts"] = [{"name": name} for name in hosts]
        run["versions"] = {"nccl": "2.28" if night >= 12 else "2.27", "mpi": "4" if night >= 3 else "3"}
        run["environment"] = {"NCCL_ALGO": "Ring"} if night >= 12 else {}
        run["cases"][0]["resolved"] = {"algorithm": "ring" if night >= 12 else "tree"}

    done = history(write_nights(folder, 30, step(12, 1.25), edit=edit))
    assert (done.returncode, done.changes) == (1, [("step", name_of(12), "stands")])
    [change] = done.found["changes"]
    assert (change["id"], change["detail"]) == (id_of(1024), "algorithm: tree -> ring")
    assert change["ratio"] == pytest.approx(1.25, rel=0.01)
    assert [tuple(each.values()) for each in change["differences"]] == [
        ("environment.NCCL_ALGO", "", "Ring"),
        ("hosts", "n7", "spare"),
        ("versions.nccl", "2.27", "2.28"),
    ]
    assert "versions.nccl: 2.27 -> 2.28" in done.stdout
    assert done.stdout.endswith("fail: 1 slower, threshold 5%\n")
    assert history(folder, "--threshold", "30%").returncode == 0


@pytest.mark.parametrize(
    "slowdown",
    [lambda night: 1 + 0.26 * night / 59, lambda night: 1.03 ** (night // 7)],
    ids=["smooth", "steps below the threshold"],
)
def test_a_drift_is_found_though_no_night_differs_from_the_last(folder, slowdown):
    done = history(write_nights(folder, 60, lambda night, size: slowdown(night), noise=0.002))
    assert done.returncode == 1 and [kind for kind, _, _ in done.changes] == ["drift"] * len(SIZES)
    assert [each["ratio"] for each in done.found["changes"]] == pytest.approx([1.26] * 3, rel=0.03)


def test_bad_nights_raise_no_alarm_and_the_latest_is_unconfirmed(folder):
    done = history(write_nights(folder, 30, lambda night, size: 2 if night in (4, 15, 16, 29) else 1))
    assert (done.returncode, done.changes) == (0, [])
    assert {each["first_run"] for each in done.found["unconfirmed"]} == {name_of(29)}
    assert name_of(15) in done.found["notes"][0] and "pass: 3 unconfirmed" in done.stdout


@pytest.mark.parametrize(("nights", "code"), [(1, 0), (3, 0), (4, 1)])
def test_a_slowdown_stands_from_its_fourth_night(folder, nights, code):
    for ratio in (1.08, 1.5):
        assert history(write_nights(folder, 20, step(20 - nights, ratio))).returncode == code


def test_mild_bad_nights_of_many_cases_make_a_step_in_none(folder):
    draw = random.Random(1)
    for night in range(60):
        times = [(1.12 if night > 57 else 1) * draw.lognormvariate(0, 0.03) for _ in range(200)]
        write_run(folder / name_of(night), [case(size, time_us) for size, time_us in enumerate(times)])
    done = history(folder)
    assert (done.returncode, done.changes) == (0, []) and name_of(58) in done.found["notes"][0]


def test_a_case_that_is_slow_every_third_night_is_not_called_steady(folder):
    done = history(
        write_nights(
            folder, 40, lambda night, size: 2 if night > 25 and night % 3 == 0 and size == 1024 else 1
        )
    )
    assert "jump about too much" in done.found["not_judged"][0]


@pytest.mark.parametrize("slow", [[1.5, 2.9, 2, 3.6, 1.7, 2.4, 4, 1.6], [1.15**n for n in range(1, 9)]])
def test_nights_that_are_all_slow_stand_however_much_they_differ(folder, slow):
    write_nights(folder, 28, lambda night, size: slow[night - 20] if night >= 20 else 1)
    assert history(folder).returncode == 1
    assert history(folder, "--accept", "all").returncode == 0


def test_a_case_that_is_slow_on_half_of_its_nights_is_never_a_pass(folder):
    slow = [2, 1, 3, 1, 1.5, 1, 4, 1, 2.5, 1, 1.8, 1]
    assert (
        history(
            write_nights(folder, 32, lambda night, size: slow[night - 20] if night >= 20 else 1)
        ).returncode
        != 0
    )


def test_a_slowdown_is_over_though_the_way_back_is_below_the_threshold(folder):
    done = history(write_nights(folder, 30, lambda night, size: [1, 1.06, 1.015][night // 10], noise=0.001))
    assert done.returncode == 0 and set(done.changes) == {("step", name_of(10), "over")}


def test_a_slowdown_that_is_partly_undone_gives_what_is_left(folder, tmp_path):
    write_nights(folder, 30, lambda night, size: [1, 2, 1.1][night // 10], noise=0)
    done = history(folder, "--prometheus", tmp_path / "metrics")
    assert done.found["changes"][0]["detail"] == "partly undone: it now takes 11.0 us"
    assert f'slowdown_ratio{{id="{id_of(1024)}"}} 1.1\n' in (tmp_path / "metrics").read_text()


def test_one_long_absence_does_not_excuse_the_next(folder):
    write_nights(
        folder, 30, lambda night, size: None if size == 1024 and (5 < night < 15 or night > 26) else 1
    )
    assert history(folder).lost == [("vanished", name_of(27), "stands")]


@pytest.mark.parametrize(
    "name", [lambda n: f"{n % 7}-{n // 7}", lambda n: f"{name_of(n)}-{n * 0xABCDEF1 + 0xFACE000:x}"]
)
def test_a_latest_night_that_died_is_seen_whatever_the_names(folder, name):
    write_nights(folder, 10)
    for night in range(10):
        os.utime((folder / name_of(night)).rename(folder / name(night)), (night, night))
    (folder / name(10)).mkdir()
    assert history(folder).returncode == 6


def test_times_that_never_vary_are_judged_too(folder):
    assert history(write_nights(folder, 12, step(6, 1.06), noise=0)).changes == [
        ("step", name_of(6), "stands")
    ]


@pytest.mark.parametrize(("later", "state", "code"), [(1, "over", 0), (1.15, "stands", 1)])
def test_a_slowdown_is_over_only_when_it_is_undone(folder, later, state, code):
    done = history(write_nights(folder, 30, lambda n, size: 1 if size > 1024 else [1, 1.4, later][n // 10]))
    assert done.returncode == code
    assert done.changes == [("step", name_of(10), state), ("step", name_of(20), "faster")]


def test_losing_a_gain_is_a_slowdown(folder):
    assert history(write_nights(folder, 30, lambda night, size: [1, 0.7, 1][night // 10])).returncode == 1


@pytest.mark.parametrize("which", ["all", name_of(10), id_of(1024)])
def test_an_accepted_step_is_the_new_normal_until_the_next(folder, which):
    def slowdown(night, size):
        return step(10, 1.3)(night, size) * step(22, 1.2)(night, size)

    assert history(write_nights(folder, 20, slowdown), "--accept", which).returncode == 0
    assert history(folder).changes == [("step", name_of(10), "accepted")]
    done = history(write_nights(folder, 30, slowdown))
    assert done.changes == [("step", name_of(22), "stands"), ("step", name_of(10), "accepted")]


def test_accepting_one_change_leaves_the_others(folder):
    write_nights(folder, 20, step(10, 1.3, sizes=(1024, 4096)))
    assert history(folder, "--accept", id_of(1024)).returncode == 1
    stored = (folder / "accepted.json").read_text()
    done = ringside("history", folder, "--accept", id_of(4096), "--accept", "yesterday")
    assert done.returncode == 2 and "yesterday" in done.stderr
    assert (folder / "accepted.json").read_text() == stored
    assert history(folder, "--accept", id_of(4096)).returncode == 0


def test_accepting_does_not_cover_what_had_only_just_begun_or_what_comes_back(folder):
    def slowdown(night, size):
        return 1 if night < 10 or 30 <= night < 40 else 1.6 if 18 <= night < 30 else 1.3

    assert history(write_nights(folder, 20, slowdown), "--accept", "all").returncode == 0
    assert history(write_nights(folder, 26, slowdown)).changes[0] == ("step", name_of(18), "stands")
    assert history(write_nights(folder, 50, slowdown)).changes[0] == ("step", name_of(40), "stands")


def test_an_accepted_drift_stands_again_when_it_goes_on(folder):
    def slowdown(night, size):
        return 1.005**night

    assert history(write_nights(folder, 40, slowdown), "--accept", "all").returncode == 0
    assert history(write_nights(folder, 43, slowdown)).returncode == 0
    assert history(write_nights(folder, 60, slowdown)).returncode == 1


def test_cases_that_vanish_are_skipped_or_begin_to_fail_are_reported(folder):
    def edit(night, run):
        if night >= 17:
            run["cases"][0] = unmeasured(1024, "wrong_data", "3 elements differ")
            run["status"], run["planned_cases"] = "wrong_data", 2
        if night >= 19:
            run["cases"][1] = unmeasured(4096, "skipped", "no NCCL")

    write_nights(folder, 20, lambda night, size: None if size == 16384 and night >= 15 else 1, edit=edit)
    done = history(folder)
    assert done.returncode == 1
    assert [(each["kind"], each["first_run"], each["detail"]) for each in done.found["lost"]] == [
        ("failing", name_of(17), "wrong_data: 3 elements differ"),
        ("vanished", name_of(19), "skipped: no NCCL"),
        ("vanished", name_of(15), "the runs no longer have it"),
    ]
    done = history(folder, "--accept", "all")
    assert done.returncode == 1 and [state for _, _, state in done.lost] == ["stands", "accepted", "accepted"]


def test_a_missed_expectation_is_a_failure_and_one_that_was_mended_is_not(folder):
    def edit(night, run):
        run["cases"][0]["missed"] = ["too slow"] if night in (3, 4, 11) else []

    assert history(write_nights(folder, 11, edit=edit)).returncode == 0
    assert history(write_nights(folder, 12, edit=edit)).lost == [("failing", name_of(11), "stands")]


@pytest.mark.parametrize(("nights", "lost"), [(28, 0), (29, 1)])
def test_a_weekly_case_is_missed_only_when_it_is_overdue(folder, nights, lost):
    write_nights(folder, nights, lambda night, size: 1 if size > 1024 or night in (0, 7, 14, 21) else None)
    done = history(folder)
    assert len(done.lost) == lost and (lost or id_of(1024) in done.found["not_judged"][0])


def test_a_job_total_has_its_own_step_and_new_weights_make_none(folder):
    def edit(night, run):
        for each in run["cases"]:
            each["params"]["calls"] = 10 if night < 8 else 30
        if night >= 16:
            run["cases"].append(case(7, 500) | {"params": {"calls": 5}})

    done = history(write_nights(folder, 20, step(12, 1.6), edit=edit))
    [job] = [each for each in done.found["changes"] if each["id"].startswith("job/")]
    assert job["first_run"] == name_of(12)
    assert (job["before_us"], job["after_us"]) == pytest.approx((900, 1080), rel=0.01)
    assert "leaves out" in done.found["not_judged"][0]


def cut_short(last):
    write_run(last, [case(1024, 10)], "incomplete", planned_cases=3, started=f"{last.name}T02:00:00Z")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda last: (last / "report.json").unlink(), "it left no report"),
        (lambda last: (last / "report.json").write_text('{"schema": 1, "sta'), "not valid UTF-8 JSON"),
        (lambda last: shutil.copy(last.with_name(name_of(3)) / "report.json", last), "a copy of"),
        (cut_short, "is not whole"),
    ],
)
def test_a_spoilt_night_is_noted_and_as_the_latest_is_never_a_pass(folder, spoil, words):
    spoil(write_nights(folder, 12) / name_of(11))
    done = history(folder)
    assert (done.returncode, done.lost) == (6, []) and words in done.stdout
    write_run(folder / name_of(12), [case(size, 10) for size in SIZES], started=f"{name_of(12)}T02:00:00Z")
    done = history(folder)
    assert done.returncode == 0 and name_of(11) in done.found["notes"][-1]


def test_too_few_nights_are_inconclusive(folder):
    assert [history(write_nights(folder, nights)).returncode for nights in (1, 7, 8)] == [6, 6, 0]


def test_nights_may_be_numbered_folders_of_launches_among_other_things(folder):
    for night in range(1, 13):
        write_launches(
            folder / str(night), lambda speed, n=night: [case(8, speed * (20 if n > 8 else 10))], 3
        )
    (folder / "logs").mkdir()
    (folder / "latest").symlink_to("12")
    (folder / "notes.txt").write_text("")
    done = history(folder)
    assert done.changes == [("step", "9", "stands")] and len(done.found["runs"]) == 12
    assert done.found["notes"] == ["these folders hold no run: logs"]


def test_nights_go_by_their_start_and_else_by_their_name(folder, tmp_path):
    for night, name in enumerate("zyxwvutsrq"):
        write_run(folder / name, [case(8, 20 if night > 5 else 10)])
        write_run(tmp_path / "logs" / f"n{night + 5}", [case(8, 20 if night > 5 else 10)], started="")
    assert history(folder).changes == [("step", "t", "stands")]
    assert history(tmp_path / "logs").changes == [("step", "n11", "stands")]


@pytest.fixture
def outputs(folder, tmp_path):
    def edit(night, run):
        run["cases"][0]["id"] += f"/x={AWKWARD}\\"
        run["versions"] = {"nccl": AWKWARD if night >= 8 else "2"}

    write_nights(folder, 14, step(8, 1.5), edit=edit)
    files = {name: tmp_path / name for name in ("junit", "markdown", "prometheus", "html")}
    done = history(folder, *(f"--{name}={path}" for name, path in files.items()))
    return {name: path.read_text() for name, path in files.items()} | {"table": done.stdout}


def test_every_form_has_the_finding_and_text_stays_text(outputs):
    suite = ET.fromstring(outputs["junit"])[0]
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert name_of(8) in suite.find("testcase/failure").get("message")
    assert f"| stands | step | {name_of(8)} | +" in outputs["markdown"]
    assert "<img" not in outputs["markdown"] + outputs["html"] and "\x1b" not in "".join(outputs.values())
    gauges = dict(line.rsplit(" ", 1) for line in outputs["prometheus"].splitlines() if line[0] != "#")
    assert gauges['ringside_history_standing_changes{kind="step"}'] == "1"
    assert gauges["ringside_history_latest_run_timestamp_seconds"] == "1768356000"
    ratios = [float(value) for name, value in gauges.items() if "slowdown_ratio" in name]
    assert ratios == pytest.approx([1.5, 1, 1], rel=0.02)


@pytest.mark.skipif(not shutil.which("promtool") and not os.environ.get("CI"), reason="needs promtool")
def test_promtool_accepts_the_metrics(outputs, tmp_path):
    done = execute(["sh", "-c", "promtool check metrics < prometheus"], cwd=tmp_path)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_bad_input_is_refused_and_leaves_no_earlier_verdict(folder, tmp_path):
    write_nights(folder, 9)
    (tmp_path / "empty").mkdir()
    out = tmp_path / "out.json"
    for arguments, words in [
        ([tmp_path / "absent"], "cannot list"),
        ([tmp_path / "empty"], "no subfolder"),
        ([folder / name_of(1)], "is one run"),
        ([folder, "--threshold", "5"], "write 5%"),
    ]:
        out.write_text("{}")
        done = ringside("history", *arguments, "--json", out)
        assert done.returncode == 2 and words in done.stderr and not out.exists()
    for name in ("accepted.json", f"{name_of(1)}/report.json"):
        assert ringside("history", folder, "--json", folder / name).returncode == 2
    assert history(folder).returncode == 0
    (folder / "accepted.json").write_text(json.dumps({"schema": 1, "accepted": [{"id": "a"}]}))
    done = ringside("history", folder)
    assert done.returncode == 2 and "accepted.json" in done.stderr and "'run' is missing" in done.stderr
