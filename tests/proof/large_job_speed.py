"""Times the commands that read results, at 16,384 ranks and 250 cases. Needs 11 GB of disk."""

import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from conftest import BUILD
from timing import measure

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
