"""Times `ringside compare` on 10 made-up launches a side, each case with 8 ranks and 3 kernels."""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from conftest import ringside
from made_up import detailed_case, write_launches


def sweep(count):
    return lambda speed: [detailed_case(16 * (i + 1), 10 * speed) for i in range(count)]


for cases in (1000, 2000, 4000):
    with tempfile.TemporaryDirectory() as scratch:
        sides = [write_launches(Path(scratch, name), sweep(cases)) for name in ("baseline", "candidate")]
        megabytes = sum(file.stat().st_size for file in Path(scratch).rglob("report.json")) / 1e6
        outputs = [f"--{name}={scratch}/{name}" for name in ("json", "junit", "markdown")]
        start = time.perf_counter()
        done = ringside("compare", *sides, *outputs)
        seconds = time.perf_counter() - start
        print(f"{cases} cases, {megabytes:.0f} MB of reports: {seconds:.2f} s, exit {done.returncode}")
