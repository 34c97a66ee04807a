"""Tables of pair results with chosen faults, and their diagnosis."""

import csv
import json
import random

from conftest import ringside
from made_up import write_run

SMALL_LINKS = ["--backend", "mpi", "--memory", "host", "--size", "64KiB", "--iterations", 5, "--warmup", 0]


def pair_table(hosts, share=lambda a, b: 1, noise=0.02, seed=1):
    """Both directions of every pair. `share` gives what is left of the rate, or None for a failure."""
    draw = random.Random(seed)
    lines = ["from,to,bandwidth_gb_s"]
    for a in range(hosts):
        for b in range(hosts):
            rate = "" if share(a, b) is None else f"{48 * share(a, b) * draw.lognormvariate(0, noise):.3f}"
            lines += [f"n{a},n{b},{rate}"] if a != b else []
    return "\n".join(lines) + "\n"


def write_links_run(folder, table, **run):
    (write_run(folder, [], **run) / "links.csv").write_text(table)
    return folder


def link_rows(folder):
    with (folder / "links.csv").open() as file:
        return list(csv.DictReader(file))


def diagnose(path, *flags):
    """The result gains `found`, the JSON, and `named`, each suspect's kind and name."""
    out = path.parent / "diagnosis.json"
    done = ringside("diagnose", path, "--json", out, *flags)
    assert done.returncode in (0, 1, 6), done.stderr
    done.found = json.loads(out.read_text())
    done.named = [(suspect["kind"], suspect["name"]) for suspect in done.found["suspects"]]
    assert done.returncode == {"healthy": 0, "suspects": 1, "inconclusive": 6}[done.found["verdict"]]
    return done
