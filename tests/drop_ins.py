"""Runs the drop-in commands, and reads what they print."""

import re
import time
from collections import namedtuple
from pathlib import Path

from conftest import BUILD, execute

FOLDER = BUILD / "libexec" / "ringside"

Half = namedtuple("Half", "time algbw busbw wrong")
Row = namedtuple("Row", "size count type redop root first second")


def rows_of(text):
    rows = []
    for line in text.splitlines():
        if re.match(r" *\d+ +\d+ ", line):
            size, count, dtype, redop, root, *cells = line.split()
            assert len(cells) == 8, line
            halves = [Half(*map(float, cells[at : at + 3]), cells[at + 3]) for at in (0, 4)]
            rows.append(Row(int(size), int(count), dtype, redop, int(root), *halves))
    return rows


def drop_in(command, **options):
    """Runs a command line whose words have no spaces. The result gains `rows`."""
    name, *words = command.split()
    done = execute([FOLDER / name, *words], **options)
    done.rows = rows_of(done.stdout)
    return done


def figures(text, label):
    """The avg, min and max on the one line of mscclpp_ep_bench's summary that starts with the label."""
    (line,) = [line for line in text.splitlines() if line.startswith(label)]
    return {name: float(value) for name, value in re.findall(r"(avg|min|max)=(\d+\.\d\d)\b", line)}


def processes_with(variable):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if variable.encode() in path.read_bytes().split(b"\0"):
                found.append(path.parent.name)
        except OSError:
            continue
    return found


def await_no_process_with(variable):
    deadline = time.monotonic() + 20
    while left := processes_with(variable):
        assert time.monotonic() < deadline, left
        time.sleep(0.1)
