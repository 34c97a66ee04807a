"""The drop-in commands on NCCL and on the peer kernels."""

import re

import pytest
from drop_ins import drop_in, figures
from faults import report_of
from gpus import SHARING, gpu_under_mps, skip_without_nccl  # noqa: F401


def passing(command, folder, **options):
    done = drop_in(f"{command} -T 30", env={**SHARING, "RINGSIDE_OUT": str(folder)}, **options)
    skip_without_nccl(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
    done.cases = report_of(folder)["cases"]
    return done


@pytest.mark.parametrize(
    ("command", "params"),
    [
        ("all_reduce_perf -m 4 -R 1", {"fused": 4, "batch": 80, "registration": "buffer"}),
        ("reduce_scatter_perf -m 2 -G 3 -R 2", {"graph": True, "iterations": 3, "registration": "window"}),
        ("broadcast_perf -G 1", {"graph": True, "registration": "buffer"}),
        ("alltoall_perf -m 2 -z 3", {"fused": 2, "batch": 2, "iterations": 20}),
    ],
)
def test_flags_reach_nccl(tmp_path, command, params):
    done = passing(f"{command} -b 1K -e 16M -f 128", tmp_path, ranks=2)
    assert [(row.size, row.first.wrong) for row in done.rows] == [(1 << n, "0") for n in (10, 17, 24)]
    for case in done.cases:
        assert {"backend": "nccl", "timer": "host", **params}.items() <= case["params"].items()


def test_g_starts_ranks_and_each_needs_a_gpu(tmp_path):
    done = passing("all_gather_perf -g 2 -b 8 -e 1K -f 2", tmp_path)
    assert [row.count for row in done.rows] == [0, 0, 4, 8, 16, 32, 64, 128]
    assert len(re.findall(r"device +\d \[[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\] \w", done.stdout)) == 2
    short = drop_in(
        "all_gather_perf -g 2", env={"CUDA_VISIBLE_DEVICES": "0", "NCCL_MULTI_RANK_GPU_ENABLE": "0"}
    )
    assert (short.returncode, short.rows) == (5, [])
    assert "too few GPUs" in short.stderr


def test_the_exchange_times_its_kernels(tmp_path):
    done = drop_in(f"mscclpp_ep_bench --num-blocks 130 --kernel-timing --out {tmp_path}", ranks=2)
    assert done.returncode == 0, done.stderr
    by_events, by_cupti = report_of(tmp_path)["cases"]
    assert (by_events["timer"], by_cupti["timer"]) == ("events", "cupti")
    assert by_cupti["params"]["backend"] == "peer"
    for phase in ("dispatch", "combine"):
        means = [rank["time_us"]["mean"] for rank in by_cupti["phases"][phase]["ranks"]]
        expected = {"min": min(means), "avg": sum(means) / 2, "max": max(means)}
        assert figures(done.stdout, phase.title() + ":") == pytest.approx(expected, abs=0.006)
