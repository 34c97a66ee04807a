"""Users' own backends on device memory."""

from gpus import gpu_under_mps  # noqa: F401
from plugins import EXAMPLE, EXPERT_FAULTS, EXPERTS, MODEL, QUICK, check_expert_faults, copies

DEVICE = [*QUICK, "--memory", "device", "--timeout", 10]


def test_the_examples_kernel_is_timed_and_can_be_a_graph(run):
    sweep = ["--size", "0,4100,4MiB", "--graph", "false,true"]
    sweep += ["--mode", "latency,throughput", "--group", "all,block:2"]
    done = run("--plugin", EXAMPLE, *DEVICE, *sweep, ranks=3)
    assert done.returncode == 0, done.stderr
    assert len(done.report["cases"]) == 24
    for case in done.report["cases"]:
        assert (case["status"], case["timer"], case["resolved"]["sharing"]) == ("ok", "cupti", "cuda_ipc")
        assert ["pull_sum" in kernel["name"] for kernel in case["kernels"]] == [True]


def test_a_plugin_that_blocks_is_validated_in_ringsides_buffers_and_is_no_graph(run, tmp_path):
    sweep = ["--op", "expert_parallel,all_to_all_v", "--dtype", "i32", "--size", 1024]
    sweep += ["--graph", "false,true"]
    sweep += ["--layout", "expert_major,rank_major,flat", "--dispatch_dtype", "bf16,fp8_e4m3"]
    done = run("--plugin", copies(tmp_path, "good"), *DEVICE, *MODEL, *sweep)
    assert done.returncode == 0, done.stderr
    assert len(done.report["cases"]) == 14
    for case in done.report["cases"]:
        refusal = "good: its calls cannot be captured in a CUDA graph" if case["params"]["graph"] else None
        assert (case["status"], case.get("reason")) == ("skipped" if refusal else "ok", refusal)


def test_a_free_order_hides_no_fault_in_an_exchange(run, tmp_path):
    plugins = copies(tmp_path, *EXPERT_FAULTS)
    check_expert_faults(run("--plugin", plugins, *DEVICE, *EXPERTS, "--layout", "expert_major,flat"))
