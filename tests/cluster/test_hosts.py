"""`links`, stalls and late ranks on hosts in network namespaces."""

import json
import os

import pytest
from conftest import BUILD, RINGSIDE
from faults import SWEEP, assert_named, report_of, shim
from namespaces import FULL, HOSTS, SLOW, four_hosts  # noqa: F401
from pair_tables import diagnose, link_rows

THRESHOLD = ["--threshold", "60%"]  # the hosts share a few cores with whatever else is running

LINKS = ["--memory", "host", "--iterations", 5, "--batch", 1, "--warmup", 0]


@pytest.mark.parametrize(
    ("slowed", "named"),
    [
        (lambda a, b: False, []),
        (lambda a, b: 2 in (a, b), [("host", "host2")]),
        (lambda a, b: {a, b} == {1, 3}, [("link", "host1 <-> host3")]),
        (lambda a, b: (a, b) == (3, 0), [("direction", "host3 -> host0")]),
    ],
    ids=["healthy", "host", "link", "direction"],
)
def test_a_network_fault_is_named(network, tmp_path, slowed, named):
    for a in HOSTS:
        for b in HOSTS:
            network.limit(a, b, SLOW if slowed(a, b) else FULL)
    out = tmp_path / "links"
    network.launch(RINGSIDE, "links", *LINKS, "--size", "256KiB", *THRESHOLD, "--out", out)
    assert {(row["path"], row["from_rank"]) for row in link_rows(out)} == {("NET", "")}
    done = diagnose(out, *THRESHOLD, "--bandwidth-column", "bandwidth_gb_s")
    assert done.named == named, done.stdout
    assert done.found["verdict"] == ("suspects" if named else "healthy"), done.stdout


def test_one_slow_nic_of_two_is_named(network, tmp_path):
    network.add_second_nics()
    for other in HOSTS:
        network.limit(2, other, SLOW, rail=1)
        network.limit(other, 2, SLOW, rail=1)
    out = tmp_path / "links"
    flags = [*LINKS, "--size", "128KiB", *THRESHOLD, "--out", out]
    network.launch("sh", network.own_nic, RINGSIDE, "links", *flags, ranks_each=2)
    done = diagnose(out, *THRESHOLD, "--bandwidth-column", "bandwidth_gb_s")
    assert done.named == [("rank", "host2:5")], done.stdout
    assert done.found["suspects"][0]["ends"][0]["local_rank"] == 1
    assert done.found["exclude"] == ["host2"]


@pytest.mark.parametrize("protocol", ["ipv4", "ipv6"])
def test_a_stopped_rank_is_named_with_its_host(network, tmp_path, protocol):
    if protocol == "ipv6":
        if not os.path.exists("/proc/net/if_inet6"):
            pytest.skip("this kernel has no IPv6")
        network.leave_ipv4_to_mpi()
    out = tmp_path / "run"
    command = [*shim("all_reduce", "stop", 2), RINGSIDE, "run", *SWEEP, "--timeout", 6, "--out", out]
    assert_named(network.launch(*command, code=4), report_of(out), 2, "warm-up", host="host2")


def test_the_late_rank_is_found_though_the_clocks_are_far_apart(network, tmp_path):
    out = tmp_path / "run"
    fault = ["env", f"LD_PRELOAD={BUILD / 'tests' / 'libslow_links.so'}", "FAULT=late"]
    flags = [
        "--op",
        "all_reduce",
        "--size",
        "1KiB",
        "--backend",
        "mpi",
        "--memory",
        "host",
        "--iterations",
        15,
    ]
    network.launch(*fault, RINGSIDE, "run", *flags, "--out", out)
    report = json.loads((out / "report.json").read_text())
    (result,) = report["cases"]
    assert result["clock_error_us"] > 0
    assert 20_000 / 2 < result["ranks"][1]["late_us"] + result["clock_error_us"] < 1e6
    assert diagnose(out).named == [("late_rank", "host1:1")]
    (kind,) = report["run"]["topology"]
    assert [kind["name"], *kind["alike"]] == [f"host{host}" for host in HOSTS]
