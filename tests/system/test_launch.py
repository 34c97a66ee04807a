"""`ringside launch`, with a script in the launcher's place."""

import os
import shlex
import subprocess
import time

import pytest
from conftest import RINGSIDE, ringside
from drop_ins import await_no_process_with
from made_up import case, write_run


@pytest.fixture
def fake(tmp_path):
    """Notes its side, and copies a report to the folder after --out. Launch $FAIL_AT leaves none."""
    write_run(tmp_path / "model", [case(8, 1)])
    script = tmp_path / "fake.sh"
    script.write_text(
        'echo "$SIDE" >> order; [ "$1" = --out ] || exit 9\n'
        '[ "${2##*/}" != "$FAIL_AT" ] || { echo "no route to host"; exit 7; }\n'
        'cp model/report.json "$2"\n'
    )
    return ["sh", str(script)]


def reports(folder):
    return sorted(str(path.parent.relative_to(folder)) for path in folder.rglob("report.json"))


def test_repeats_refuses_to_overwrite_and_appends(fake, tmp_path):
    def launch(*flags):
        return ringside("launch", "--repeat", 2, "--out", "runs", *flags, "--", *fake, cwd=tmp_path)

    assert launch().returncode == 0
    again = launch()
    assert again.returncode == 2 and "--append" in again.stderr
    assert launch("--append").returncode == 0
    assert reports(tmp_path / "runs") == ["1", "2", "3", "4"]


@pytest.mark.parametrize("form", ["commands", "placeholder", "environments"])
def test_interleaves_two_sides(fake, tmp_path, form):
    out = tmp_path / "a b; $(touch made) 'c"
    command = shlex.join(fake) + (" --out {out} && true" if form == "placeholder" else "")
    sides = ["--baseline", f"SIDE=A {command}", "--candidate", f"SIDE=B {command}"]
    if form == "environments":
        sides = ["--baseline-env", "SIDE=A", "--candidate-env", "SIDE=B", "--", *fake]
    done = ringside("launch", "--repeat", 3, "--out", out, *sides, cwd=tmp_path, env={"SIDE": "outer"})
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "order").read_text().split() == list("ABBAAB")
    assert reports(out) == [f"{side}/{n}" for side in ("baseline", "candidate") for n in (1, 2, 3)]
    assert not (tmp_path / "made").exists()


def test_a_wrapper_need_not_pass_the_folder_on(tmp_path):
    script = f"{shlex.quote(str(RINGSIDE))} run --backend mpi --memory host --size 8"
    done = ringside("launch", "--repeat", 1, "--out", "runs", "--", "sh", "-c", script, cwd=tmp_path)
    assert (done.returncode, reports(tmp_path)) == (0, ["runs/1"])


def test_words_reach_the_command_unchanged(tmp_path):
    words = ["[a,b]", "", "two words", "--repeat", "--help", "--", "*"]
    ringside("launch", "--repeat", 1, "--out", tmp_path, "--", "printf", r"%s\n", *words, "{out}/x")
    assert (tmp_path / "1" / "launch.log").read_text().splitlines() == [*words, f"{tmp_path}/1/x"]


def test_a_failed_launch_is_reported_and_the_rest_are_kept(fake, tmp_path):
    done = ringside("launch", "--repeat", 3, "--out", "runs", "--", *fake, cwd=tmp_path, env={"FAIL_AT": "2"})
    assert done.returncode == 5 and "runs/2: exit 7" in done.stdout
    assert "no route to host" in done.stderr and "1 of 3 launches failed" in done.stderr
    assert reports(tmp_path / "runs") == ["1", "3"]


def test_the_report_outranks_the_exit_code(fake, tmp_path):
    write_run(tmp_path / "model", [], "wrong_data")
    assert ringside("launch", "--repeat", 1, "--out", "runs", "--", *fake, cwd=tmp_path).returncode == 3


def throttled(reason):
    return {"clocks": {"throttled": [{"rank": 0, "reasons": ["power_cap", reason]}]}}


@pytest.mark.parametrize(
    ("fields", "finding"),
    [
        ({"soak": {"passes": 20, "drifted": True}}, "drifted"),
        ({"soak": {"passes": 20, "stalls": 1}}, "stalled"),
        ({"soak": {"passes": 20}, **throttled("thermal")}, "met hardware throttling"),
        ({"soak": {"passes": 20}, **throttled("power_brake")}, "met hardware throttling"),
        ({"soak": {"passes": 20, "throttled_passes": 20}, **throttled("power_cap")}, None),
    ],
)
def test_what_a_soak_finds_fails_the_launch(fake, tmp_path, fields, finding):
    write_run(tmp_path / "model", [case(8, 1, **fields)])
    done = ringside("launch", "--repeat", 1, "--out", "runs", "--", *fake, cwd=tmp_path)
    code, ending = (1, f"1 of 1 cases {finding}") if finding else (0, "ok")
    assert (done.returncode, done.stdout) == (code, f"[1/1] runs/1: {ending}\n")


def test_a_request_to_stop_reaches_the_command(tmp_path):
    script = "trap 'touch stopped; exit' TERM; touch started; sleep 60 & wait"
    command = [RINGSIDE, "launch", "--repeat", "2", "--out", "runs", "--", "sh", "-c", script]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while not (tmp_path / "started").exists() and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
        assert process.wait(timeout=30) == 5
    assert (tmp_path / "stopped").exists() and not (tmp_path / "runs" / "2").exists()


def test_the_command_does_not_outlive_a_killed_launch(tmp_path):
    command = [RINGSIDE, "launch", "--repeat", "1", "--out", "runs", "--", "sh", "-c"]
    with subprocess.Popen(
        [*command, "touch started; exec sleep 60"], cwd=tmp_path, env={**os.environ, "MARK": str(tmp_path)}
    ) as process:
        while not (tmp_path / "started").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert (tmp_path / "started").exists()
    await_no_process_with(f"MARK={tmp_path}")


def test_a_sides_path_chooses_its_launcher(fake, tmp_path):
    sides = []
    for side in ("baseline", "candidate"):
        (tmp_path / side).mkdir()
        (tmp_path / side / "starter").write_text(f'#!/bin/sh\nSIDE={side} exec {shlex.join(fake)} "$@"\n')
        (tmp_path / side / "starter").chmod(0o755)
        sides += [f"--{side}-env", f"PATH={tmp_path / side}:{os.environ['PATH']}"]
    done = ringside("launch", "--repeat", 1, "--out", "runs", *sides, "--", "starter", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "order").read_text().split() == ["baseline", "candidate"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "one command"),
        (["--baseline", "true"], "both"),
        (["--", "true", "--out", "elsewhere"], "{out}"),
        (["--", "./no-such-launcher"], "cannot start"),
        (["--candidate-env", "NAME", "--", "true"], "NAME=VALUE"),
    ],
)
def test_bad_usage_is_named(tmp_path, arguments, cause):
    done = ringside("launch", "--repeat", 2, "--out", "runs", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr
    assert not (tmp_path / "runs" / "1").exists()


@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_the_placeholder_may_be_quoted(fake, tmp_path, quote):
    command = f"{shlex.join(fake)} --out {quote}{{out}}{quote} && touch {quote}{{out}}/trace.json{quote}"
    sides = ["--baseline", command, "--candidate", command]
    assert ringside("launch", "--repeat", 1, "--out", "a b", *sides, cwd=tmp_path).returncode == 0
    assert reports(tmp_path / "a b") == ["baseline/1", "candidate/1"]
    assert (tmp_path / "a b" / "baseline" / "1" / "trace.json").exists()


@pytest.mark.parametrize(
    ("held", "flags", "cause"),
    [
        ("1", ["--candidate-env", "SIDE=B"], "results of one command"),
        ("baseline/1", [], "a baseline or a candidate"),
        ("9999", [], "past launch 9999"),
    ],
)
def test_a_folder_that_cannot_take_the_launches_is_refused(fake, tmp_path, held, flags, cause):
    write_run(tmp_path / "runs" / held, [case(8, 1)])
    done = ringside("launch", "--repeat", 1, "--out", "runs", "--append", *flags, "--", *fake, cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr and reports(tmp_path / "runs") == [held]
