"""For each kind of input file, a name and the command that reads it. Each runs in the file's folder."""

PLAN = "plan --ranks 2 --backend mpi --memory host"
EXPERTS = f"{PLAN} --op expert_parallel"
COMMANDS = {
    "config.json": f"{PLAN} config.json",
    "model.json": f"{EXPERTS} --model model.json",
    "routing.csv": f"{EXPERTS} --experts 4 --top-k 2 --routing routing.csv",
    "routing.json": f"{EXPERTS} --experts 4 --top-k 2 --routing routing.json",
    "traffic.csv": f"{PLAN} --op all_to_all_v --traffic traffic.csv",
    "pairs.csv": "diagnose pairs.csv",
    "tool.log": "import tool.log --out out --overwrite --op all_gather --ranks 65536",
    "topo.xml": "topo --from topo.xml",
    "report.json": "compare --side-by-side report.json report.json",
}


def report(run='"ranks": 2', case='"time_us": {"p50": 1}'):
    return (
        f'{{"schema": 1, "status": "ok", "run": {{{run}}}, "cases": [{{"id": "a", "status": "ok", {case}}}]}}'
    )


def keys(count):
    return ", ".join(f'"k{i:07}": 0' for i in range(count))


def topology(devices):
    return f"<system><cpu>{devices}</cpu></system>"
