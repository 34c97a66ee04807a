"""Jobs that are cut short, resumed or soaked, and ranks that differ from the rest."""

import csv
import json
import os
import re
import shutil

import jsonschema
import pytest
from conftest import RINGSIDE, SOURCE, execute, ringside
from faults import ON_HOST, SWEEP, assert_named, messages, report_of, shim, statuses
from made_up import case, summary, write_run

SCHEMA = json.loads((SOURCE / "configs" / "schema" / "report.schema.json").read_text())


def struck(fault, out, *flags, sweep=SWEEP):
    return execute([*fault, RINGSIDE, "run", *sweep, *flags, "--out", out], ranks=2, timeout=120)


def resume(out, *flags, sweep=SWEEP, ranks=2, **options):
    return ringside("run", *sweep, *flags, "--resume", "--out", out, ranks=ranks, **options)


def assert_resumes(out):
    first_line = (out / "cases.jsonl").read_bytes().splitlines(keepends=True)[0]
    done = resume(out)
    assert done.returncode == 0, done.stderr
    assert "\nbroadcast" not in done.stdout
    report = report_of(out)
    jsonschema.validate(report, SCHEMA)
    assert (report["status"], statuses(report), report["run"]["stall"]) == ("ok", ["ok"] * 3, None)
    assert [job["cases"] for job in report["run"]["resumed_from"]] == [1]
    journal = (out / "cases.jsonl").read_bytes()
    assert journal.startswith(first_line) and first_line[:-1] in (out / "report.json").read_bytes()
    assert [json.loads(line) for line in journal.splitlines()] == report["cases"]
    assert len((out / "cases.csv").read_text().splitlines()) == 4


@pytest.fixture(scope="module")
def killed_once(tmp_path_factory):
    out = tmp_path_factory.mktemp("killed") / "run"
    assert struck(shim("all_reduce", "kill", "all"), out).returncode != 0
    with open(out / "cases.jsonl", "a") as journal:
        journal.write('{"id":"all_reduce/mpi/ho')
    return out


@pytest.fixture
def killed(killed_once, tmp_path):
    """The folder of a run whose ranks were killed in the second case, with a torn last line."""
    return shutil.copytree(killed_once, tmp_path / "run")


def test_a_stalled_case_is_named_and_a_resumed_run_does_it_again(tmp_path):
    done = struck(shim("all_reduce", "sleep", 1), tmp_path, "--timeout", 5)
    report = report_of(tmp_path)
    assert_named(done, report, 1, "warm-up")
    jsonschema.validate(report, SCHEMA)
    assert statuses(report) == ["ok", "timeout"]
    assert report["run"]["stall"]["step"] == "all_reduce/mpi/host/ranks=2/size=1024"
    assert_resumes(tmp_path)


def test_a_killed_run_reads_as_incomplete_everywhere_until_it_is_resumed(killed_once, killed, tmp_path):
    assert report_of(killed)["status"] == "incomplete"
    compared = ringside("compare", killed_once, killed)
    assert compared.returncode == 1 and "incomplete" in compared.stdout
    diagnosed = ringside("diagnose", killed)
    assert diagnosed.returncode in (1, 6) and "incomplete" in diagnosed.stdout
    assert ringside("report", killed, "--html", tmp_path / "page.html").returncode == 0
    page = (tmp_path / "page.html").read_text()
    assert "the run has not finished" in page and "broadcast/mpi/host" in page
    assert_resumes(killed)


@pytest.mark.parametrize(
    ("flags", "options", "cause"),
    [
        ([], {"ranks": 1}, "the number of ranks was 2, and is now 1"),
        (["--mode", "throughput"], {}, "gave other cases"),
        ([], {"sweep": [9 if word == 3 else word for word in SWEEP]}, "gave other cases"),
        (["smoke"], {}, "its config was different"),
        ([], {"env": {"NCCL_ALGO": "Tree"}}, "NCCL_ALGO was not set, and is now Tree"),
        (["--overwrite"], {}, "cannot go with --overwrite"),
    ],
)
def test_resuming_something_else_is_refused(killed, flags, options, cause):
    before = {file.name: file.read_bytes() for file in killed.iterdir()}
    done = resume(killed, *flags, **options)
    assert done.returncode == 2 and len(messages(done)) == 1 and cause in done.stderr, done.stderr
    assert {file.name: file.read_bytes() for file in killed.iterdir()} == before


def change_only_case(folder, **fields):
    journal = folder / "cases.jsonl"
    journal.write_text(json.dumps(json.loads(journal.read_text().splitlines()[0]) | fields) + "\n")


def test_resuming_does_not_forget_a_backend_that_was_not_there(killed):
    change_only_case(killed, status="skipped", reason="it had no fabric", cause="backend_absent")
    done = resume(killed)
    assert done.returncode == 5 and "it had no fabric (--allow-skips" in done.stderr


def test_a_weighted_job_has_a_total_only_once_it_is_whole(tmp_path):
    sweep = [*SWEEP, "--calls", 2]
    cut_short = struck(shim("all_reduce", "term", 0), tmp_path, sweep=sweep)
    assert "2 not run" in cut_short.stdout and " ms in " not in cut_short.stdout
    assert " ms in 6 calls" in resume(tmp_path, sweep=sweep).stdout


def test_a_job_that_adds_no_case_leaves_the_earlier_ones_alone(killed):
    report = report_of(killed)
    report["run"]["resumed_from"] = [{"started": "2026-01-01T00:00:00Z", "cases": 1, "hosts": []}]
    (killed / "report.json").write_text(json.dumps(report))
    change_only_case(killed, status="error", reason="it broke")
    assert resume(killed).returncode == 5
    assert statuses(report_of(killed)) == ["error", "ok", "ok"]


@pytest.mark.parametrize(("late_job", "host"), [(0, "old1"), (1, "new1")])
def test_diagnose_blames_the_host_that_measured_a_resumed_case(tmp_path, late_job, host):
    def hosts(prefix):
        return [{"name": f"{prefix}{rank}", "ranks": [rank]} for rank in range(4)]

    def ranks(late_us):
        return [{"rank": r, "time_us": summary(830), "late_us": late_us if r == 1 else r} for r in range(4)]

    cases = [case(1024 << job, 830, ranks=ranks(5000 if job == late_job else 1)) for job in (0, 1)]
    earlier = {"started": "2026-01-01T00:00:00Z", "cases": 1, "hosts": hosts("old")}
    run = write_run(tmp_path / "run", cases, hosts=hosts("new"), resumed_from=[earlier])
    assert ringside("diagnose", run, "--json", tmp_path / "found.json").returncode == 1
    assert json.loads((tmp_path / "found.json").read_text())["exclude"] == [host]


def test_resuming_does_not_forget_wrong_data(tmp_path):
    fault = shim("corrupt", "", 1, library="libfaulty_mpi.so")
    assert struck(fault, tmp_path, "--resume").returncode == 3
    assert resume(tmp_path).returncode == 3
    assert statuses(report_of(tmp_path)) == ["ok", "wrong_data", "ok"]


@pytest.mark.parametrize(
    ("how", "rank", "reason"), [("term", 0, "SIGTERM during"), ("interrupt", 1, "SIGINT to rank 1 on")]
)
def test_a_signal_ends_the_job_with_its_files(tmp_path, how, rank, reason):
    done = struck(shim("all_reduce", how, rank), tmp_path)
    report = report_of(tmp_path)
    assert (done.returncode, report["status"], statuses(report)) == (5, "incomplete", ["ok"])
    assert reason in report["reason"] and messages(done) == [f"ringside: {report['reason']}"]
    assert len((tmp_path / "cases.csv").read_text().splitlines()) == 2


def test_one_rank_without_memory_makes_all_skip_the_case(tmp_path):
    done = struck(shim("allocation", "", 1), tmp_path, sweep=[*ON_HOST, "--size", "8M,1K"])
    report = report_of(tmp_path)
    assert (done.returncode, statuses(report)) == (0, ["skipped", "ok"])
    assert report["cases"][0]["reason"].startswith("rank 1: does not fit in host memory")


@pytest.mark.parametrize("difference", [["--root", 1], ["--no-such-flag"], "version"])
def test_a_rank_with_other_arguments_or_another_version_is_named(tmp_path, difference):
    command = [RINGSIDE, "run", *SWEEP, "--out", tmp_path / "out"]
    other = [*command, *difference]
    if difference == "version":
        version = re.search(r"\d\S*", ringside("--version").stdout)[0].encode()
        other = [shutil.copy(RINGSIDE, tmp_path), *command[1:]]
        (tmp_path / RINGSIDE.name).write_bytes(RINGSIDE.read_bytes().replace(version, b"9" + version[1:]))
    done = execute([*command, ":", "-np", 1, *other], ranks=1, timeout=120)
    assert (done.returncode, len(messages(done)), (tmp_path / "out").exists()) == (2, 1, False), done.stderr
    assert "rank 1: its version and arguments are" in done.stderr


@pytest.mark.parametrize(("sizes", "kibibytes"), [("4:4K:+4", 64), ("4:128:+4", 64)], ids=["cases", "report"])
def test_a_full_disk_is_an_error_and_leaves_no_whole_report(tmp_path, sizes, kibibytes):
    if os.geteuid() != 0 or execute(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("needs a mount namespace")
    (tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o size={kibibytes}k none disk && "$@"; code=$?; cp -r disk/run .; exit $code'
    command = [RINGSIDE, "run", *ON_HOST, "--size", sizes, "--out", "disk/run"]
    done = execute(["unshare", "--mount", "sh", "-c", script, "sh", *command], cwd=tmp_path)
    assert done.returncode == 5 and "No space left on device" in messages(done)[0], done.stderr
    assert report_of(tmp_path / "run")["status"] == "incomplete"
    kept = [json.loads(line) for line in (tmp_path / "run" / "cases.jsonl").read_text().splitlines()]
    assert len(kept) == 32 if sizes == "4:128:+4" else 32 < len(kept) < 1024
    assert not list((tmp_path / "run").glob("*.partial"))


def test_a_soak_reports_stalls(tmp_path):
    done = struck(shim("aging", "", 1), tmp_path, "--soak", "3s", sweep=[*ON_HOST, "--size", "1K"])
    report = report_of(tmp_path)
    jsonschema.validate(report, SCHEMA)
    assert (done.returncode, report["status"]) == (1, "ok"), done.stderr
    assert "# 0 ok, 1 failed the soak in" in done.stdout and "1 of 1 cases stalled" in done.stderr
    (result,) = report["cases"]
    assert result["soak"]["passes"] == report["run"]["soak"]["passes"] > 1
    assert result["soak"]["stalls"] >= 1 and result["soak"]["longest_us"] >= 500_000
    assert report["run"]["wall_s"] >= 3 and "# stall after" in done.stdout
    assert json.loads((tmp_path / "cases.jsonl").read_text()) == result
    with open(tmp_path / "soak.csv", newline="") as file:
        assert any(row["stall"] == "true" for row in csv.DictReader(file))


@pytest.mark.parametrize("time", ["0", "soon", "3 weeks"])
def test_a_soak_needs_a_time(tmp_path, time):
    done = ringside("run", "--soak", time, "--out", tmp_path / "out")
    assert done.returncode == 2 and "--soak: expected a time" in done.stderr
