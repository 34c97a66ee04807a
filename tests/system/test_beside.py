"""The axes `beside` and `policy`, as far as they can be tried without a GPU, and `tune` on their results."""

import json

import pytest
from conftest import BUILD, execute, ringside
from made_up import case, write_launches, write_run

BESIDE = "gemm:4096x4096x4096:3"


def simulated(fault, *axes):
    done = execute([BUILD / "bin" / "simulated_overlap", fault, *axes], ranks=2)
    assert done.returncode == 0, done.stderr
    return done.stdout, json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("axes", [[], ["mode", "throughput", "batch", 4], ["timer", "events"]])
def test_each_is_timed_alone_and_then_both_together(axes):
    table, result = simulated("none", *axes)
    times = {"compute_us": 300, "alone_us": 160, "together_us": 700, "exposed_us": 400}
    assert result["beside"] == times | {"blocks": 4}
    assert result["time_us"]["p50"] == 700
    assert {name: phase["time_us"]["p50"] for name, phase in result["phases"].items()} == {
        "all_gather": 700,
        "gemm": 300,
    }
    assert [(each["name"], each["launches_per_call"]) for each in result["kernels"]] == [
        ("gather", 1),
        ("product", 3),
    ]
    assert result["tflop_s"] == pytest.approx(3 * 2 * 8 * 16 * 8 / 700e6)
    assert "together 700.00 us: 400.00 us exposed, on 4 blocks" in table


@pytest.mark.parametrize(("fault", "tensor"), [("gemm", "product"), ("call", "output")])
def test_data_that_is_wrong_only_while_both_run_is_caught(fault, tensor):
    _, result = simulated(fault)
    assert result["status"] == "wrong_data" and tensor in result["reason"]
    assert "beside" not in result


@pytest.mark.parametrize(
    ("fault", "path", "timer"), [("copies", "copy_engines", "events"), ("none", "kernel", "cupti")]
)
def test_the_path_is_that_which_was_seen_to_run(fault, path, timer):
    table, result = simulated(fault, "policy", "copy_engines")
    assert (result["resolved"]["path"], result["timer"]) == (path, timer)
    assert f"(path: {path})" in table


def test_with_no_gpu_the_case_is_skipped_and_never_measured_alone(run):
    done = run("--op", "all_reduce", "--size", "4K", "--memory", "host", "--beside", f"none,{BESIDE}")
    plain, beside = done.report["cases"]
    assert (plain["status"], beside["status"]) == ("ok", "skipped") and "needs a GPU" in beside["reason"]
    assert beside["id"] == f"{plain['id']}/beside={BESIDE}"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--beside", "gemm"], "gemm:MxNxK"),
        (["--beside", "gemm:1x1"], "MxNxK"),
        (["--beside", "gemm:1x1x1:0"], "from 1 to 256"),
        (["--beside", "none:1"], "should read"),
        (["--beside", "matmul:1x1x1"], "unknown beside"),
        (["--beside", BESIDE, "--op", "gemm"], "applies to no case"),
        (["--beside", BESIDE, "--backend", "nccl", "--mode", "throughput", "--fused", 2], "cannot be fused"),
        (["--policy", "copy_engines", "--backend", "peer"], "applies to no case"),
    ],
)
def test_bad_values_are_refused(flags, words):
    done = ringside("plan", "--ranks", 2, *flags)
    assert done.returncode == 2 and words in done.stderr


def overlapped(alone_us, together_us, backend="nccl", **axes):
    suffix = "".join(f"/{axis}={value}" for axis, value in (axes | {"beside": BESIDE}).items())
    one = case(1 << 30, together_us, op="all_gather", backend=backend, suffix=suffix)
    one["params"] |= axes | {"beside": BESIDE}
    times = {"compute_us": 1000, "alone_us": alone_us, "together_us": together_us}
    return one | {"beside": times | {"exposed_us": together_us - 1000}}


@pytest.mark.parametrize(
    ("together_us", "settings"),
    [
        ((1500, 1400, 1490), "NCCL_MAX_CTAS=4\n"),
        ((1500, 1490, 1300), "NCCL_CTA_POLICY=2\nNCCL_MAX_CTAS=16\n"),
        ((1400, 1500, 1490), "NCCL_MAX_CTAS=16\n"),
    ],
)
def test_tune_chooses_by_the_time_together(tmp_path, together_us, settings):
    def launch(speed):
        return [
            overlapped(400, together_us[0] * speed, blocks=16),
            overlapped(1260, together_us[1] * speed, blocks=4),
            overlapped(390, together_us[2] * speed, blocks=16, policy="copy_engines"),
            overlapped(300, 1500 * speed, "peer", blocks=16),
            overlapped(900, 1200 * speed, "peer", blocks=4),
        ]

    runs = write_launches(tmp_path / "runs", launch)
    done = ringside("tune", runs, "--settings", tmp_path / "nccl.conf", "--json", tmp_path / "found.json")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "nccl.conf").read_text() == settings
    assert f"as NCCL's settings: {' '.join(settings.split())}" in done.stdout
    on_peer = json.loads((tmp_path / "found.json").read_text())["jobs"][1]
    assert (on_peer["best"]["env"], on_peer["nccl_settings"]) == ("blocks=4", None)


def tuned(tmp_path, launch):
    done = ringside("tune", write_launches(tmp_path / "runs", launch), "--settings", tmp_path / "nccl.conf")
    return done.stdout, (tmp_path / "nccl.conf").read_text().split()


def test_tune_writes_the_policy_under_which_the_blocks_were_chosen(tmp_path):
    def launch(speed):
        return [
            overlapped(400, us * speed, blocks=blocks, policy="copy_engines")
            for blocks, us in ((4, 1500), (16, 1300))
        ]

    said, settings = tuned(tmp_path, launch)
    assert settings == ["NCCL_CTA_POLICY=2", "NCCL_MAX_CTAS=16"] and "registers its buffers" in said


def test_a_policy_that_only_one_backend_has_is_not_taken_for_a_sweep(tmp_path):
    def launch(speed):
        return [
            overlapped(400, us * speed, backend, blocks=blocks, **policy)
            for backend, policy in (("peer", {}), ("nccl", {"policy": "copy_engines"}))
            for blocks, us in ((4, 1500), (16, 1300))
        ]

    assert tuned(tmp_path, launch)[1] == ["NCCL_CTA_POLICY=2", "NCCL_MAX_CTAS=16"]


def test_tune_never_advises_copy_engines_that_did_not_run(tmp_path):
    def launch(speed):
        asked = overlapped(400, 1300 * speed, policy="copy_engines") | {"resolved": {"path": "kernel"}}
        return [overlapped(400, 1500 * speed), asked]

    said, settings = tuned(tmp_path, launch)
    assert settings == [] and "launched kernels in place of the copy engines" in said


def test_tune_writes_no_settings_from_one_launch(tmp_path):
    run = write_run(tmp_path / "run", [overlapped(400, 1500, blocks=16), overlapped(1260, 1400, blocks=4)])
    done = ringside("tune", run, "--settings", tmp_path / "nccl.conf")
    assert done.returncode == 6 and not (tmp_path / "nccl.conf").exists()


def test_a_call_beside_gemms_is_not_held_to_the_links_rate(tmp_path):
    gpus = [{"name": "NVIDIA H100 80GB HBM3", "host": "a", "ranks": [rank]} for rank in range(2)]
    facts = {"hosts": [{"name": "a", "ranks": [0, 1]}], "gpus": gpus}
    slow = overlapped(3000, 50000)
    beside = ringside("diagnose", write_run(tmp_path / "beside", [slow], **facts))
    del slow["beside"]
    plain = ringside("diagnose", write_run(tmp_path / "plain", [slow], **facts))
    assert (plain.returncode, beside.returncode) == (1, 6), plain.stdout + beside.stdout
