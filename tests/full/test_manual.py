"""The manual: its commands run, its links lead somewhere, and it names every flag.

Every `sh` block of a page runs in turn, in one folder, unless `<!-- needs ... -->` stands above it.
`small_jobs.py` stands in front of `mpirun` and our programs, and cuts each job down to a moment's work.
"""

import json
import os
import re
import shutil
import sys

import pytest
from conftest import BUILD, MPIEXEC, RINGSIDE, SOURCE, execute, ringside
from nccl_logs import call
from nights import write_nights
from torch_traces import job_events, write_job

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
DATA = SOURCE / "tests" / "data"


def commands_of(page):
    blocks = re.findall(r"^(<!-- needs .* -->\n)?```sh\n((?s:.*?))^```", page.read_text(), re.MULTILINE)
    return "".join(text for needs, text in blocks if not needs)


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    """What the pages take a reader to have: a checkout with a build, and inputs and results of their own."""
    home = tmp_path_factory.mktemp("home")
    for name in ("docs", "scripts"):
        (home / name).symlink_to(SOURCE / name)
    installed = tmp_path_factory.mktemp("installed")
    assert execute(["cmake", "--install", BUILD, "--prefix", installed]).returncode == 0
    (home / "ringside").symlink_to(installed)
    programs = {"bin/mpirun": MPIEXEC, **{f"{folder}/ringside": RINGSIDE for folder in ("bin", "old", "new")}}
    programs |= {
        f"build/release/libexec/ringside/{path.name}": path for path in BUILD.glob("libexec/ringside/*")
    }
    for name, real in programs.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(
            f'#!/bin/sh\nexec "{sys.executable}" "{SOURCE}/tests/full/small_jobs.py" "{real}" "$@"\n'
        )
        (home / name).chmod(0o755)
    for side in ("old", "new"):
        shutil.copy(BUILD / "tests" / "libpull.so", home / side)
    (home / "my-model").mkdir()
    sweep = {"sweeps": [{"op": "all_reduce", "size": "4KiB"}]}
    swept = {"sweeps": [{"op": "all_reduce", "env": {"OMPI_MCA_btl_vader_eager_limit": [4096, 8192]}}]}
    written = {
        "sweep.json": json.dumps(sweep),
        "spec.json": json.dumps({"gpu": "h100-sxm", "nics_per_host": 8, "nic_gbit_s": 400}),
        "that.json": json.dumps(swept),
        "my-model/config.json": json.dumps({"hidden_size": 256, "num_experts": 16, "num_experts_per_tok": 2}),
        "loads.json": json.dumps(list(range(1, 17))),
        **{
            f"nccl.{rank}.log": "".join(call(rank, "AllReduce", 8, 2) for _ in range(200))
            for rank in range(2)
        },
    }
    for name, text in written.items():
        (home / name).write_text(text)
    copies = {"all_reduce.log": "import/nccl_tests.log", "osu_allreduce.txt": "import/osu.log"}
    for name, original in (
        copies | {"host1.xml": "topology/hwloc.xml", "host2.xml": "topology/hwloc.xml"}
    ).items():
        shutil.copy(DATA / original, home / name)
    (home / "old.log").write_text(re.sub(r".*Collective test.*", "", (home / "all_reduce.log").read_text()))
    once = ["--backend", "mpi", "--memory", "host", "--iterations", 2]
    assert ringside("run", "sweep.json", *once, "--out", "earlier", ranks=2, cwd=home).returncode == 0
    for name in ("cluster-a", "cluster-b", "last-month"):
        shutil.copytree(home / "earlier", home / name)
    write_nights(home / "nights", 12)
    write_job(home / "traces", job_events(2))
    return home


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.stem)
def test_the_commands_run(page, users_files, tmp_path):
    home = shutil.copytree(users_files, tmp_path / "home", symlinks=True)
    env = {"PATH": f"{home}/bin:{os.environ['PATH']}", "HOME": str(home), "CUDA_VISIBLE_DEVICES": ""}
    env["RINGSIDE_BACKEND"] = "mpi"
    done = execute(["bash", "-e", "-x", "-o", "pipefail", "-c", commands_of(page)], env=env, cwd=home)
    assert done.returncode == 0, done.stdout[-1500:] + done.stderr[-3000:]


def anchors_of(page):
    headings = re.findall(
        r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL), re.MULTILINE
    )
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            is_installed = (
                target.resolve().is_relative_to(SOURCE / "docs") or target.resolve().parent == SOURCE
            )
            if not is_installed or not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_every_flag_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    commands = re.findall(r"^  (\w+)  ", ringside("--help").stdout, re.MULTILINE)
    flags = {
        flag
        for name in commands
        for flag in re.findall(r"--([a-z][a-z-]+)\b(?!_)", ringside(name, "--help").stdout)
    }
    assert len(flags) > 50
    assert [
        flag
        for flag in sorted(flags)
        if f"--{flag}" not in manual and f"`{flag.replace('-', '_')}`" not in manual
    ] == []
