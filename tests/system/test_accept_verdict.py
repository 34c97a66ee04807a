"""The verdict on a folder from `accept`, for faults that only a cluster of GPUs can have."""

import json

import pytest
from made_up_cluster import SPEC, STAGES, write_cluster
from pair_tables import diagnose


def counter(rank, name, after, **more):
    return {"errors": {"raised": [{"rank": rank, "name": name, "before": 0, "after": after, **more}]}}


def far_rank(hosts):
    hosts[1]["ranks"] = [{"rank": 8, "cpus": "64-67", "numa": [1], "gpu": "0000:00:00.0"}]


def slow_port(hosts):
    hosts[2]["nics"][5]["speed_gbit_s"] = 200


GEMM = "gemm/local/device/ranks=32/shape=64x64x64"
ALL_SOUND_ALONE = [{"id": GEMM, "rank": rank, "rate": 680} for rank in range(32)]
SLOW_GPU = {"gpu": lambda rank: 0.8 if rank == 11 else 1}


@pytest.mark.parametrize(
    ("faults", "named", "exclude"),
    [
        (SLOW_GPU | {"host": lambda host: 0.7 if host == 1 else 1, "job": 0.6}, [("gpu", "h1:11")], ["h1"]),
        ({"gpu": lambda rank: 0.5}, [("cluster", "below the expected figures")], []),
        ({"host": lambda host: 0.75 if host == 2 else 1}, [("host", "h2")], ["h2"]),
        ({"link": lambda a, b: 0.5 if (3, 2) in (a, b) else 1, "job": 0.5}, [("rank", "h3:26")], ["h3"]),
        ({"link": lambda a, b: 0.5 if a[1] == 6 else 1, "job": 0.5}, [("rail", "local rank 6")], []),
        ({"link": lambda a, b: 0.5, "job": 0.5}, [("cluster", "network")], []),
        (
            {"gpu": lambda rank: 0.5, "alone": ALL_SOUND_ALONE},
            [("cluster", "below the expected figures")],
            [],
        ),
        (
            {"host": lambda host: 0.82 if host else 1},
            [("host", f"h{i}") for i in (1, 2, 3)],
            ["h1", "h2", "h3"],
        ),
        (SLOW_GPU | {"job": 0.3}, [("cluster", "below the expected figures"), ("gpu", "h1:11")], ["h1"]),
        ({"job": 0.5}, [("cluster", "below the expected figures")], []),
        ({"edit": slow_port}, [("host", "h2")], ["h2"]),
        (counter(9, "uncorrected ECC errors", 1, grave=True), [("gpu", "h1:9")], ["h1"]),
        (counter(16, "symbol_error", 4000, nic="mlx5_1"), [("host", "h2")], ["h2"]),
    ],
)
def test_each_fault_is_named_once(tmp_path, faults, named, exclude):
    done = diagnose(write_cluster(tmp_path / "out", **faults))
    assert (done.named, done.found["exclude"]) == (named, exclude), done.stdout


def test_a_sound_cluster_is_healthy_with_a_figure_for_every_stage(tmp_path):
    done = diagnose(write_cluster(tmp_path / "out", **counter(3, "PCIe replays", 2)))
    assert done.found["verdict"] == "healthy", done.stdout
    assert [figure["stage"] for figure in done.found["figures"] if figure["expected"]] == STAGES[1:]
    assert "PCIe replays rose from 0 to 2" in done.found["notes"][0]
    assert "NVML gave no counters of errors for 32 of the 32 GPUs" in done.gaps


@pytest.mark.parametrize(
    ("faults", "why"),
    [
        (
            {"alone": [{"id": GEMM, "rank": 11, "rate": 680}], "gpu": lambda rank: 0.6 if rank == 11 else 1},
            "slow only beside the others",
        ),
        (
            {
                "stages": [
                    {"stage": s, "finished": True, "not_run": "of a reason" * (s == "hosts")} for s in STAGES
                ]
            },
            "since of a reason",
        ),
        ({"edit": far_rank}, "no CPUs near their GPUs"),
        (counter(8, "symbol_error", 65535, before=65535, nic="mlx5_0", is_full=True), "can count no more"),
        ({"status": "incomplete"}, "status is incomplete"),
        (
            {"edit": lambda hosts: [each["gpus"].append({"name": "gpu8"}) for each in hosts]},
            "not every GPU had a rank",
        ),
    ],
)
def test_what_was_not_seen_is_not_healthy(tmp_path, faults, why):
    done = diagnose(write_cluster(tmp_path / "out", **faults))
    assert done.found["verdict"] == "inconclusive" and why in done.stdout, done.stdout


def change_report(stage, change):
    report = json.loads((stage / "report.json").read_text())
    change(report)
    (stage / "report.json").write_text(json.dumps(report))


@pytest.mark.parametrize("status", ["wrong_data", "error"])
def test_a_gpu_that_fails_by_itself_is_named(tmp_path, status):
    def fail(report):
        report["status"] = status
        report["cases"][0] |= {"status": status, "reason": "a fault", "failed_rank": 20}

    change_report(write_cluster(tmp_path / "out") / "gpus", fail)
    done = diagnose(tmp_path / "out")
    assert (done.named, done.found["exclude"]) == ([("gpu", "h2:20")], ["h2"])


def test_a_rack_whose_links_are_turned_off_is_judged_by_its_nics(tmp_path):
    out = write_cluster(
        tmp_path / "out", spec=SPEC | {"gpus_per_nvlink_domain": 32, "nic_gbit_s": 200}, job=0.53
    )
    assert diagnose(out).found["verdict"] == "suspects"
    change_report(out / "job", lambda report: report["run"].update(environment={"NCCL_MNNVL_ENABLE": "0"}))
    done = diagnose(out)
    assert done.found["verdict"] == "healthy" and "NVLink between hosts" in done.gaps


def test_most_gpus_may_be_the_slow_ones(tmp_path):
    done = diagnose(write_cluster(tmp_path / "out", gpu=lambda rank: 0.82 if rank >= 8 else 1))
    assert sorted(suspect["ranks"][0] for suspect in done.found["suspects"]) == list(range(8, 32))


def test_a_stalled_rank_does_not_take_its_partner_with_it(tmp_path):
    out = write_cluster(tmp_path / "out", status="timeout")
    heading, first, *_ = (out / "load" / "links.csv").read_text().splitlines()
    (out / "load" / "links.csv").write_text(f"{heading}\n{first.rpartition(',')[0]},failed\n")
    record = json.loads((out / "accept.json").read_text())
    record["run"]["stall"] = {"ranks": [{"rank": 8, "host": "h1"}]}
    (out / "accept.json").write_text(json.dumps(record))
    done = diagnose(out)
    assert (done.named, done.found["exclude"]) == ([("rank", "h1:8")], ["h1"])


def test_parts_that_are_faster_alone_do_not_accuse_those_that_never_were(tmp_path):
    case = "all_reduce/nccl/device/ranks=32/size=1073741824/group=host"
    alone = [{"id": case, "rank": rank, "rate": 600} for rank in (8, 24)]
    done = diagnose(write_cluster(tmp_path / "out", host=lambda host: 0.87 if host % 2 else 1, alone=alone))
    assert done.named == [], done.stdout
