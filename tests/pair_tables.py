"""Tables of pair results with chosen faults, and their diagnosis."""

import csv
import json
import random
from itertools import permutations

from conftest import ringside
from made_up import write_run

SMALL_LINKS = ["--backend", "mpi", "--memory", "host", "--size", "64KiB", "--iterations", 5, "--warmup", 0]
SMALL_LINKS += ["--batch", 1]


def pair_table(hosts, share=lambda a, b: 1, noise=0.02, seed=1):
    """Both directions of every pair. `share` gives what is left of the rate, or None for a failure."""
    draw = random.Random(seed)
    lines = ["from,to,bandwidth_gb_s"]
    for a in range(hosts):
        for b in range(hosts):
            rate = "" if share(a, b) is None else f"{48 * share(a, b) * draw.lognormvariate(0, noise):.3f}"
            lines += [f"n{a},n{b},{rate}"] if a != b else []
    return "\n".join(lines) + "\n"


def rail_table(
    ranks, share=lambda a, b: 1, nic=lambda end: f"mlx5_{end[1]}", path=lambda a, b: "NET", network="IB"
):
    """A links.csv for hosts with these numbers of ranks. An end is (host, local rank)."""
    draw = random.Random(1)
    ends = [(host, local) for host, count in enumerate(ranks) for local in range(count)]
    sides = ["{}", "{}_rank", "{}_local_rank", "{}_gpu", "{}_nic", "{}_nic_source"]
    lines = [
        ",".join(side.format(end) for end in ("from", "to") for side in sides)
        + ",network,path,alone,bandwidth_gb_s"
    ]

    def cells(end, over_nic):
        route = f"{nic(end)},nccl_log" if over_nic else ","
        return f"h{end[0]},{ends.index(end)},{end[1]},0000:0{end[1]}:00.0,{route}"

    for a, b in permutations(ends, 2):
        if a[1] != b[1]:
            continue
        over_nic = path(a, b) == "NET"
        for alone in ["false", "true"] if share(a, b) < 1 else ["false"]:
            rate = (48 if over_nic else 700) * share(a, b) * draw.lognormvariate(0, 0.01)
            route = f"{network if over_nic else ''},{path(a, b)}"
            lines.append(f"{cells(a, over_nic)},{cells(b, over_nic)},{route},{alone},{rate:.3f}")
    return "\n".join(lines) + "\n"


def cluster_of(ranks, gpus=0, nics=()):
    """The `hosts` and `topology` of a report."""
    hosts = [
        {"name": f"h{i}", "ranks": [sum(ranks[:i]) + local for local in range(count)]}
        for i, count in enumerate(ranks)
    ]
    kind = {
        "name": "h0",
        "alike": [host["name"] for host in hosts[1:]],
        "gpus": [{"name": f"gpu{i}", "bus_id": f"0000:0{i}:00.0"} for i in range(gpus)],
        "nics": [nic if isinstance(nic, dict) else {"name": nic} for nic in nics],
    }
    return {"hosts": hosts, "topology": [kind]}


def write_links_run(folder, table, **run):
    (write_run(folder, [], **run) / "links.csv").write_text(table)
    return folder


def link_rows(folder):
    with (folder / "links.csv").open() as file:
        return list(csv.DictReader(file))


def diagnose(path, *flags):
    """The result gains `found`: the JSON; `named`: suspects' kinds and names; `gaps`: what is not judged."""
    out = path.parent / "diagnosis.json"
    done = ringside("diagnose", path, "--json", out, *flags)
    assert done.returncode in (0, 1, 6), done.stderr
    done.found = json.loads(out.read_text())
    done.named = [(suspect["kind"], suspect["name"]) for suspect in done.found["suspects"]]
    done.gaps = "\n".join(done.found["not_judged"])
    assert done.returncode == {"healthy": 0, "suspects": 1, "inconclusive": 6}[done.found["verdict"]]
    return done
