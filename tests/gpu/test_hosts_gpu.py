"""Jobs across pretended hosts, through NCCL's own network code."""

import json
import re
import time

import pytest
from conftest import BUILD, RINGSIDE
from drop_ins import FOLDER, rows_of
from faults import messages, report_of, statuses
from gpus import NCCL, SHARING, gpu_under_mps  # noqa: F401
from hosts import across_hosts

# Gives each rank the CPU with its own number, as Slurm does by default.
ON_ONE_CPU = ["sh", "-c", 'exec taskset -c "$OMPI_COMM_WORLD_RANK" "$@"', "sh"]


@pytest.fixture(autouse=True)
def needs_nccl():
    if not NCCL:
        pytest.skip("RINGSIDE_NCCL is not set")


def test_a_sweep_runs_collectives_and_experts_with_their_kernels(tmp_path):
    sweeps = [
        {"op": ["all_reduce", "all_gather", "reduce_scatter", "all_to_all"], "size": ["4K", "4M"]},
        {"op": "expert_parallel", "tokens": 16, "dispatch_dtype": ["bf16", "fp8_e4m3"]},
        {"op": ["all_reduce", "expert_parallel"], "backend": "peer", "group": "host", "size": "1M"},
    ]
    config = tmp_path / "sweep.json"
    config.write_text(json.dumps({"defaults": {"backend": "nccl", "iterations": 5}, "sweeps": sweeps}))
    done = across_hosts(
        2, 2, [*ON_ONE_CPU, RINGSIDE, "run", config, "--timeout", 60, "--out", tmp_path / "run"]
    )
    assert done.returncode == 0, done.stdout + done.stderr
    report = report_of(tmp_path / "run")
    assert [(host["name"], host["ranks"]) for host in report["run"]["hosts"]] == [
        ("host0", [0, 1]),
        ("host1", [2, 3]),
    ]
    assert statuses(report) == ["ok"] * 12
    for case in report["cases"]:
        assert case["timer"] == "cupti" and case["kernels"], case["id"]
        assert all(kernel["time_us"]["p50"] > 0 for kernel in case["kernels"])
        if case["params"]["backend"] == "nccl":
            assert (case["resolved"]["network"], case["resolved"]["nodes"]) == ("Socket", 2)


def test_one_cpu_a_rank_does_not_starve_nccls_network_thread(tmp_path):
    """A starved thread waits out time slices, and a call then takes a hundred times as long."""

    def medians_us(binding, out):
        flags = ["--op", "all_reduce", "--backend", "nccl", "--size", "4K", "--mode", "latency,throughput"]
        done = across_hosts(2, 1, [*binding, RINGSIDE, "run", *flags, "--iterations", 15, "--out", out])
        assert done.returncode == 0, done.stderr
        return [case["time_us"]["p50"] for case in report_of(out)["cases"]]

    free, bound = medians_us([], tmp_path / "free"), medians_us(ON_ONE_CPU, tmp_path / "bound")
    assert len(free) == 2 and all(slow < 10 * quick for slow, quick in zip(bound, free, strict=True))


def with_dying_link(hosts, ranks_each, rank, megabytes, command):
    fault = [
        "env",
        f"LD_PRELOAD={BUILD / 'tests' / 'libdying_link.so'}",
        f"FAULT_RANK={rank}",
        f"FAULT_AFTER_BYTES={megabytes << 20}",
    ]
    done = across_hosts(hosts, ranks_each, [*fault, *command], env=SHARING)
    died = re.search(r"the link died at (\S+)", done.stderr)
    assert died, done.stdout + done.stderr
    lasted_s = time.time() - float(died[1])
    print(f"the job ended {lasted_s:.1f} s after the link died")
    assert lasted_s < 15
    named = rf"rank {rank} on host{rank // ranks_each}: NCCL failed while .*Connection timed out"
    assert re.search(named, messages(done)[0]), done.stderr
    return done


def test_a_dying_link_ends_a_run_and_keeps_its_finished_cases(tmp_path):
    flags = ["--op", "all_reduce", "--backend", "nccl", "--size", "4K,8K,16M,32M", "--out", tmp_path]
    done = with_dying_link(2, 2, 2, 100, [RINGSIDE, "run", *flags])
    report = report_of(tmp_path)
    assert (done.returncode, report["status"], statuses(report)) == (5, "error", ["ok", "ok", "error"])
    assert messages(done)[0] == f"ringside: {report['cases'][-1]['reason']}"


def test_a_dying_link_ends_links_and_keeps_its_finished_rounds(tmp_path):
    done = with_dying_link(3, 1, 1, 330, [RINGSIDE, "links", "--size", "4MiB", "--out", tmp_path])
    assert (done.returncode, report_of(tmp_path)["status"]) == (5, "error")
    assert ",ok" in (tmp_path / "links.csv").read_text()


def test_a_dying_link_ends_a_drop_in_with_nccl_tests_code():
    done = with_dying_link(2, 2, 2, 100, [FOLDER / "all_reduce_perf", "-b", "4K", "-e", "16M", "-f", 64])
    assert (done.returncode, [row.size for row in rows_of(done.stdout)]) == (3, [4 << 10, 256 << 10])
    assert "Out of bounds" not in done.stdout
