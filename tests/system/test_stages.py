"""Several stages in one MPI job, each into its own folder."""

import json
from collections import namedtuple

import jsonschema
import pytest
from conftest import BUILD, SOURCE, execute, ringside
from faults import messages, report_of, shim, statuses
from pair_tables import link_rows

SCHEMA = json.loads((SOURCE / "configs" / "schema" / "report.schema.json").read_text())
GRAVEST_FIRST = [2, 3, 4, 5, 1, 6, 0]
Result = namedtuple("Result", "status code status_on_disk findings")


@pytest.fixture
def sweep(tmp_path):
    def write(op, **config):
        axes = {"op": op, "backend": "mpi", "memory": "host", "size": [64, "1K"], "iterations": 3}
        path = tmp_path / f"{op}.json"
        path.write_text(json.dumps({"name": op, "sweeps": [axes], **config}))
        return path

    return write


@pytest.fixture
def too_slow(sweep):
    return sweep("broadcast", expect=[{"min_busbw_gb_s": 1e9}])


@pytest.fixture
def job(tmp_path):
    """The result gains rank 0's `results`, one for each stage that returned."""

    def run(*stages, fault=(), ranks=2, timeout_s=120):
        command = [*fault, BUILD / "bin" / "several_stages", tmp_path, timeout_s, *stages]
        done = execute(command, ranks=ranks)
        texts = [(tmp_path / f"rank-{rank}").read_text() for rank in range(ranks)]
        seen = [[line.split("|", 3) for line in text.splitlines()] for text in texts]
        assert all([row[:3] for row in rows] == [row[:3] for row in seen[0]] for rows in seen), done.stderr
        done.results = [Result(status, int(code), *rest) for status, code, *rest in seen[0]]
        return done

    return run


def assert_whole(folder, name, status="ok", cases=("ok", "ok")):
    report = report_of(folder)
    jsonschema.validate(report, SCHEMA)
    assert (report["run"]["name"], report["status"], report["run"]["stall"]) == (name, status, None)
    assert statuses(report) == list(cases) and all(case["id"].startswith(name) for case in report["cases"])
    assert len((folder / "cases.csv").read_text().splitlines()) == len(cases) + 1


def test_a_survey_links_and_two_sweeps(job, sweep, tmp_path):
    done = job("survey", "links", sweep("all_reduce"), sweep("all_gather"), ranks=3)
    survey, links, *sweeps = done.results
    assert sweeps == [Result("ok", 0, "ok", "")] * 2, done.stderr
    assert_whole(tmp_path / "3", "all_reduce")
    assert_whole(tmp_path / "4", "all_gather")

    assert [file.name for file in (tmp_path / "1").iterdir()] == ["topology.json"]
    topology = json.loads((tmp_path / "1" / "topology.json").read_text())
    assert [place["rank"] for place in topology["topology"][0]["ranks"]] == [0, 1, 2]
    assert survey == Result("ok", int(bool(topology["findings"])), "none", "; ".join(topology["findings"]))

    assert_whole(tmp_path / "2", "links", cases=())
    assert len({(row["from_rank"], row["to_rank"]) for row in link_rows(tmp_path / "2")}) == 6
    diagnosed = ringside("diagnose", tmp_path / "2", "--threshold", "60%")
    assert (links.status_on_disk, links.code) == ("ok", diagnosed.returncode)

    # A launcher may kill rank 0 of a job that fails before it has removed the last stage's lock.
    locked = [lock.parent.name for lock in tmp_path.glob("*/writer.lock")]
    assert locked == [] or (locked == ["4"] and done.returncode != 0)

    assert done.returncode == min(survey.code, links.code, key=GRAVEST_FIRST.index)
    assert done.stdout.count("# no GPU is in use") in (0, 3)  # a stage repeats no earlier one's notes


@pytest.mark.slow
def test_the_suspects_of_links_are_its_findings(job, sweep):
    fault = shim("slow", "", 0, library="libslow_links.so")
    done = job("links", sweep("all_gather"), fault=fault, ranks=4)
    assert (done.returncode, [each.code for each in done.results]) == (1, [1, 0]), done.stderr
    assert "bandwidth" in done.results[0].findings


def test_a_finding_neither_stops_nor_taints_the_next_stage(job, sweep, too_slow, tmp_path):
    done = job(too_slow, sweep("all_gather"))
    assert done.results == [
        Result("ok", 1, "ok", "2 of 2 cases missed an expectation"),
        Result("ok", 0, "ok", ""),
    ]
    assert (done.returncode, messages(done)) == (1, ["ringside: 2 of 2 cases missed an expectation"])
    assert [report_of(tmp_path / folder)["missed_expectations"] for folder in "12"] == [2, 0]


def test_wrong_data_neither_stops_nor_taints_the_next_stage(job, sweep, tmp_path):
    fault = shim("corrupt", "", 1, library="libfaulty_mpi.so")
    done = job(sweep("all_reduce"), sweep("all_gather"), fault=fault)
    assert done.results == [Result("wrong_data", 3, "wrong_data", ""), Result("ok", 0, "ok", "")]
    assert done.returncode == 3
    assert_whole(tmp_path / "1", "all_reduce", "wrong_data", ["wrong_data"] * 2)
    assert_whole(tmp_path / "2", "all_gather")


@pytest.mark.parametrize(("how", "rank"), [("sleep", 1), ("stop", 0)])
def test_a_stall_ends_its_own_stage_and_leaves_the_earlier_ones(job, sweep, too_slow, tmp_path, how, rank):
    stages = ["survey", too_slow, sweep("all_reduce"), sweep("all_gather")]
    done = job(*stages, fault=shim("all_reduce", how, rank), timeout_s=5)
    assert (done.returncode, len(done.results)) == (4, 2), done.stderr
    assert [file.name for file in (tmp_path / "1").iterdir()] == ["topology.json"]
    assert_whole(tmp_path / "2", "broadcast")
    report = report_of(tmp_path / "3")
    assert (report["status"], statuses(report)) == ("timeout", ["timeout"])
    assert [each["rank"] for each in report["run"]["stall"]["ranks"]] == [rank]
    assert not (tmp_path / "2" / "writer.lock").exists() and not (tmp_path / "4").exists()


def test_a_stall_before_a_stage_has_a_report_leaves_one(job, sweep, tmp_path):
    assert job(sweep("all_gather"), "hang", timeout_s=5).returncode == 4
    assert_whole(tmp_path / "1", "all_gather")
    report = report_of(tmp_path / "2")
    assert (report["status"], report["run"]["name"], report["cases"]) == ("timeout", "stages", [])
    assert [each["rank"] for each in report["run"]["stall"]["ranks"]] == [1]


def test_a_signal_after_a_finding_still_ends_the_report_in_hand(job, sweep, too_slow, tmp_path):
    assert job(too_slow, sweep("all_reduce"), fault=shim("all_reduce", "term", 0)).returncode == 5
    assert_whole(tmp_path / "1", "broadcast")
    assert "stopped by SIGTERM" in report_of(tmp_path / "2")["reason"]


def test_after_a_timeout_later_stages_say_that_they_did_not_run(job, sweep, tmp_path):
    done = job(sweep("all_gather"), "give_up", sweep("broadcast"))
    assert [(each.status, each.code) for each in done.results] == [
        ("ok", 0),
        ("timeout", 4),
        ("incomplete", 5),
    ]
    assert done.returncode == 4 and not (tmp_path / "3").exists()
    assert_whole(tmp_path / "1", "all_gather")


def test_bad_input_to_a_later_stage_is_said_once_and_spoils_nothing(job, sweep, tmp_path):
    (tmp_path / "2").mkdir()
    (tmp_path / "2" / "report.json").write_text("another job's")
    done = job(sweep("all_gather"), sweep("broadcast"), "survey")
    assert done.returncode == 2 and len(messages(done)) == 1 and "already holds results" in done.stderr
    assert_whole(tmp_path / "1", "all_gather")
    assert {file.name: file.read_text() for file in (tmp_path / "2").iterdir()} == {
        "report.json": "another job's"
    }
    assert not (tmp_path / "3").exists()
