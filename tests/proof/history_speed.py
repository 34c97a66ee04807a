"""Times `history` and `report` on a made-up year of nights: 200 cases, each with 8 ranks and 3 kernels."""

import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from conftest import ringside
from made_up import detailed_case, write_run
from nights import name_of

with tempfile.TemporaryDirectory() as scratch:
    year, page, draw = Path(scratch, "year"), Path(scratch, "page.html"), random.Random(1)
    for night in range(365):
        level = 12 if night >= 300 else 10
        write_run(
            year / name_of(night),
            [detailed_case(16 * (i + 1), level * draw.lognormvariate(0, 0.03)) for i in range(200)],
        )
    print(f"{sum(file.stat().st_size for file in year.rglob('report.json')) / 1e6:.0f} MB of reports")
    outputs = [f"--{name}={scratch}/{name}" for name in ("json", "junit", "markdown", "prometheus")]
    for command in (["history", year, *outputs], ["report", year, "--html", page]):
        start = time.perf_counter()
        done = ringside(*command)
        print(f"{command[0]}: {time.perf_counter() - start:.1f} s; {done.stdout.splitlines()[-1]}")
    print(f"its page: {page.stat().st_size / 1e6:.1f} MB")
