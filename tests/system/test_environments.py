"""The axis `env`: planning it, and a job for each environment under `ringside launch`."""

import json
import os
import shlex

import pytest
from conftest import LOCAL_MPI, MPIEXEC, RINGSIDE, execute, ringside
from made_up import case, write_run

ONE_CASE = {"backend": "mpi", "memory": "host", "size": 64, "warmup": 1, "iterations": 3}
ID = "all_reduce/mpi/host/ranks=2/size=64"
open_mpi_4 = pytest.mark.skipif(
    "OpenRTE" not in execute([MPIEXEC, "--version"]).stdout,
    reason="needs Open MPI 4, whose daemons can be kept to loopback",
)


@pytest.fixture
def config(tmp_path):
    def write(env, **axes):
        path = tmp_path / "config.json"
        path.write_text(json.dumps({"sweeps": [{**ONE_CASE, **axes, "env": env}]}))
        return path

    return write


def labels(*arguments):
    done = ringside("plan", *arguments, "--ranks", 2)
    assert done.returncode == 0, done.stderr
    return [line.removeprefix(ID).removeprefix("/env=") for line in done.stdout.splitlines()]


def test_an_object_is_a_product_and_ids_spell_it_out(config):
    path = config([{}, {"NCCL_PROTO": [None, "LL"], "NCCL_ALGO": [None, "Ring"]}, "B=rc,sm A=1", {"C": True}])
    both = "NCCL_ALGO=Ring+NCCL_PROTO=LL"
    assert labels(path) == ["", "NCCL_ALGO=Ring", "NCCL_PROTO=LL", both, "A=1+B=rc,sm", "C=1"]
    assert labels(path, "--only", f"env={both},default") == ["", both]
    assert labels(path, "--env", "UCX_TLS=rc,sm,default,B=2 A=1") == ["UCX_TLS=rc,sm", "", "A=1+B=2"]


def test_ids_hold_no_path_and_never_change(config):
    paths = ["/opt/old/libnccl.so.2", "/opt/new/libnccl.so.2"]
    path = config([{"RINGSIDE_NCCL": paths}, {"name": "nccl-2.30", "RINGSIDE_NCCL": paths[1]}])
    assert labels(path) == [
        "RINGSIDE_NCCL=libnccl.so.2~1d961167",
        "RINGSIDE_NCCL=libnccl.so.2~4f0ee930",
        "nccl-2.30",
    ]
    assert labels(path, "--only", "env=nccl-2.30") == ["nccl-2.30"]


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"HF_TOKEN": "hunter2"}, "HF_TOKEN looks like a secret"),
        ("NCCL_IB_PKEY=1 AWS_SECRET_ACCESS_KEY=hunter2", "AWS_SECRET_ACCESS_KEY looks like a secret"),
        ({"PROXY": "http://me:hunter2@proxy"}, "PROXY looks like a secret"),
        ({"DB_PWD": "hunter2"}, "DB_PWD looks like a secret"),
        ({"STORE": "https://a/b?token=hunter2"}, "STORE looks like a secret"),
        ({"A B": 1}, "no variable's name"),
        ({"A": []}, "empty"),
        ({"A": "x\ny"}, "control character"),
        ({"name": "x", "A": [1, 2]}, "two environments are called x"),
        ({"name": "default", "A": 1}, "sets nothing"),
        ("Ring", "expected NAME=VALUE"),
        ({name: list(range(10)) for name in "ABCDEFGHIJKL"}, "over 500 environments"),
    ],
)
def test_a_bad_environment_is_refused_and_no_secret_is_shown(config, env, cause):
    done = ringside("plan", config(env), "--ranks", 2)
    assert done.returncode == 2 and cause in done.stderr and "hunter2" not in done.stderr


def test_a_row_names_its_environment_in_full(config, run):
    assert " env=A=true" in run(config("A=true"), ranks=None, env={"A": "true"}).stdout


def test_run_varies_nothing_in_place(config, run):
    path = config({"UCX_TLS": ["sm", "self"]})
    several = run(path, ranks=None)
    assert several.returncode == 2 and "ringside launch" in several.stderr and several.report is None

    one = ["run", path, "--only", "env=UCX_TLS=sm", "--out", path.parent / "out"]
    partly = execute(["env", "UCX_TLS=sm", RINGSIDE, *one, ":", "-np", 1, RINGSIDE, *one], ranks=1)
    assert "rank 1: this rank was not started with UCX_TLS=sm" in partly.stderr and partly.returncode != 0

    done = run(path, "--only", "env=UCX_TLS=sm", ranks=None, env={"UCX_TLS": "sm"})
    assert [each["params"]["env"] for each in done.report["cases"]] == ["UCX_TLS=sm"]


@pytest.fixture
def launcher(tmp_path):
    """Starts two ranks on a host that inherits nothing: this one, behind a stand-in for ssh."""
    agent = tmp_path / "agent"
    agent.write_text(f'#!/bin/sh\nshift\nexec env -i PATH={shlex.quote(os.environ["PATH"])} sh -c "$*"\n')
    agent.chmod(0o755)
    words = [MPIEXEC, "--mca", "plm_rsh_agent", agent, "--mca", "oob_tcp_if_include", "lo"]
    return [*words, "-x", f"ASAN_OPTIONS={LOCAL_MPI['ASAN_OPTIONS']}", "--host", "127.0.0.2:2", "-np", 2]


@open_mpi_4
def test_a_sides_settings_reach_other_hosts_and_keep_what_a_wrapper_adds(config, launcher, tmp_path):
    wrapper = tmp_path / "rank.sh"
    wrapper.write_text(
        'echo "inherited [$NCCL_ALGO]"; export NCCL_LONGER=site:new NCCL_OTHER=newer\n'
        f'exec {shlex.quote(str(RINGSIDE))} run {config({})} "$@"\n'
    )
    settings = ["NCCL_ALGO=Tree", "NCCL_LONGER=new", "NCCL_OTHER=new", "HF_TOKEN=hunter2"]
    flags = [word for setting in settings for word in ("--candidate-env", setting)]
    out = tmp_path / "runs"
    done = ringside("launch", "--repeat", 1, "--out", out, *flags, "--", *launcher, "sh", wrapper)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "inherited []" in (out / "candidate" / "1" / "launch.log").read_text()

    def seen(side):
        text = (out / side / "1" / "report.json").read_text()
        assert "hunter2" not in text
        return [
            json.loads(text)["run"]["environment"].get(f"NCCL_{name}") for name in ("ALGO", "LONGER", "OTHER")
        ]

    assert seen("baseline") == [None, "site:new", "newer"]
    assert seen("candidate") == ["Tree", "site:new", "new"]


@open_mpi_4
def test_an_mca_parameter_reaches_other_hosts(config, launcher, tmp_path):
    """MPI cannot start without the swept value."""
    path = config({"OMPI_MCA_pml": "ob1", "UCX_TLS": ["sm", "self,sm"]})
    wrapper = tmp_path / "rank.sh"
    wrapper.write_text(
        f'echo "inherited [$UCX_TLS]"; [ "$OMPI_RINGSIDE_ENV" = ask ] || export OMPI_MCA_pml=absent\n'
        f'exec {shlex.quote(str(RINGSIDE))} run {path} "$@"\n'
    )
    out = tmp_path / "runs"
    done = ringside("launch", "--repeat", 1, "--out", out, "--", *launcher, "sh", wrapper)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "inherited []" in (out / "1" / "env-2" / "launch.log").read_text()
    own = json.loads((out / "1" / "env-2" / "report.json").read_text())["run"]["environment"]
    assert (own["UCX_TLS"], own["OMPI_MCA_pml"]) == ("self,sm", "ob1")
    merged = json.loads((out / "1" / "report.json").read_text())
    assert [each["id"] for each in merged["cases"]] == [
        f"{ID}/env=OMPI_MCA_pml=ob1+UCX_TLS={value}" for value in ("sm", "self,sm")
    ]
    assert merged["status"] == "ok" and merged["run"]["planned_cases"] == 2
    assert "UCX_TLS" not in merged["run"]["environment"]
    assert ringside("report", out, "--html", tmp_path / "page.html").returncode == 0


def test_the_environments_are_learnt_from_a_job_whose_output_is_thrown_away(config, tmp_path):
    script = f"{shlex.quote(str(RINGSIDE))} run {config({'A': [1, 2]})} >/dev/null 2>&1"
    done = ringside("launch", "--repeat", 1, "--out", tmp_path / "runs", "--", "sh", "-c", script, "sh")
    assert done.returncode == 0, done.stdout + done.stderr
    merged = json.loads((tmp_path / "runs" / "1" / "report.json").read_text())
    assert [each["params"]["env"] for each in merged["cases"]] == ["A=1", "A=2"]


@pytest.fixture
def fake(tmp_path):
    """Lists an environment for each of its first words, and does in each job what $WHAT says."""
    for what in ("good", "fine", "well"):
        write_run(tmp_path / what, [case(8, 1, suffix=f"/env=WHAT={what}")])
    skipped = case(8, 1, suffix="/env=WHAT=skip", status="skipped", reason="NCCL rejects this")
    report = write_run(tmp_path / "skip", [skipped], "error") / "report.json"
    report.write_text(json.dumps(json.loads(report.read_text()) | {"cause": "nothing_ran"}))

    def launch(*whats, flags=(), repeat=1):
        (tmp_path / "environments.jsonl").write_text(
            "".join(f"{json.dumps([w, {'WHAT': w}])}\n" for w in whats)
        )
        (tmp_path / "job.sh").write_text(
            'if [ "$OMPI_RINGSIDE_ENV" = ask ]; then cp environments.jsonl "$2"; exit 2; fi\n'
            'echo "$SIDE$WHAT" >> order\n'
            "case $WHAT in die) kill -9 $$;; hang) exec sleep 60;; esac\n"
            'sed "s/[0-9:]*Z/$$/" $WHAT/report.json > "$2/report.json"\n'  # each job has its own start
        )
        done = ringside(
            "launch", "--repeat", repeat, "--out", "runs", *flags, "--", "sh", "job.sh", cwd=tmp_path
        )
        first = tmp_path / "runs" / "1" / "report.json"
        done.report = json.loads(first.read_text()) if first.exists() else None
        order = tmp_path / "order"
        done.order = order.read_text().split() if order.exists() else []
        return done

    return launch


def test_jobs_are_interleaved_and_the_gate_reads_the_result(fake, tmp_path):
    done = fake(
        "good", "fine", "well", repeat=6, flags=["--baseline-env", "SIDE=A", "--candidate-env", "SIDE=B"]
    )
    assert done.returncode == 0, done.stderr
    assert "runs/candidate: launches x environments = 6 x 3 = 18 jobs" in done.stdout
    assert "".join(job[0] for job in done.order[:12]) == "ABABABBABABA"
    rounds = {tuple(job[1:] for job in done.order[at : at + 6 : 2]) for at in range(0, 36, 6)}
    assert len(rounds) > 2 and all(sorted(each) == ["fine", "good", "well"] for each in rounds)
    assert ringside("compare", "runs/baseline", "runs/candidate", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("WHAT=well", "good would override it"), (f"PATH={os.environ['PATH']}", "PATH is already exported")],
    ids=["swept", "exported"],
)
def test_a_sides_setting_that_would_change_nothing_is_refused(fake, tmp_path, setting, cause):
    done = fake("good", "fine", flags=["--candidate-env", setting])
    assert done.returncode == 2 and cause in done.stderr
    assert done.order == [] and not list(tmp_path.glob("runs/*/1"))


@pytest.mark.parametrize(("what", "code", "status"), [("die", 5, "error"), ("hang", 4, "timeout")])
def test_a_job_that_fails_loses_no_other_and_fails_the_launch(fake, what, code, status):
    done = fake("good", what, "fine", flags=["--timeout", 2])
    assert (done.returncode, done.report["status"]) == (code, status)
    assert done.report["reason"].startswith(f"env {what}: ") and len(done.report["cases"]) == 2
    assert done.report["run"]["environment"][f"env[{what}]"] == status


@pytest.mark.parametrize(("whats", "code"), [(["good", "skip"], 0), (["skip"], 5)])
def test_a_rejected_environment_is_a_skip_unless_nothing_else_runs(fake, whats, code):
    done = fake(*whats)
    assert done.returncode == code and (done.report["status"] == "ok") == (code == 0)
    assert done.report["cases"][-1]["status"] == "skipped"


def test_a_rejected_environment_still_misses_its_expectations(fake, tmp_path):
    path = tmp_path / "skip" / "report.json"
    report = json.loads(path.read_text())
    report["cases"][0]["missed"] = ["no time was measured"]
    path.write_text(json.dumps(report))
    done = fake("good", "skip")
    assert (done.returncode, done.report["missed_expectations"]) == (1, 1)
