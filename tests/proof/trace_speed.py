"""Times `replay` and `diagnose` on made-up traces of 1 GB, in which every event is a kernel."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from timing import measure
from torch_traces import arguments, kernel

with tempfile.TemporaryDirectory() as scratch:
    trace = Path(scratch, "trace.json")
    forms = [kernel("gemm", "TIME", 7.5)] * 9 + [kernel("ncclDevKernel_AllReduce", "TIME", 12.5, arguments())]
    texts = [json.dumps(form).split('"TIME"') for form in forms]
    with trace.open("w") as file:
        file.write('{"schemaVersion": 1, "traceEvents": [{}')
        for block in range(sys.maxsize):
            if file.tell() > 1e9:
                break
            times = range(1000 * block, 1000 * block + 1000)
            file.write("".join(f",\n{texts[i % 10][0]}{1e12 + 10 * i}{texts[i % 10][1]}" for i in times))
        file.write("]}")
    print(f"{1000 * block} kernels")
    subprocess.run(["gzip", "--keep", "--fast", trace], check=True)
    for path in (trace, f"{trace}.gz"):
        for command in ("replay", "diagnose"):
            measure(f"{command} {Path(path).name}", command, path)
