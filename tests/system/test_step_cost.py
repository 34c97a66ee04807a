"""What a step costs, in `report` and `compare`, from runs with chosen figures."""

import json

import pytest
from conftest import ringside
from made_up import case, write_launches, write_run

STEP = {"model": "m", "phase": "train", "plan": "tp=2", "parameters": 10**9, "ranks": 2, "tokens": 1000}
STEP |= {"calls": 130, "bubble": 0.5, "left_out": ["attention"]}


def weighted(size, time_us, calls, parallelism=None, backend="nccl", **fields):
    if parallelism is None:
        one = case(size, time_us, op="gemm", backend="local", **fields)
    else:
        one = case(size, time_us, backend=backend, suffix=f"/parallelism={parallelism}", **fields)
        one["params"]["parallelism"] = parallelism
    one["params"]["calls"] = calls
    return one


def calls(speed=1.0, tensor_us=100, backend="nccl", size=64):
    """GEMMs take 100 ms, tensor 2, and data 3 of its 10. The bubble is half of the first two: 156 in all."""
    beside = {"compute_us": 5000, "alone_us": 1000, "together_us": 5300, "exposed_us": 300 * speed}
    return [
        weighted(size, tensor_us * speed, 20, "tensor", backend),
        weighted(size, 5300 * speed, 10, "data", backend, beside=beside),
        weighted(size, 1000 * speed, 100),
    ]


def test_a_step_is_its_gemms_its_exposed_calls_and_its_bubble(tmp_path):
    both = calls() + calls(tensor_us=50, backend="peer")[:2]
    run = write_run(tmp_path / "run", both, step=STEP, planned_cases=5)
    table = " ".join(ringside("report", run).stdout.split())
    assert "step/nccl/device/ranks=2: a step takes 156.000 ms, at 3205 tokens/s a rank" in table
    assert "5.000 of its 12.000 ms of communication are exposed, which is 3.2% of it" in table
    assert (
        "# data 10 10.000 3.000 1.9% # tensor 20 2.000 2.000 1.3% # GEMMs 100 100.000 100.000 64.1%" in table
    )
    assert "# bubble 51.000 32.7%" in table and "left out: attention" in table
    assert "step/peer/device/ranks=2: a step takes 154.500 ms" in table

    assert ringside("report", run, "--html", tmp_path / "page.html").returncode == 0
    assert "a step takes 156.000 ms" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("cut", ["skipped", "absent"])
def test_a_step_that_lacks_a_call_has_no_time(tmp_path, cut):
    tensor, *rest = calls()
    cases = rest + ([tensor | {"status": "skipped", "time_us": None}] if cut == "skipped" else [])
    table = ringside("report", write_run(tmp_path / "run", cases, step=STEP)).stdout
    assert "no time for the step, since 20 of its 130 calls have none" in table and "%" not in table


def compared(tmp_path, candidate, *flags, step=STEP):
    before = write_launches(tmp_path / "before", calls, step=STEP)
    after = write_launches(tmp_path / "after", candidate, step=step)
    done = ringside("compare", before, after, "--json", tmp_path / "found.json", *flags)
    found = json.loads((tmp_path / "found.json").read_text())
    done.steps = [each for each in found["cases"] if each["id"].startswith(("step/", "job/"))]
    return done


def test_the_gate_states_a_regression_in_milliseconds_of_a_step(tmp_path):
    done = compared(tmp_path, lambda speed: calls(speed, tensor_us=600))
    [step] = done.steps
    assert (done.returncode, step["verdict"]) == (1, "slower")
    assert "a step takes 171.171 ms against 156.156, 15.015 ms more" in done.stdout
    assert "the most growth is in tensor parallelism" in done.stdout


def test_plans_with_no_call_in_common_compare_by_a_ranks_tokens(tmp_path):
    other = STEP | {"plan": "dp=4", "ranks": 4, "tokens": 4000}
    done = compared(tmp_path, lambda speed: calls(1.5 * speed, size=128), "--side-by-side", step=other)
    [step] = done.steps
    assert (done.returncode, step["verdict"]) == (0, "faster")
    assert step["ratio"] == pytest.approx(0.75, rel=0.01)
    assert "the candidate is better" in done.stdout and "(dp=4)" in done.stdout


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"plan": "dp=2", "calls": 200}, "the candidate did not time the whole of its plan"),
        ({"plan": "dp=2", "altered": "--size changed its calls"}, "--size changed its calls"),
        ({"sequence": 131072}, "sequences differ"),
        ({"parameters": 2 * 10**9}, "different models"),
    ],
)
def test_a_part_of_a_step_or_another_model_never_wins(tmp_path, changes, words):
    done = compared(tmp_path, lambda speed: calls(speed / 2, size=128), "--side-by-side", step=STEP | changes)
    assert (done.returncode, done.steps) == (6, []) and words in done.stdout
    assert "better" not in done.stdout


def test_steps_that_ran_in_different_ways_say_why_they_do_not_meet(tmp_path):
    done = compared(tmp_path, lambda speed: calls(speed, backend="peer"), "--side-by-side")
    assert done.steps == [] and "step/peer/device/ranks=2 were run in different ways" in done.stdout


def test_one_absent_call_among_millions_is_missed(tmp_path):
    cases = [weighted(64, 1, 5_000_000), weighted(64, 1, 20, "tensor")]
    run = write_run(tmp_path / "run", cases, step=STEP | {"calls": 5_000_021})
    assert "since 1 of its" in ringside("report", run).stdout


def test_a_published_run_says_nothing_of_the_model(tmp_path):
    run = write_run(tmp_path / "run", calls(), step=STEP | {"model": "next-years-model"})
    assert ringside("anonymize", run, "--out", tmp_path / "public").returncode == 0
    assert "next-years" not in (tmp_path / "public" / "report.json").read_text()
