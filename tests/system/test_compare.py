"""`ringside compare` on made-up launches."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from conftest import SOURCE, ringside
from made_up import AWKWARD, case, kernel, summary, unmeasured, write_launches, write_run

SIZES = [1024 << step for step in range(6)]


def sweep(scales=None, **fields):
    return lambda speed: [case(size, 10 * speed * (scales or {}).get(size, 1), **fields) for size in SIZES]


@pytest.fixture
def baseline(tmp_path):
    return write_launches(tmp_path / "baseline", sweep())


@pytest.fixture
def compare(tmp_path):
    """The result gains `json`, `junit` and `markdown`, and `verdicts` in the order listed."""

    def call(*arguments):
        files = {name: tmp_path / f"result.{name}" for name in ("json", "junit", "markdown")}
        done = ringside("compare", *arguments, *(f"--{name}={file}" for name, file in files.items()))
        if done.returncode != 2:
            done.json = json.loads(files["json"].read_text())
            done.junit = ElementTree.parse(files["junit"]).find("testsuite")
            done.markdown = files["markdown"].read_text()
            done.verdicts = [each["verdict"] for each in done.json["cases"]]
            assert done.json["exit_code"] == done.returncode
            assert int(done.junit.get("failures")) == len(done.junit.findall("*/failure"))
            assert (done.junit.get("failures") == "0") == (done.returncode == 0)
        return done

    return call


def test_changes_within_the_threshold_and_gains_pass(baseline, compare, tmp_path):
    done = compare(baseline, write_launches(tmp_path / "new", sweep({1024: 1.03, 2048: 0.8})))
    assert (done.returncode, done.json["verdict"], done.verdicts) == (0, "pass", ["faster"] + ["same"] * 5)


def test_one_slow_size_fails(baseline, compare, tmp_path):
    candidate = write_launches(tmp_path / "new", sweep({4096: 1.1}))
    done = compare(baseline, candidate)
    assert (done.returncode, done.verdicts) == (1, ["slower"] + ["same"] * 5)
    slow = done.json["cases"][0]
    assert slow["id"].endswith("size=4096") and slow["ratio"] == pytest.approx(1.1)
    assert 1.08 < slow["interval"][0] < 1.1 < slow["interval"][1] < 1.12
    assert slow["id"] in done.stdout and slow["id"] in done.markdown
    assert compare(baseline, candidate, "--threshold", "15%").returncode == 0


def test_one_stray_launch_does_not_fail(baseline, compare, tmp_path):
    candidate = write_launches(tmp_path / "new", sweep())
    write_run(candidate / "4", sweep()(5))
    assert compare(baseline, candidate).returncode == 0


def test_launches_that_vary_widely_are_inconclusive(compare, tmp_path):
    done = compare(*(write_launches(tmp_path / side, lambda speed: [case(8, speed**40)]) for side in "ab"))
    assert (done.returncode, done.verdicts) == (6, ["inconclusive"])


def test_names_the_phase_and_kernel_that_grew(compare, tmp_path):
    def side(name, reduce_us, algorithm):
        parts = {
            "resolved": {"algorithm": algorithm},
            "phases": {
                "dispatch": {"time_us": summary(50)},
                "combine": {"time_us": summary(20 + 4 * reduce_us)},
            },
            "kernels": [
                kernel("send", "dispatch", 50),
                kernel("gather", "combine", 15 + 2 * reduce_us),
                kernel("reduce", "combine", reduce_us, launches_per_call=4),
            ],
        }
        return write_launches(tmp_path / name, lambda speed: [case(8, (70 + 4 * reduce_us) * speed, **parts)])

    done = compare(side("old", 2, "push"), side("new", 6, "pull"))
    slow = done.json["cases"][0]
    assert slow["phase"] == {"name": "combine", "baseline_us": 28, "candidate_us": 44}
    assert slow["kernel"] == {"name": "reduce", "baseline_us": 8, "candidate_us": 24}
    assert "kernel reduce grew" in done.stdout and "algorithm: push -> pull" in done.stdout


@pytest.mark.parametrize(
    ("last", "status", "verdict", "code"),
    [
        ([], "ok", "missing", 1),
        ([unmeasured(SIZES[-1], "skipped", "no NCCL")], "ok", "newly_skipped", 1),
        ([unmeasured(SIZES[-1], "wrong_data", "3 elements")], "wrong_data", "wrong_data", 3),
        ([unmeasured(SIZES[-1], "timeout", "stuck")], "timeout", "timeout", 4),
        ([unmeasured(SIZES[-1], "error", "no memory")], "error", "error", 5),
    ],
)
@pytest.mark.parametrize("launches", [[3], range(1, 11)])
def test_a_case_that_is_lost_fails(baseline, compare, tmp_path, last, status, verdict, code, launches):
    candidate = write_launches(tmp_path / "new", sweep())
    for number in launches:
        write_run(candidate / str(number), sweep()(1)[:-1] + last, status)
    done = compare(baseline, candidate)
    assert (done.returncode, done.verdicts[0]) == (code, verdict)


def test_new_cases_and_old_skips_pass_but_skips_alone_do_not(compare, tmp_path):
    skip = unmeasured(8, "skipped", "no GPU")
    old = write_launches(tmp_path / "old", lambda speed: [skip, case(16, speed)])
    new = write_launches(tmp_path / "new", lambda speed: [skip, case(16, speed), case(32, speed)])
    done = compare(old, new)
    assert (done.returncode, done.verdicts) == (0, ["same", "new", "skipped"])
    skips = [write_launches(tmp_path / side, lambda _: [skip]) for side in "ab"]
    assert compare(*skips).returncode == 6


@pytest.mark.parametrize("how", ["incomplete", "short", "no report"])
def test_a_launch_that_is_cut_short_fails_on_either_side(baseline, compare, tmp_path, how):
    other = write_launches(tmp_path / "new", sweep())
    if how == "no report":
        (other / "11").mkdir()
    else:
        write_run(other / "11", sweep()(1), "ok" if how == "short" else how, planned_cases=7)
    for done in compare(baseline, other), compare(other, baseline):
        assert done.returncode == 1
        assert [problem["subject"] for problem in done.json["problems"]] == [str(other / "11")]


def test_too_few_launches_says_how_many_and_that_many_suffice(compare, tmp_path):
    def gate(count):
        old = write_launches(tmp_path / f"old{count}", sweep(), count)
        return compare(old, write_launches(tmp_path / f"new{count}", sweep({1024: 2}), count))

    done = gate(4)
    assert (done.returncode, done.json["launches_needed"]) == (6, 5)
    assert "needs 5 launches a side" in done.stdout and "2.000" in done.stdout
    assert gate(5).returncode == 1


def test_single_runs_take_a_plain_threshold_when_asked(baseline, compare, tmp_path):
    old, new = baseline / "1" / "report.json", write_run(tmp_path / "new", sweep({1024: 1.2})(1))
    assert compare(old, new).returncode == 6
    assert compare(old, new, "--allow-single-runs").verdicts == ["slower"] + ["same"] * 5
    assert compare(old, new, "--allow-single-runs", "--threshold", "0.25").returncode == 0


def test_lists_what_differs(compare, tmp_path):
    def side(name, gpu, nccl, **environment):
        versions = {"nccl": nccl, "mpi": "4.1"}
        return write_launches(
            tmp_path / name, sweep(), gpus=[{"name": gpu}], versions=versions, environment=environment
        )

    done = compare(side("old", "A100", "2.27"), side("new", "H100", "2.28", NCCL_ALGO="Ring"))
    assert [tuple(each.values()) for each in done.json["differences"]] == [
        ("environment.NCCL_ALGO", "", "Ring"),
        ("gpu.name", "A100", "H100"),
        ("versions.nccl", "2.27", "2.28"),
    ]


@pytest.mark.parametrize(
    ("fields", "run", "cause"),
    [
        ({"timer": "events"}, {}, "events timer"),
        ({"timer": "events", "suffix": "/timer=events"}, {}, "differ in their timer"),
        ({"resolved": {"source": "nccl-tests"}}, {}, "nccl-tests"),
        ({}, {"shared_gpu": True}, "shared a GPU"),
    ],
)
def test_refuses_to_gate_unlike_runs(baseline, compare, tmp_path, fields, run, cause):
    other = write_launches(tmp_path / "new", sweep({1024: 2}, **fields), **run)
    done = compare(baseline, other)
    assert done.returncode == 2 and cause in done.stderr
    done = compare(baseline, other, "--side-by-side")
    assert (done.returncode, done.verdicts) == (0, ["slower"] + ["same"] * 5)


def test_side_by_side_leaves_axes_out_of_the_match(compare, tmp_path):
    old = write_run(tmp_path / "old", [case(1 << 25, 10), case(1 << 25, 5, backend="peer")])
    new = write_run(
        tmp_path / "new", [case(33553920, 30, world=80), case(1 << 25, 1, suffix="/mode=throughput")]
    )
    done = compare(old, new, "--side-by-side", "--ignore", "backend,ranks")
    assert (done.returncode, [each["ratio"] for each in done.json["cases"]]) == (0, [3, 6, None])
    assert "--ignore" in compare(old, new, "--side-by-side").stderr
    filters = ["--baseline-only", "backend=nccl", "--candidate-only", "backend=peer"]
    done = compare(old, old, "--side-by-side", "--ignore", "backend", *filters)
    assert [each["ratio"] for each in done.json["cases"]] == [0.5]


def test_names_stay_text(compare, tmp_path):
    old = write_launches(tmp_path / "old", lambda speed: [case(8, speed, suffix=AWKWARD)])
    new = write_launches(
        tmp_path / "<b>", lambda speed: [case(8, 2 * speed, suffix=AWKWARD)], versions={AWKWARD: AWKWARD}
    )
    done = compare(old, new)
    assert done.json["cases"][0]["id"].endswith(AWKWARD)
    assert done.junit.find("testcase").get("name").endswith(AWKWARD.replace("\x1b", " ").replace("\n", " "))
    assert "<" not in done.markdown and r"\| \*a\* \[b\](c) \`d\` &amp;" in done.markdown
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--threshold", "5"], "write 5%"),
        (["--threshold", "0%"], "above 0"),
        (["--ignore", "backend"], "--side-by-side"),
        (["--side-by-side", "--ignore", "mode"], "never compared"),
        (["--side-by-side", "--ignore", "bakend"], "'backend'"),
        (["--side-by-side", "--candidate-only", "size=3"], "no case"),
        (["--json", "baseline/report.json"], "among launches"),
        (["--json", "same", "--junit", "./same"], "--json names the same file"),
        (["--json", "baseline/1/report.json"], "overwrite"),
        (["--junit", "nowhere/junit.xml"], "does not exist"),
    ],
)
def test_bad_usage_is_named(baseline, tmp_path, arguments, cause):
    done = ringside("compare", baseline, baseline, *arguments, cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr
    assert not (baseline / "report.json").exists() and (baseline / "1" / "report.json").exists()


def test_bad_input_is_named(baseline, tmp_path):
    twice = write_run(tmp_path / "twice", [case(8, 1), case(8, 2)])
    (tmp_path / "empty").mkdir()
    for path, cause in [
        (twice, "twice"),
        (tmp_path / "empty", "no report.json"),
        (tmp_path / "absent", "cannot read"),
    ]:
        done = ringside("compare", baseline, path)
        assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize(
    ("lost", "verdict"), [([], "missing"), ([unmeasured(SIZES[-1], "skipped", "no NCCL")], "newly_skipped")]
)
def test_a_loss_in_the_baseline_excuses_only_as_great_a_share(compare, tmp_path, lost, verdict):
    def side(name, losses, count=10):
        folder = write_launches(tmp_path / name, sweep(), count)
        for number in range(1, losses + 1):
            write_run(folder / str(number), sweep()(1)[:-1] + lost)
        return folder

    old = side("old", 1)
    done = compare(old, side("worse", 4))
    assert (done.returncode, done.verdicts[0]) == (1, verdict)
    assert "timed in 6 of 10 launches, against 9 of 10" in done.stdout
    assert compare(old, side("alike", 2, count=20)).returncode == 0


@pytest.mark.parametrize(
    ("kernels_us", "named", "detail"),
    [
        ([1.004, 1, 1, 1, 1], None, "the time grew outside the kernels"),
        ([3.4, 1, 1, 1, 1], None, "the time grew outside the kernels"),
        ([3.6, 1, 1, 1, 1], "k0", ""),
        ([3, 3, 3, 3, 3], None, "the growth is spread over several kernels"),
        ([], None, ""),
    ],
)
def test_a_kernel_is_named_for_a_quarter_of_the_growth(compare, tmp_path, kernels_us, named, detail):
    def side(name, time_us, times):
        kernels = [kernel(f"k{i}", "", each) for i, each in enumerate(times)]
        return write_launches(tmp_path / name, lambda speed: [case(8, time_us * speed, kernels=kernels)])

    [slow] = compare(side("old", 10, [1] * 5), side("new", 20, kernels_us)).json["cases"]
    assert (slow["kernel"] and slow["kernel"]["name"], slow["detail"]) == (named, detail)


def test_a_launch_is_not_gated_against_itself(baseline, compare, tmp_path):
    other = write_launches(tmp_path / "new", sweep())
    (other / "11").symlink_to(baseline / "3")
    for candidate in baseline, baseline / "2" / "report.json", other:
        done = compare(baseline, candidate)
        assert done.returncode == 2 and "on both sides" in done.stderr
        assert compare(baseline, candidate, "--side-by-side").returncode == 0


def test_the_gate_filters_both_sides_alike(baseline, compare, tmp_path):
    slow = write_launches(tmp_path / "new", sweep({4096: 2}))
    for flags in [], ["--candidate-only", "size=1024,4096"]:
        done = compare(baseline, slow, "--baseline-only", "size=1024", *flags)
        assert done.returncode == 2 and "the same filters" in done.stderr
    done = compare(baseline, slow, "--baseline-only", "size=1024", "--candidate-only", "size=1024")
    assert (done.returncode, done.verdicts) == (0, ["same"])


@pytest.mark.parametrize(("name", "flags"), [("absent", []), ("new", ["--threshold", "5"])])
def test_a_refusal_leaves_no_earlier_verdict(baseline, compare, tmp_path, name, flags):
    assert compare(baseline, write_launches(tmp_path / "new", sweep())).returncode == 0
    assert compare(baseline, tmp_path / name, *flags).returncode == 2
    assert list(tmp_path.glob("result.*")) == []


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_a_missed_expectation_in_one_launch_fails_every_form(baseline, compare, tmp_path, scale):
    candidate = write_launches(tmp_path / "new", sweep({1024: scale}))
    cases = sweep({1024: scale})(1)
    cases[0]["missed"] = ["time is too long"]
    write_run(candidate / "7", cases)
    done = compare(baseline, candidate)
    assert (done.returncode, done.verdicts) == (1, ["missed_expectation"] + ["same"] * 5)
    detail = done.json["cases"][0]["detail"]
    assert detail.startswith("the candidate missed an expectation in 1 of 10 launches: time is too long")
    assert ("also slower" in detail) == (scale == 2)
    assert detail in done.stdout and detail in done.markdown
    assert detail in done.junit.find("*/failure").get("message")
    assert compare(candidate, baseline, "--side-by-side").returncode == 1


def test_a_change_that_mends_a_miss_passes_but_a_skip_that_misses_does_not(baseline, compare, tmp_path):
    done = compare(write_launches(tmp_path / "old", sweep(missed=["too slow"])), baseline)
    assert done.returncode == 0 and "the baseline missed an expectation" in done.stdout
    skip = unmeasured(8, "skipped", "no GPU") | {"missed": ["no time was measured"]}
    done = compare(baseline, write_launches(tmp_path / "new", lambda speed: [*sweep()(speed), skip]))
    assert (done.returncode, done.verdicts[0]) == (1, "missed_expectation")


@pytest.mark.parametrize(
    ("soak", "reason", "finding"),
    [
        ({"drifted": True, "first_us": 80, "last_us": 100}, None, "its time drifted from 80 to 100 us"),
        ({"stalls": 2, "longest_us": 50000}, None, "2 of 99 passes stalled, for up to 50000 us"),
        ({}, "thermal", "it met hardware throttling"),
        ({}, "power_cap", None),
    ],
)
def test_a_candidate_that_failed_its_soak(baseline, compare, tmp_path, soak, reason, finding):
    candidate = write_launches(tmp_path / "new", sweep())
    cases = sweep()(1)
    cases[2]["soak"] = {"passes": 99, **soak}
    cases[2]["clocks"] = {"throttled": [{"rank": 0, "reasons": [reason]}] if reason else []}
    write_run(candidate / "7", cases)
    done = compare(baseline, candidate)
    assert (done.returncode, done.verdicts[0]) == ((1, "failed_soak") if finding else (0, "same"))
    if finding:
        assert (
            done.json["cases"][0]["detail"] == f"the candidate failed its soak in 1 of 10 launches: {finding}"
        )
        mended = compare(candidate, baseline)
        assert mended.returncode == 0 and "the baseline failed its soak" in mended.stdout


def test_a_pass_says_what_it_ruled_out(baseline, compare, tmp_path):
    candidate = write_launches(tmp_path / "new", sweep({2048: 1.05}))
    done = compare(baseline, candidate)
    found = done.json["ruled_out"]
    assert (done.returncode, found["cases"], found["slowdown"], found["untested_cases"]) == (0, 6, 0.1, 0)
    assert 0.05 < found["largest_possible"] < 0.06 and found["largest_in"].endswith("size=2048")
    for text in done.stdout, done.markdown, done.junit.find("system-out").text:
        assert "10% or more, twice the threshold, is ruled out for 6 of 6 cases. One of up to 5." in text
    done = compare(baseline / "1", candidate / "1", "--allow-single-runs", "--threshold", "20%")
    assert (done.returncode, done.json["ruled_out"]["slowdown"]) == (0, None)
    assert "No slowdown is ruled out. 6 of 6 cases passed by the ratio alone" in done.stdout


@pytest.mark.parametrize("side", ["baseline", "new"])
@pytest.mark.parametrize("how", ["copied", "reformatted", "resumed"])
def test_a_copy_is_no_separate_launch(baseline, compare, tmp_path, side, how):
    candidate = write_launches(tmp_path / "new", sweep())
    copy = shutil.copytree(baseline / "3", tmp_path / side / "11")
    report = json.loads((copy / "report.json").read_text())
    if how == "reformatted":
        report["run"]["name"] = "another"
        (copy / "report.json").write_text(json.dumps(report, indent=2))
    elif how == "resumed":
        for folder, speed in (baseline / "3", 1), (copy, 1.01):
            first = {"started": report["run"]["started"], "cases": 2}
            write_run(folder, report["cases"][:2] + sweep()(speed)[2:], resumed_from=[first])
    done = compare(baseline, candidate)
    assert done.returncode == 2 and f"{baseline / '3'} and {copy} are copies of one launch" in done.stderr
    assert compare(baseline, candidate, "--side-by-side").returncode == (2 if side == "baseline" else 0)


def test_logs_with_no_start_are_copies_unless_chance_explains_it(compare, tmp_path):
    for count, code in (1, 6), (4, 2):
        sides = [write_run(tmp_path / side, sweep()(1)[:count], started="") for side in "ab"]
        assert compare(*sides).returncode == code


@pytest.mark.parametrize("name", ["nccl_tests.log", "nccl_tests.json", "osu.log"])
def test_a_raw_log_is_pointed_to_import(baseline, tmp_path, name):
    log = SOURCE / "tests" / "data" / "import" / name
    commands = [
        ["compare", baseline, log],
        ["report", log, "--html", "page"],
        ["tune", log, "--out", "table"],
    ]
    for command in commands:
        done = ringside(*command, cwd=tmp_path)
        assert done.returncode == 2 and f"'ringside import {log} --out DIR'" in done.stderr
        assert "raw log" in done.stderr and "JSON" not in done.stderr
