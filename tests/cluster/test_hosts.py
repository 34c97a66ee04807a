"""Four hosts in network namespaces, each with its own name and monotonic clock, on links of 200 Mbit/s."""

import json
import os
import shutil
import subprocess

import pytest
from conftest import BUILD, MPIEXEC, RINGSIDE, execute
from faults import SWEEP, assert_named, report_of, shim
from pair_tables import diagnose, link_rows

HOSTS = range(4)
SUBNET, SUBNET6 = "198.18.0", "2001:db8"  # exist only inside the namespaces
FULL, SLOW = "200mbit", "20mbit"
THRESHOLD = ["--threshold", "60%"]  # the hosts share a few cores with whatever else is running

LINKS = ["--memory", "host", "--iterations", 5, "--batch", 1, "--warmup", 0]

AGENT = """#!/bin/sh
# Stands in for ssh: ADDRESS COMMAND...
host=$((${{1##*.}} - 1))
shift
exec ip netns exec {prefix}$host unshare --uts --ipc --time --monotonic $((1000 * host)) --fork \\
  sh -c "hostname host$host; $*"
"""


def call(line):
    subprocess.run(line.split(), check=True, capture_output=True)


class Network:
    def __init__(self, folder):
        self.prefix = f"ringside{os.getpid()}-"
        self.hub = self.prefix + "hub"
        self.made = []
        self.agent = folder / "agent"
        self.agent.write_text(AGENT.format(prefix=self.prefix))
        self.agent.chmod(0o755)

    def add_namespace(self, name):
        call(f"ip netns add {name}")
        self.made.append(name)
        call(f"ip -n {name} link set lo up")

    def build(self):
        self.add_namespace(self.hub)
        call(f"ip -n {self.hub} link add name net type bridge")
        call(f"ip -n {self.hub} address add {SUBNET}.254/24 dev net")
        call(f"ip -n {self.hub} link set net up")
        for host in HOSTS:
            space = f"{self.prefix}{host}"
            self.add_namespace(space)
            call(f"ip -n {self.hub} link add name port{host} type veth peer name net netns {space}")
            call(f"ip -n {self.hub} link set port{host} master net up")
            call(f"ip -n {space} address add {SUBNET}.{host + 1}/24 dev net")
            call(f"ip -n {space} link set net up")
            call(f"tc -n {space} qdisc add dev net root handle 1: htb")
            for peer in HOSTS:
                self.limit(host, peer, FULL)
                match = f"match ip dst {SUBNET}.{peer + 1} flowid 1:{peer + 1}"
                call(f"tc -n {space} filter add dev net parent 1: protocol ip u32 {match}")

    def limit(self, sender, receiver, rate):
        shape = f"htb rate {rate} burst 32k cburst 32k quantum 16000"
        call(f"tc -n {self.prefix}{sender} class replace dev net parent 1: classid 1:{receiver + 1} {shape}")

    def add_second_nics(self, slow_host):
        """Each host gains `net1`, which carries whatever is sent from its address."""
        for host in HOSTS:
            space, address = f"{self.prefix}{host}", f"{SUBNET}.{host + 101}"
            call(f"ip -n {self.hub} link add name second{host} type veth peer name net1 netns {space}")
            call(f"ip -n {self.hub} link set second{host} master net up")
            call(f"ip -n {space} address add {address}/24 dev net1 noprefixroute")
            call(f"ip -n {space} link set net1 up")
            call(f"ip -n {space} route add {SUBNET}.0/24 dev net1 table 101")
            call(f"ip -n {space} rule add from {address} table 101")
            for setting, value in (("arp_ignore", 1), ("arp_announce", 2), ("rp_filter", 2)):
                write = f"echo {value} > /proc/sys/net/ipv4/conf/all/{setting}"
                subprocess.run(["ip", "netns", "exec", space, "sh", "-c", write], check=True)
            shape = f"root tbf rate {SLOW if host == slow_host else FULL} burst 32k latency 1s"
            call(f"tc -n {space} qdisc add dev net1 {shape}")
            call(f"tc -n {self.hub} qdisc add dev second{host} {shape}")

    def leave_ipv4_to_mpi(self):
        """The hosts' one common network becomes IPv6. IPv4 is routed, and carries no UDP."""
        for host in HOSTS:
            ip, own = f"ip -n {self.prefix}{host}", f"{SUBNET}.{host + 1}"
            call(f"{ip} address add {SUBNET6}::{host + 1}/64 dev net nodad")
            call(f"{ip} address delete {own}/24 dev net")
            call(f"{ip} address add {own}/32 dev net")
            call(f"{ip} route add {SUBNET}.0/24 dev net")
            call(f"{ip} rule add ipproto udp prohibit")

    def remove(self):
        for name in self.made:
            for process in execute(["ip", "netns", "pids", name]).stdout.split():
                execute(["kill", "-KILL", process])
            call(f"ip netns delete {name}")

    def launch(self, *command, code=0, ranks_each=1):
        settings = {
            "plm_rsh_agent": self.agent,
            "plm_rsh_no_tree_spawn": 1,
            "btl": "self,tcp",
            "btl_tcp_if_include": "net",
            "oob_tcp_if_include": "net",
            "mpi_yield_when_idle": 1,
            "rtc": "^hwloc",
        }
        hosts = ",".join(f"{SUBNET}.{host + 1}:{ranks_each}" for host in HOSTS)
        launcher = ["ip", "netns", "exec", self.hub, MPIEXEC, "--host", hosts, "-np", ranks_each * len(HOSTS)]
        done = execute([*launcher, *command], env={f"OMPI_MCA_{k}": str(v) for k, v in settings.items()})
        assert done.returncode == code, done.stdout + done.stderr
        return done


@pytest.fixture
def network(tmp_path):
    if os.geteuid() != 0 or not all(map(shutil.which, ["ip", "tc", "unshare"])):
        pytest.exit("skipped: needs root, iproute2 and unshare", returncode=77)
    if execute(["unshare", "--net", "--time", "--fork", "true"]).returncode != 0:
        pytest.exit("skipped: network and time namespaces cannot be made here", returncode=77)
    if "Open" not in execute([MPIEXEC, "--version"]).stdout:
        pytest.exit("skipped: needs a build against Open MPI", returncode=77)
    made = Network(tmp_path)
    try:
        made.build()
        yield made
    finally:
        made.remove()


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
    network.add_second_nics(slow_host=2)
    out = tmp_path / "links"
    own_nic = tmp_path / "own-nic"
    own_nic.write_text(
        '[ "$OMPI_COMM_WORLD_LOCAL_RANK" = 0 ] || export OMPI_MCA_btl_tcp_if_include=net1\nexec "$@"\n'
    )
    flags = [*LINKS, "--size", "128KiB", *THRESHOLD, "--out", out]
    network.launch("sh", own_nic, RINGSIDE, "links", *flags, ranks_each=2)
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
