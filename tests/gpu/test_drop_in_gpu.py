"""The drop-in commands on NCCL and on the peer kernels."""

import re

import pytest
from drop_ins import FOLDER, drop_in, figures, rows_of
from faults import report_of
from gpus import SHARING, gpu_under_mps, skip_without_nccl  # noqa: F401
from hosts import across_hosts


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


@pytest.mark.parametrize("program", ["alltoall_perf", "sendrecv_perf"])
def test_an_exchange_in_place_times_no_copy(tmp_path, program):
    done = passing(f"{program} -b 1K -e 64M -f 256 -w 5", tmp_path, ranks=2)
    assert [(row.first.wrong, row.second.wrong) for row in done.rows] == [("0", "N/A")] * 3
    assert [case["params"].get("aliased") for case in done.cases] == [None, True] * 3
    assert done.rows[-1].second.time < 1.15 * done.rows[-1].first.time


def test_an_exchange_in_place_runs_on_the_peer_kernels():
    done = drop_in("alltoall_perf -b 1K -e 1M -f 32 -g 2 -T 30", env={**SHARING, "RINGSIDE_BACKEND": "peer"})
    assert (done.returncode, len(done.rows)) == (0, 3), done.stdout + done.stderr


def test_x_reaches_nccl(tmp_path):
    passing("all_gather_perf -b 4M -e 4M -R 2 -x 2", tmp_path, ranks=2)
    assert report_of(tmp_path)["run"]["environment"]["NCCL_CTA_POLICY"] == "2"


def test_a_plugin_that_did_not_load_is_a_comment():
    done = drop_in(
        "all_reduce_perf -b 8 -e 1K -f 2 -g 2 -T 30", env={**SHARING, "NCCL_TUNER_PLUGIN": "UNUSED"}
    )
    skip_without_nccl(done.stdout)
    assert (done.returncode, len(done.rows)) == (0, 8), done.stdout + done.stderr
    assert len(re.findall(r"^# warning: .*UNUSED", done.stdout, re.M)) == 1


@pytest.mark.parametrize(
    ("processes_each", "flags", "split", "groups"),
    [
        (1, "-g 2", "", [0] * 4),
        (1, "-t 2 -g 2", "", [0] * 8),
        (2, "-g 2", "MOD 2", [0, 0, 1, 1] * 2),
        (1, "-g 2", "DIV 1", [0, 0, 1, 1]),
    ],
)
def test_g_across_hosts(processes_each, flags, split, groups):
    settings = ["env", *(f"{name}={value}" for name, value in SHARING.items()), f"NCCL_TESTS_SPLIT={split}"]
    command = [FOLDER / "all_gather_perf_mpi", *f"-b 1K -e 1M -f 32 -T 60 {flags}".split()]
    done = across_hosts(2, processes_each, [*settings, *command])
    skip_without_nccl(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
    ranks = re.findall(r"^#  Rank +(\d+) Group +(\d+) Pid +\d+ on +(\S+) device +\d", done.stdout, re.M)
    assert [(int(rank), int(group)) for rank, group, _ in ranks] == list(enumerate(groups))
    hosts, half = [host for *_, host in ranks], len(groups) // 2
    assert hosts == [hosts[0]] * half + [hosts[-1]] * half and hosts[0] != hosts[-1]
    expected = [((1 << n) // 4 // groups.count(0), "0", "0") for n in (10, 15, 20)]
    assert [(row.count, row.first.wrong, row.second.wrong) for row in rows_of(done.stdout)] == expected
    assert "# Out of bounds values : 0 OK" in done.stdout


def test_a_host_without_its_gpu_is_named_with_nccl_tests_code():
    hide = 'if [ "$OMPI_COMM_WORLD_RANK" = 1 ]; then export CUDA_VISIBLE_DEVICES=; fi; exec "$@"'
    done = across_hosts(2, 1, ["sh", "-c", hide, "sh", FOLDER / "all_reduce_perf", "-T", "60"])
    assert (done.returncode, done.stderr.count("no usable GPU on")) == (2, 1), done.stderr
    assert "OK" not in done.stdout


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
