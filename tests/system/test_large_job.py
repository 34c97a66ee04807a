"""A job of over 256 ranks keeps the figures of its ranks and groups in files of their own."""

import csv
import json
import shutil

import jsonschema
import pytest
from conftest import BUILD, RINGSIDE, execute, ringside
from pair_tables import diagnose
from test_formats import SCHEMA, report_of
from test_report import page_of

RANKS = 264
LATE_RANK, SLOW_HOST = 101, 7
SUSPECTS = [("late_rank", "node0012:101"), ("host", "node0007")]


def large_job(folder, ranks=RANKS, cases=10, seed=1, faults=(LATE_RANK, SLOW_HOST)):
    done = execute([BUILD / "bin" / "large_job", folder, ranks, cases, seed, *faults])
    assert done.returncode == 0, done.stderr
    return folder


def rows_of(folder, file):
    with (folder / file["path"]).open() as text:
        return list(csv.DictReader(text))


def test_a_job_at_the_limit_keeps_everything_in_its_report(tmp_path):
    report = report_of(large_job(tmp_path, ranks=256))
    assert report["schema"] == 1 and not (tmp_path / "ranks").exists()
    assert all(len(case["ranks"]) == 256 and "ranks_file" not in case for case in report["cases"])


def test_the_page_draws_every_rank_of_a_job_at_the_limit(tmp_path):
    [run] = page_of(tmp_path, large_job(tmp_path / "run", ranks=256, cases=120))[1]
    assert not run["ranks_left_out"] and {len(case["ranks"]) for case in run["report"]["cases"]} == {256}


def test_every_rank_phase_and_group_is_kept(tmp_path):
    report = report_of(large_job(tmp_path))
    jsonschema.validate(report, SCHEMA)
    assert report["schema"] == 2 and all(case["ranks"] == [] for case in report["cases"])
    experts, grouped = report["cases"][3:5]
    rows = rows_of(tmp_path, experts["ranks_file"])
    assert [(row["phase"], int(row["rank"])) for row in rows] == [
        (phase, rank) for phase in ("", "dispatch", "combine") for rank in range(RANKS)
    ]
    assert float(rows[LATE_RANK]["late_us"]) == 2000
    assert float(rows[0]["time_us_max"]) == pytest.approx(1.2 * float(rows[0]["time_us_p50"]))
    groups = rows_of(tmp_path, grouped["groups_file"])
    assert len(groups) == grouped["groups_file"]["rows"] == RANKS // 8
    assert groups[1]["ranks"] == "8 9 10 11 12 13 14 15"


def test_diagnose_reads_a_run_its_launches_and_its_journal(tmp_path):
    for seed in (1, 2, 3):
        large_job(tmp_path / "set" / str(seed), seed=seed)
    first = tmp_path / "set" / "1"
    (tmp_path / "link.json").symlink_to(first / "report.json")
    for given in (tmp_path / "set", first, first / "report.json", tmp_path / "link.json"):
        assert diagnose(given).named == SUSPECTS
    (first / "report.json").write_text(json.dumps(report_of(first) | {"status": "incomplete", "cases": []}))
    assert diagnose(first).named == SUSPECTS
    assert diagnose(large_job(tmp_path / "sound", faults=())).found["verdict"] == "healthy"


def test_lists_inside_a_report_or_journal_of_the_first_release_are_read(tmp_path):
    report = report_of(large_job(tmp_path / "new", faults=(LATE_RANK, -1)))
    for case in report["cases"]:
        case.pop("groups_file", None)
        case["ranks"] = [
            {
                "rank": int(row["rank"]),
                "time_us": {"p50": float(row["time_us_p50"])},
                "late_us": float(row["late_us"]),
            }
            for row in rows_of(tmp_path / "new", case.pop("ranks_file"))
            if not row["phase"]
        ]
    shutil.rmtree(tmp_path / "new")
    (tmp_path / "report.json").write_text(json.dumps(report | {"schema": 1}))
    assert diagnose(tmp_path).named == SUSPECTS[:1]
    (tmp_path / "report.json").write_text(
        json.dumps(report | {"schema": 1, "status": "incomplete", "cases": []})
    )
    (tmp_path / "cases.jsonl").write_text(
        "".join(json.dumps(case) + "\n" for case in report["cases"]) + '{"id": "to'
    )
    assert (
        "late_rank node0012:101" in (said := ringside("diagnose", tmp_path).stdout)
        and "10 of the 10 cases" in said
    )


def test_a_report_alone_can_be_compared_and_is_not_called_healthy(tmp_path):
    shutil.copy(large_job(tmp_path / "a") / "report.json", tmp_path / "b.json")
    other = large_job(tmp_path / "b", seed=2, faults=())
    assert ringside("compare", "--side-by-side", tmp_path / "b.json", other).returncode == 0
    beside_other = shutil.copy(tmp_path / "b.json", other / "moved.json")
    for report in (tmp_path / "b.json", beside_other):
        for command in (["diagnose"], ["report", "--html", tmp_path / "page.html"]):
            done = ringside(*command, report)
            assert done.returncode == 2 and "copy the run's whole folder" in done.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[: text.index(f"\n,{LATE_RANK},")], "has 101 rows, where its report says 264"),
        (lambda text: "", "has 0 rows"),
        (lambda text: text.replace(",2000,", ",2,"), "has been changed since the run wrote it"),
        (lambda text: text.replace(",2000,", ",soon,"), ".csv:103: 'soon' is not a number"),
        (lambda text: text.replace("\n,5,", "\nnap,5,"), "no phase 'nap'"),
        (lambda text: text.replace("rank,late_us", "late_us,rank"), "expected the headings"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, cause):
    file = tmp_path / report_of(large_job(tmp_path))["cases"][0]["ranks_file"]["path"]
    file.write_text(change(file.read_text()))
    done = ringside("diagnose", tmp_path)
    assert done.returncode == 2 and cause in done.stderr


def test_resume_refuses_a_run_that_has_lost_a_list(tmp_path):
    (tmp_path / report_of(large_job(tmp_path))["cases"][0]["ranks_file"]["path"]).unlink()
    done = ringside(
        "run", "--backend", "mpi", "--memory", "host", "--size", 8, "--resume", "--out", tmp_path, ranks=2
    )
    assert done.returncode == 2 and "copy the run's whole folder" in done.stderr


def test_files_that_windows_saved_read_the_same(tmp_path):
    for file in (large_job(tmp_path / "run") / "ranks").iterdir():
        file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert diagnose(tmp_path / "run").named == SUSPECTS


def test_a_report_cannot_name_a_file_elsewhere(tmp_path):
    report = report_of(large_job(tmp_path / "run"))
    file = report["cases"][0]["ranks_file"]
    file["path"] = "../run/" + file["path"]
    (tmp_path / "run" / "report.json").write_text(json.dumps(report))
    done = ringside("diagnose", tmp_path / "run")
    assert done.returncode == 2 and "not one of a run's files" in done.stderr


def test_overwriting_removes_its_own_files_alone(tmp_path):
    (large_job(tmp_path) / "ranks" / "mine.csv").write_text("mine")
    large_job(tmp_path, ranks=8)
    assert [file.name for file in (tmp_path / "ranks").iterdir()] == ["mine.csv"]


def test_no_output_replaces_a_list(tmp_path):
    file = tmp_path / report_of(large_job(tmp_path))["cases"][0]["ranks_file"]["path"]
    before = file.read_text()
    for command in (["diagnose", "--json"], ["report", "--html"], ["compare", "absent", "--json"]):
        done = ringside(*command, file, tmp_path)
        assert done.returncode == 2 and "would overwrite a run's results" in done.stderr
    assert file.read_text() == before


def test_a_file_in_place_of_the_folder_is_refused_before_anything_is_lost(tmp_path):
    before = report_of(large_job(tmp_path, ranks=8))
    (tmp_path / "ranks").write_text("rank 0=a slot=0")
    done = execute([BUILD / "bin" / "large_job", tmp_path, RANKS, 1, 1])
    assert "needs a folder of that name" in done.stderr and report_of(tmp_path) == before


def test_a_sweep_of_environments_takes_over_each_jobs_lists(tmp_path):
    config = tmp_path / "config.json"
    sweep = {"backend": "mpi", "memory": "host", "size": 8, "iterations": 1, "env": [{"A": "1"}, {"A": "2"}]}
    config.write_text(json.dumps({"sweeps": [sweep]}))
    # Each small job that measures is then replaced by a large one.
    script = '"$0" run "$1" --out "$3" && if [ -e "$3/cases.csv" ]; then "$2" "$3" 264 5 "$A"; fi'
    command = ["sh", "-c", script, RINGSIDE, config, BUILD / "bin" / "large_job", "{out}"]
    done = ringside("launch", "--repeat", 1, "--out", tmp_path / "out", "--", *command)
    assert done.returncode == 0, done.stderr
    launch = tmp_path / "out" / "1"
    files = [case["ranks_file"] for case in report_of(launch)["cases"]]
    assert [len(rows_of(launch, file)) for file in files] == 2 * [RANKS, RANKS, RANKS, 3 * RANKS, RANKS]


def test_the_page_has_every_rank_while_they_fit_and_always_the_late_one(tmp_path):
    [few] = page_of(tmp_path, large_job(tmp_path / "few"))[1]
    assert not few["ranks_left_out"] and len(few["report"]["cases"][0]["ranks"]) == RANKS
    [many] = page_of(tmp_path, large_job(tmp_path / "many", ranks=1024, cases=40))[1]
    assert many["ranks_left_out"]
    for drawn, stored in zip(many["report"]["cases"], report_of(tmp_path / "many")["cases"], strict=True):
        rows = [row for row in rows_of(tmp_path / "many", stored["ranks_file"]) if not row["phase"]]
        times = [float(row["time_us_p50"]) for row in rows]
        assert len(drawn["ranks"]) < 1024 and LATE_RANK in [rank["rank"] for rank in drawn["ranks"]]
        assert {min(times), max(times)} <= {rank["time_us"]["p50"] for rank in drawn["ranks"]}
