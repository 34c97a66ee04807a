"""Folders of made-up nightly runs."""

import json
import random
from datetime import date, timedelta

from conftest import ringside
from made_up import case, write_run

SIZES = [1024, 4096, 16384]


def name_of(night):
    return str(date(2026, 1, 1) + timedelta(days=night))


def id_of(size):
    return case(size, 1)["id"]


def write_nights(folder, count, slowdown=lambda night, size: 1, noise=0.01, edit=lambda night, run: None):
    """`edit` may change the arguments of a night's `write_run`. A slowdown of None leaves the case out."""
    draw = random.Random(1)
    for night in range(count):
        factors = {size: (slowdown(night, size), draw.lognormvariate(0, noise)) for size in SIZES}
        cases = [case(size, 10 * slow * luck) for size, (slow, luck) in factors.items() if slow]
        run = {"cases": cases, "started": f"{name_of(night)}T02:00:00Z"}
        edit(night, run)
        write_run(folder / name_of(night), **run)
    return folder


def step(first, ratio, sizes=(1024,)):
    return lambda night, size: ratio if night >= first and size in sizes else 1


def history(folder, *flags):
    """The result gains `found`: the JSON; and `changes` and `lost`: each one's kind, first run and state."""
    out = folder.parent / "history.json"
    done = ringside("history", folder, "--json", out, *flags)
    assert done.returncode in (0, 1, 6), done.stderr
    done.found = json.loads(out.read_text())
    assert done.found["exit_code"] == done.returncode
    done.changes, done.lost = (
        [(each["kind"], each["first_run"], each["state"]) for each in done.found[name]]
        for name in ("changes", "lost")
    )
    return done
