"""Runs a job as if on several hosts. Each has its own name and MPI daemon, and they talk over loopback."""

import functools
import os
import re
import tempfile
from pathlib import Path

import pytest
from conftest import MPIEXEC, execute

# Stands in for ssh: HOST COMMAND...
AGENT = """#!/bin/sh
host=$1
shift
exec unshare --uts sh -c "hostname $host && $*"
"""

SETTINGS = {
    "plm": "rsh",
    "plm_rsh_no_tree_spawn": "1",
    "if_base_do_not_resolve": "1",
    "rtc": "^hwloc",
    "btl": "self,vader,tcp",
    "btl_tcp_if_include": "lo",
    "oob_tcp_if_include": "lo",
}


@functools.cache
def obstacle():
    if os.geteuid() != 0 or execute(["unshare", "--uts", "true"]).returncode != 0:
        return "pretending to be several hosts needs root and unshare"
    if not re.search(r"\((OpenRTE|Open MPI)\) 4", execute([MPIEXEC, "--version"]).stdout):
        return "pretending to be several hosts needs Open MPI 4"
    return None


def across_hosts(hosts, ranks_each, command, env=None, timeout=120):
    """The hosts are host0, host1 and so on, and each has a run of consecutive ranks."""
    if obstacle():
        pytest.skip(obstacle())
    with tempfile.TemporaryDirectory() as folder:
        agent = Path(folder) / "agent"
        agent.write_text(AGENT)
        agent.chmod(0o755)
        settings = {f"OMPI_MCA_{name}": value for name, value in SETTINGS.items()}
        names = ",".join(f"host{host}:{ranks_each}" for host in range(hosts))
        # With PMIX_MCA_gds=hash, Open MPI 4.1 is unsure which ranks share a host.
        launcher = ["env", "-u", "PMIX_MCA_gds", MPIEXEC, "--host", names, "-np", hosts * ranks_each]
        return execute(
            [*launcher, *command],
            env={**settings, "OMPI_MCA_plm_rsh_agent": str(agent), **(env or {})},
            timeout=timeout,
        )
