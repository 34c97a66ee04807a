"""`ringside accept` on four hosts in network namespaces with two NICs each."""

import json

import pytest
from conftest import RINGSIDE
from namespaces import HOSTS, four_hosts  # noqa: F401

SPEC = {"hosts": 4, "nics_per_host": 2, "nic_gbit_s": 0.4}
FULL, HALF = "400mbit", "200mbit"


@pytest.mark.parametrize(
    ("rate", "named", "exclude"),
    [
        (lambda a, b, rail: FULL, [], []),
        (lambda a, b, rail: HALF if rail == 1 and 2 in (a, b) else FULL, [("rank", "host2:5")], ["host2"]),
        (lambda a, b, rail: HALF if rail == 1 else FULL, [("rail", "local rank 1")], []),
        (
            lambda a, b, rail: HALF if a // 2 != b // 2 else FULL,
            [("groups", "of hosts: 2 with host0, 2 with host2")],
            [],
        ),
        (lambda a, b, rail: HALF, [("cluster", "network")], []),
    ],
    ids=["sound", "nic", "rail", "uplink", "half"],
)
def test_the_fault_is_named(network, tmp_path, rate, named, exclude):
    network.add_second_nics()
    for a in HOSTS:
        for b in HOSTS:
            for rail in (0, 1):
                network.limit(a, b, rate(a, b, rail), rail)
    (tmp_path / "spec.json").write_text(json.dumps(SPEC))
    command = [RINGSIDE, "accept", "--quick", "--spec", tmp_path / "spec.json", "--out", tmp_path / "out"]
    command += ["--threshold", "25%"]  # the hosts share a few cores with whatever else is running
    done = network.launch("sh", network.own_nic, *command, ranks_each=2, code=1 if named else 0)
    found = json.loads((tmp_path / "out" / "diagnosis.json").read_text())
    assert [(suspect["kind"], suspect["name"]) for suspect in found["suspects"]] == named, done.stdout
    assert found["exclude"] == exclude
    assert "counters of errors could not be read" not in done.stdout
