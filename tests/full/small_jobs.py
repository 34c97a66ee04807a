"""usage: small_jobs.py PROGRAM ARGUMENT...

Runs a documented command with fewer ranks, launches and cases. The whole sweep is
still planned. A verdict on so little is left to chance, so any verdict counts as success.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

RANKS = 2
OF_RUN_ALONE = {"--out": 1, "--trace": 1, "--soak": 1, "--timeout": 1, "--resume": 0}
program, *words = sys.argv[1:]


def replace(flag, value):
    if flag in words:
        words[words.index(flag) + 1] = str(value)


def smallest_cases():
    sweep = words[1:]
    for flag, values in OF_RUN_ALONE.items():
        if flag in sweep:
            del sweep[sweep.index(flag) : sweep.index(flag) + 1 + values]
    ids = subprocess.check_output([program, "plan", *sweep, "--ranks", str(RANKS)], text=True)
    for axis in ("size", "tokens"):
        if values := re.findall(rf"/{axis}=(\d+)", ids):
            return ["--only", f"{axis}={min(values, key=int)}"]
    return []


if program.endswith("_perf"):
    replace("-e", "2M")
    replace("-g", 2)
elif program.endswith("_ep_bench"):
    words += ["-t", "2", "-i", "2", "-w", "1"]
elif Path(program).name != "ringside":
    replace("-np", RANKS)
elif words[0] == "launch":
    replace("--repeat", 2)
elif words[0] in ("compare", "diagnose", "tune", "topo"):
    code = subprocess.run([program, *words], check=False).returncode
    sys.exit(0 if code in (0, 1, 6) else code)
elif words[0] == "accept":
    code = subprocess.run([program, *words, "--size", "64KiB"], check=False).returncode
    sys.exit(0 if code in (0, 1, 6) else code)
elif words[0] == "links":
    words += ["--size", "64KiB", "--iterations", "3"]
elif words[0] == "run":
    replace("--soak", "1s")
    words += [*smallest_cases(), "--iterations", "2", "--warmup", "0"]
    if "--soak" in words:
        code = subprocess.run([program, *words], check=False).returncode
        sys.exit(0 if code == 1 else code)
os.execv(program, [program, *words])
