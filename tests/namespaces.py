"""Four hosts in network namespaces, each with its own name and monotonic clock, on links of 200 Mbit/s."""

import os
import shutil
import subprocess

import pytest
from conftest import MPIEXEC, execute

HOSTS = range(4)
SUBNET, SUBNET6 = "198.18.0", "2001:db8"  # exist only inside the namespaces
NICS = ["net", "net1"]
FULL, SLOW = "200mbit", "20mbit"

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
        self.own_nic = folder / "own-nic"
        self.own_nic.write_text(
            '[ "$OMPI_COMM_WORLD_LOCAL_RANK" = 0 ] || export OMPI_MCA_btl_tcp_if_include=net1\nexec "$@"\n'
        )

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
            self.shape(host, rail=0)

    def shape(self, host, rail):
        """Gives the NIC a rate of its own to each peer."""
        tc, nic = f"tc -n {self.prefix}{host}", NICS[rail]
        call(f"{tc} qdisc add dev {nic} root handle 1: htb")
        for peer in HOSTS:
            self.limit(host, peer, FULL, rail)
            match = f"match ip dst {SUBNET}.{peer + 1 + 100 * rail} flowid 1:{peer + 1}"
            call(f"{tc} filter add dev {nic} parent 1: protocol ip u32 {match}")

    def limit(self, sender, receiver, rate, rail=0):
        shape = f"classid 1:{receiver + 1} htb rate {rate} burst 32k cburst 32k quantum 16000"
        call(f"tc -n {self.prefix}{sender} class replace dev {NICS[rail]} parent 1: {shape}")

    def add_second_nics(self):
        """Each host gains `net1`, which carries what is sent from its address. See `own_nic`."""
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
            self.shape(host, rail=1)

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


@pytest.fixture(name="network")
def four_hosts(tmp_path):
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
