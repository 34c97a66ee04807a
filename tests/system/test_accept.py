"""`ringside accept` with no GPU, on hosts that a preloaded library pretends."""

import csv
import json
import os

import pytest
from conftest import BUILD, RINGSIDE, SOURCE, execute
from faults import shim
from pair_tables import SMALL_LINKS, diagnose, link_rows

QUICK = [*SMALL_LINKS, "--threshold", "60%"]  # the test machine is busy


def accept(out, *flags, ranks=4, before=(), spec=None):
    if spec is not None:
        (out.parent / "spec.json").write_text(json.dumps(spec))
        flags = [*flags, "--spec", out.parent / "spec.json"]
    done = execute([*before, RINGSIDE, "accept", "--out", out, *flags], ranks=ranks)
    if (out / "diagnosis.json").exists():
        done.found = json.loads((out / "diagnosis.json").read_text())
        done.named = [(suspect["kind"], suspect["name"]) for suspect in done.found["suspects"]]
        done.gaps = "\n".join(done.found["not_judged"])
        done.finished = [
            s["stage"] for s in json.loads((out / "accept.json").read_text())["stages"] if s["finished"]
        ]
    return done


def on_hosts(fault="none"):
    """A large message takes 10 ms, which for 64 KiB is 0.052 Gbit/s."""
    return ["env", f"LD_PRELOAD={BUILD / 'tests' / 'libslow_links.so'}", "RANKS_PER_HOST=1", f"FAULT={fault}"]


def make_pairs_steady(run):
    rows = [row | {"bandwidth_gb_s": 0.0064, "latency_us": 7, "spread": 0} for row in link_rows(run)]
    with (run / "links.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def test_the_network_stages_run_on_mpi_and_diagnose_agrees(tmp_path):
    out = tmp_path / "out"
    done = accept(out, *QUICK, before=on_hosts(), spec={"hosts": 4, "nic_gbit_s": 0.025})
    verdict = done.found["verdict"]  # it depends on how busy the test machine is
    assert done.returncode == {"healthy": 0, "suspects": 1, "inconclusive": 6}[verdict], done.stderr
    assert done.finished == ["survey", "links", "load", "job"]
    assert "gpus: the stage did not run, since there is no GPU" in done.gaps
    assert {figure["stage"] for figure in done.found["figures"]} == {"links", "load", "job"}
    assert "making the job's communicator" in done.stdout
    assert done.stdout.count("verdict: ") == 1
    assert diagnose(out).found == done.found
    assert f"Cluster acceptance: {verdict}" in (out / "report.html").read_text()

    for stage in ("links", "load"):
        make_pairs_steady(out / stage)
    assert diagnose(out).found["verdict"] == "healthy"
    (tmp_path / "dearer.json").write_text('{"nic_gbit_s": 0.2}')
    assert diagnose(out, "--spec", tmp_path / "dearer.json").named == [("cluster", "network")]
    (tmp_path / "idle.json").write_text('{"nic_gbit_s": 0.025, "nics_per_host": 8}')
    assert "start a rank for each" in diagnose(out, "--spec", tmp_path / "idle.json").gaps
    (tmp_path / "none.json").write_text("{}")
    assert diagnose(out, "--spec", tmp_path / "none.json").found["verdict"] == "inconclusive"
    (out / "load" / "report.json").unlink()
    assert "load: the stage's results are missing" in diagnose(out).gaps


@pytest.mark.slow
def test_a_slow_host_is_named_once_and_excluded(tmp_path):
    done = accept(tmp_path / "out", *QUICK, "--quick", before=on_hosts("nic"), spec={"hosts": 5})
    assert done.returncode == 1 and done.named == [("host", "host3"), ("cluster", "spec")], done.stdout
    assert "confirmed alone" in done.found["suspects"][0]["evidence"][0]
    assert done.found["exclude"] == ["host3"]
    assert "--quick can miss" in done.gaps


@pytest.mark.parametrize("ranks", [1, 2])
def test_one_host_without_gpus_is_not_healthy(tmp_path, ranks):
    done = accept(tmp_path / "out", *QUICK, ranks=ranks)
    assert done.returncode == 6, done.stdout + done.stderr
    assert "load: the stage did not run, since the job has one host" in done.gaps


def test_a_broken_driver_leaves_the_network_stages_and_no_pass(tmp_path):
    libraries = [BUILD / "tests" / "broken_driver", BUILD / "tests" / "nvml"]
    before = ["env", f"LD_LIBRARY_PATH={':'.join(map(str, libraries))}", *on_hosts()[1:]]
    done = accept(tmp_path / "out", *QUICK[4:], before=before, spec={"nic_gbit_s": 0.025})
    assert done.returncode == 1, done.stdout + done.stderr
    assert done.finished == ["survey", "links", "load", "job"]
    assert "gpus: the stage did not run, since rank 0 on host0 has no usable GPU" in done.gaps
    assert "not measured with NCCL" in done.gaps


def test_wrong_data_is_a_suspect_and_exits_3(tmp_path):
    done = accept(tmp_path / "out", *QUICK, before=on_hosts("corrupt"))
    assert done.returncode == 3 and ("link", "host1 <-> host3") in done.named, done.stdout + done.stderr
    assert done.finished == ["survey", "links", "load", "job"]


@pytest.mark.parametrize("rank", [0, 2])
def test_a_stall_leaves_the_finished_stages_and_names_the_rank(tmp_path, rank):
    out = tmp_path / "out"
    done = accept(out, *QUICK, "--timeout", 4, before=shim("all_reduce", "stop", rank))
    assert done.returncode == 4, done.stdout + done.stderr
    assert (done.found["suspects"][0]["kind"], done.found["suspects"][0]["ranks"]) == ("rank", [rank])
    assert done.finished == ["survey"] and "links: the stage did not finish" in done.gaps
    assert len(link_rows(out / "links")) >= 12
    assert "it held the job up" in (out / "report.html").read_text()


@pytest.mark.parametrize("rank", [0, 2])
def test_a_dead_rank_is_named_before_the_launcher_kills_the_rest(tmp_path, rank):
    launcher = ["--mca", "odls_base_sigkill_timeout", 1]  # Open MPI 4's default
    done = accept(tmp_path / "out", *QUICK, before=[*launcher, *shim("all_reduce", "kill", rank)])
    assert done.returncode not in (0, 1, 6)
    assert done.found["suspects"][0]["ranks"] == [rank], done.stdout + done.stderr
    assert done.finished == ["survey"]


def test_a_stall_in_start_up_leaves_no_earlier_verdict(tmp_path):
    out = tmp_path / "out"
    accept(out, *QUICK, ranks=2)
    done = accept(out, *QUICK, "--overwrite", "--timeout", 3, ranks=2, before=shim("init", "sleep", 1))
    assert done.returncode == 4 and done.found["suspects"][0]["ranks"] == [1], done.stdout + done.stderr
    assert done.finished == [] and not (out / "links").exists()


def test_results_are_replaced_only_when_asked_and_other_files_stay(tmp_path):
    out = tmp_path / "out"
    accept(out, *QUICK, ranks=2)
    (out / "links" / "notes.txt").write_text("mine")
    before = (out / "accept.json").read_text()
    refused = accept(out, *QUICK, ranks=1)
    assert refused.returncode == 2 and "--overwrite" in refused.stderr
    assert accept(out, "--overwrite", ranks=1, spec={"hots": 1}).returncode == 2
    assert (out / "accept.json").read_text() == before
    assert accept(out, "--overwrite", ranks=1).finished == ["survey"]
    assert [path.name for path in (out / "links").iterdir()] == ["notes.txt"]
    assert not (out / "writer.lock").exists()


@pytest.mark.parametrize(
    "flags", [["--size", "0"], ["--backend", "carrier"], ["--spec", "absent.json"], ["--between", "hosts"]]
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, flags):
    done = accept(tmp_path / "out", *flags, ranks=2)
    assert done.returncode == 2 and not (tmp_path / "out").exists(), done.stdout + done.stderr


def test_the_example_script_is_one_srun(tmp_path):
    (tmp_path / "srun").write_text('#!/bin/sh\necho "$@"; exit 6\n')
    (tmp_path / "srun").chmod(0o755)
    env = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "RINGSIDE": "ringside",
        "SLURM_CPUS_ON_NODE": "48",
        "SLURM_TASKS_PER_NODE": "8(x2)",
    }
    done = execute(["bash", SOURCE / "scripts" / "accept.sbatch", "out", "--rounds", 4], env=env)
    (line,) = done.stdout.splitlines()
    assert done.returncode == 6 and line.endswith("ringside accept --out out --rounds 4")
    assert "--cpus-per-task=6" in line


def test_the_example_script_wants_a_task_for_each_gpu():
    env = {"SLURM_TASKS_PER_NODE": "1(x16)", "SLURM_GPUS_ON_NODE": "8"}
    done = execute(["bash", SOURCE / "scripts" / "accept.sbatch", "out"], env=env)
    assert done.returncode == 2 and "--ntasks-per-node=8" in done.stderr
