"""Times the commands that read results, at 16,384 ranks and 250 cases. Needs 11 GB of disk."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from conftest import BUILD, RINGSIDE


def measure(label, *arguments):
    start = time.perf_counter()
    child = subprocess.Popen([RINGSIDE, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds, code = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
    print(f"{label}: {seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB, exit {code}", flush=True)


with tempfile.TemporaryDirectory() as scratch:
    baseline, candidate, page = (Path(scratch, name) for name in ("baseline", "candidate", "page.html"))
    for seed in range(20):
        folder = (baseline if seed < 10 else candidate) / str(seed % 10 + 1)
        subprocess.run([BUILD / "bin" / "large_job", folder, "16384", "250", str(seed)], check=True)
    for label, run in (("one launch", baseline / "1"), ("10 launches", baseline)):
        measure(f"diagnose, {label}", "diagnose", run)
        measure(f"report, {label}", "report", run, "--html", page)
        print(f"its page: {page.stat().st_size / 1e6:.1f} MB")
    measure("compare, 10 launches a side", "compare", baseline, candidate)
