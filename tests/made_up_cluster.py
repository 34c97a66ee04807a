"""A folder from `accept` for a made-up cluster of four hosts with eight H100 each."""

import json
import random

from made_up import AWKWARD, case, summary, working_alone, write_run
from pair_tables import cluster_of, rail_table, write_links_run

HOSTS, EACH = 4, 8
RANKS = HOSTS * EACH
GIB = 1 << 30
SPEC = {"gpu": "h100-sxm", "hosts": HOSTS, "gpus_per_host": EACH, "nics_per_host": 8, "nic_gbit_s": 400}
STAGES = ["survey", "gpus", "hosts", "links", "load", "job"]


def cluster():
    nics = [{"name": f"mlx5_{i}", "speed_gbit_s": 400} for i in range(8)]
    gpus = [
        {"uuid": str(rank), "name": "NVIDIA H100 80GB HBM3", "host": f"h{rank // EACH}", "ranks": [rank]}
        for rank in range(RANKS)
    ]
    return cluster_of([EACH] * HOSTS, EACH, nics) | {"ranks": RANKS, "gpus": gpus}


def collective(op, size, busbw, by_host=None):
    members = EACH if by_host else RANKS
    factor = (members - 1) / members * (2 if op == "all_reduce" else 1)
    made = case(
        size, size * factor / busbw / 1e3, op=op, world=RANKS, suffix="/group=host" if by_host else ""
    )
    made["params"]["reduce_op"] = "sum"
    if by_host:
        made["params"]["group"] = "host"
        made["groups"] = [
            {
                "ranks": list(range(host * EACH, (host + 1) * EACH)),
                "time_us": summary(1000),
                "busbw_gb_s": rate,
            }
            for host, rate in enumerate(by_host)
        ]
    return made | {"busbw_gb_s": busbw}


def write_cluster(
    out, gpu=lambda rank: 1, host=lambda host: 1, link=lambda a, b: 1, job=1, edit=None, **record
):
    """Each function gives the share of its rate that a part has left. `edit` changes the survey's hosts."""
    draw, run = random.Random(1), cluster()
    gemm = working_alone("gemm", "tflop_s", [680 * gpu(rank) * draw.gauss(1, 0.01) for rank in range(RANKS)])
    gemm["params"]["shape"] = "8192x8192x8192"
    gemm["time_us"] = summary(1600)
    write_run(out / "gpus", [gemm], **run)
    write_run(
        out / "hosts", [collective("all_reduce", GIB, 460, [460 * host(i) for i in range(HOSTS)])], **run
    )
    for stage in ("links", "load"):
        links = {"backend": "nccl", "memory": "device", "fitted": True, "all_at_once": stage == "load"}
        write_links_run(out / stage, rail_table([EACH] * HOSTS, link), links=links, **run)
    write_run(out / "job", [collective("all_reduce", 4 * GIB, 350 * job)], **run)
    topology = [
        json.loads(json.dumps(run["topology"][0])) | {"name": f"h{i}", "alike": []} for i in range(HOSTS)
    ]
    if edit:
        edit(topology)
    (out / "topology.json").write_text(json.dumps({"schema": 1, "topology": topology}))
    stored = {
        "schema": 1,
        "status": "ok",
        "spec": SPEC,
        "has_gpus": True,
        "stages": [{"stage": stage, "finished": True} for stage in STAGES],
        "errors": {"gpus_read": RANKS, "hosts_read": HOSTS},
        "run": run | {"command": ["ringside", "accept", AWKWARD]},
    }
    (out / "accept.json").write_text(json.dumps(stored | record))
    return out
