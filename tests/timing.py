"""Times the program, for the scripts in proof/."""

import os
import subprocess
import time

from conftest import RINGSIDE


def measure(label, *arguments):
    start = time.perf_counter()
    child = subprocess.Popen([RINGSIDE, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds, code = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
    print(f"{label}: {seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB, exit {code}", flush=True)
