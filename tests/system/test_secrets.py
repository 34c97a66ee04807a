"""No way into a report or its page carries a secret. unit/secrets_test.cpp has the filter's rules."""

import json

from conftest import RINGSIDE, SOURCE, execute, ringside
from faults import ON_HOST, report_of, shim
from made_up import case, write_run
from test_report import page_of

SECRET = "hunter2"
SECRETS = {"NCCL_DB_PASS": SECRET, "RCCL_API_TOKEN": SECRET, "NCCL_STORE": f"redis://me:{SECRET}@db:1"}
HARMLESS = {"NCCL_IB_PKEY": "3", "FI_PROVIDER": "tcp", "RCCL_MSCCL_ENABLE": "0", "HSA_XNACK": "1"}
RECORDED = HARMLESS | {"NCCL_STORE": "redis://***@db:1"}


def assert_clean(folder, tmp_path):
    assert SECRET not in page_of(tmp_path, folder)[0]
    assert [file.name for file in folder.iterdir() if SECRET in file.read_text()] == []


def test_the_environment_nccls_file_and_the_config(run, tmp_path):
    conf = tmp_path / "nccl.conf"
    conf.write_text("".join(f"{name}={value}\n" for name, value in (SECRETS | HARMLESS).items()))
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"name": f"ftp://me:{SECRET}@a", "sweeps": [{"size": 8}]}))
    env = SECRETS | HARMLESS | {"NCCL_CONF_FILE": str(conf)}
    done = run(config, *ON_HOST, ranks=None, env=env)
    from_file = {f"NCCL_CONF_FILE:{name}": value for name, value in RECORDED.items()}
    assert (RECORDED | from_file).items() <= done.report["run"]["environment"].items()
    assert_clean(done.out, tmp_path)
    again = ringside("run", config, *ON_HOST, "--resume", "--out", done.out, env=env)
    assert again.returncode == 0, again.stderr


def test_the_command_of_a_job_that_ends_before_it_is_refused(tmp_path):
    out = tmp_path / "run"
    execute([*shim("init", "term", 0), RINGSIDE, "run", "--env", f"DB_PWD={SECRET}", "--out", out], ranks=1)
    assert "DB_PWD=***" in report_of(out)["run"]["command"]
    assert_clean(out, tmp_path)


def test_an_imported_file(tmp_path):
    log = json.loads((SOURCE / "tests" / "data" / "import" / "nccl_tests.json").read_text())
    log["env"] = [f"{name}={value}" for name, value in (SECRETS | HARMLESS | {"HOME": "/home/me"}).items()]
    log["args"] += ["--token", SECRET]
    log["errors"] = [f"cannot reach https://me:{SECRET}@a"]
    (tmp_path / "log.json").write_text(json.dumps(log))
    ringside("import", tmp_path / "log.json", "--ranks", 4, "--out", tmp_path / "run")
    assert report_of(tmp_path / "run")["run"]["environment"] == RECORDED
    assert_clean(tmp_path / "run", tmp_path)


def test_an_old_report_that_holds_some(tmp_path):
    labels = [f"A=1+DB_PWD={SECRET}{end}" for end in "ab"]
    cases = [case(8, 1, suffix=f"/env={label}") for label in labels]
    for each, label in zip(cases, labels, strict=True):
        each["params"]["env"] = label
    swept = {
        f"env[{labels[0]}]": "ok",
        f"env[{labels[0]}].DB_PWD": SECRET,
        "/etc/nccl.conf:NCCL_PASS": SECRET,
    }
    old = write_run(
        tmp_path / "old",
        cases,
        environment=SECRETS | HARMLESS | swept,
        command=["ringside", "run", f"--env={labels[0]}"],
        config={"sweeps": [{"env": [{"DB_PWD": [SECRET]}, labels[1]], "token_spread": 0.5}]},
    )
    page, [shown] = page_of(tmp_path, old)
    assert SECRET not in page and RECORDED.items() <= shown["report"]["run"]["environment"].items()
    assert len({each["id"] for each in shown["report"]["cases"]}) == 2
    assert shown["report"]["run"]["config"]["sweeps"][0]["token_spread"] == 0.5
    compared = ringside("compare", old, write_run(tmp_path / "new", [case(8, 1)]))
    assert "NCCL_STORE" in compared.stdout and SECRET not in compared.stdout
