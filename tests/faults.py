"""What the tests of faults share."""

import json
import socket

from conftest import BUILD

ON_HOST = ["--backend", "mpi", "--memory", "host", "--warmup", 1, "--iterations", 3]
SWEEP = [*ON_HOST, "--op", "broadcast,all_reduce,all_gather", "--size", "1K"]


def shim(place, how, rank, *settings, library="libstalled_mpi.so"):
    """Words to put before the program, so that the launcher itself is left alone."""
    preload = f"LD_PRELOAD={BUILD / 'tests' / library}"
    return ["env", preload, f"FAULT={place}", f"FAULT_HOW={how}", f"FAULT_RANK={rank}", *settings]


def report_of(folder):
    return json.loads((folder / "report.json").read_text())


def statuses(report):
    return [case["status"] for case in report["cases"]]


def messages(done):
    return [line for line in done.stderr.splitlines() if line.startswith("ringside:")]


def assert_named(done, report, rank, phase, host=None):
    host = host or socket.gethostname()
    assert (done.returncode, report["status"]) == (4, "timeout"), done.stderr
    stall = report["run"]["stall"]
    assert [(each["rank"], each["host"]) for each in stall["ranks"]] == [(rank, host)], done.stderr
    assert stall["phase"] == phase
    assert messages(done)[0] == f"ringside: {report['reason']}"
    assert report["reason"].startswith(stall["step"])
    assert f"in {phase}: rank {rank} on {host} did not arrive" in report["reason"]
