"""`ringside anonymize`, and `report --anonymize`."""

import json
import socket

import pytest
from conftest import BUILD, execute, ringside
from made_up import case, unmeasured, write_launches, write_run
from made_up_cluster import write_cluster
from nights import history, name_of, step, write_nights
from pair_tables import diagnose, link_rows, write_links_run


def all_text(folder):
    return "".join(str(path.relative_to(folder)) + path.read_text() for path in folder.rglob("*.*"))


def copy_of(source):
    done = ringside("anonymize", source, "--out", source.with_name("copy"))
    assert done.returncode == 0, done.stderr
    return source.with_name("copy")


def test_nothing_of_the_site_is_left_in_a_copy_or_a_page(tmp_path):
    swept = case(8, 5, suffix="/env=NCCL_SOCKET_IFNAME=acme0")
    swept["params"] |= {"env": "NCCL_SOCKET_IFNAME=acme0", "plugin": "/opt/acme/libring.so"}
    swept["resolved"] = {"algorithm": "ring", "warning": "acme is slow", "own": "acme", "blocks": 4}
    site = {
        "name": "acme-nightly",
        "command": ["ringside", "run", "/home/acme/a.json"],
        "config": {"name": "acme"},
        "versions": {"nccl": "2.28", "nccl_path": "libacme.so", "env[acme].nccl": "2"},
        "environment": {"NCCL_IB_HCA": "acme", "NCCL_NET": "acme", "env[acme].NCCL_IB_DISABLE": "1"},
        "hosts": [{"name": "acme-a", "ranks": [0]}, {"name": "acme-b", "ranks": [1]}],
        "gpus": [{"uuid": "GPU-acme", "name": "H100", "host": "acme-b"}],
        "topology": [{"name": "acme-a", "alike": ["acme-b"], "driver_fault": "acme"}],
        "resumed_from": [{"hosts": [{"name": "acme-c"}]}],
        "stall": {
            "step": "round 1 (acme-a:0 and acme-b:1 alone)",
            "ranks": [{"rank": 1, "host": "acme-b", "evidence": "acme"}],
        },
    }
    cases = [swept, unmeasured(9, "error", "acme-b: no route to acme.example")]
    runs = write_launches(tmp_path / "acme" / "runs", lambda speed: cases, 2, status="error", **site)
    (runs / "1" / "launch.log").write_text("acme")
    (runs / "3").mkdir()
    copy = copy_of(runs)
    assert "acme" not in all_text(copy) and (copy / "3").is_dir()
    report = json.loads((copy / "2" / "report.json").read_text())
    assert [host["name"] for host in report["run"]["hosts"]] == ["host1", "host2"]
    assert report["run"]["gpus"][0]["host"] == "host2" and report["run"]["versions"] == {"nccl": "2.28"}
    assert report["cases"][0]["id"].endswith("/env=env2") and report["cases"][0]["time_us"]["p50"] == 5
    assert report["cases"][0]["resolved"] == {"algorithm": "ring", "blocks": 4}

    scratch = tmp_path / "acme-scratch"
    scratch.mkdir()
    page = tmp_path / "page.html"
    done = ringside("report", runs, runs / "1", "--anonymize", "--html", page, env={"TMPDIR": str(scratch)})
    assert done.returncode == 0 and "acme" not in page.read_text() and not list(scratch.iterdir())
    assert "acme" not in ringside("report", runs, "--anonymize").stdout


def test_a_real_run_loses_its_host_and_paths_and_keeps_its_figures(run, tmp_path):
    out = run("--op", "all_reduce", "--size", "1K", "--backend", "mpi", "--memory", "host").out
    text = all_text(copy_of(out))
    assert f'"{socket.gethostname()}"' not in text and str(tmp_path) not in text and str(BUILD) not in text
    assert (tmp_path / "copy" / "cases.csv").read_text() == (out / "cases.csv").read_text()


def test_an_acceptance_keeps_its_verdict(tmp_path):
    folder = write_cluster(tmp_path / "out", link=lambda a, b: 0.5 if (3, 2) in (a, b) else 1)
    before, after = diagnose(folder), diagnose(copy_of(folder))
    [host] = before.found["exclude"]
    assert after.found["exclude"] == ["host4"] and f'"{host}"' not in all_text(tmp_path / "copy")
    for name in ("verdict", "figures", "tests"):
        assert after.found[name] == before.found[name]
    assert {row["from"] for row in link_rows(tmp_path / "copy" / "links")} == {
        f"host{i}" for i in range(1, 5)
    }


def test_a_history_keeps_its_findings(tmp_path):
    nights = write_nights(tmp_path / "nights", 14, step(8, 1.5))
    assert history(nights, "--accept", "all").changes == history(copy_of(nights)).changes


def test_a_history_still_says_that_a_setting_changed_and_that_a_night_was_spoilt(tmp_path):
    def edit(night, run):
        run["environment"] = {"NCCL_ALGO": "Tree" if night >= 8 else "Ring"}

    nights = write_nights(tmp_path / "nights", 14, step(8, 1.5), edit=edit)
    (nights / name_of(13) / "report.json").write_text("{")
    done = history(copy_of(nights))
    assert "left_out: settings1 -> settings2" in done.stdout and "the latest run is not whole" in done.stdout


def test_runs_of_one_name_are_told_apart_without_their_paths(tmp_path):
    for name in ("x/a", "x/b", "y/a", "y/b"):
        write_run(tmp_path / name, [case(8, 1)])
    printed = ringside("report", tmp_path / "x", tmp_path / "y", "--anonymize", "--html", tmp_path / "page")
    assert printed.returncode == 0 and '"label": "y/a"' in (tmp_path / "page").read_text()


def test_a_large_job_keeps_every_rank(tmp_path):
    assert execute([BUILD / "bin" / "large_job", tmp_path / "run", 512, 5, 1, 401, 7]).returncode == 0
    copy = copy_of(tmp_path / "run")
    assert {path.name for path in (copy / "ranks").iterdir()} == {
        path.name for path in (tmp_path / "run" / "ranks").iterdir()
    }
    assert "node0" not in all_text(copy) and diagnose(copy).found["exclude"] == ["host51", "host8"]


@pytest.mark.parametrize("out", ["run", "run/inside", "other"])
def test_it_writes_over_nothing(tmp_path, out):
    for name in ("run", "other"):
        write_run(tmp_path / name, [case(8, 1)], name="kept")
    before = all_text(tmp_path)
    assert ringside("anonymize", tmp_path / "run", "--out", tmp_path / out).returncode == 2
    assert all_text(tmp_path) == before


def test_what_cannot_be_cleaned_is_refused_and_leaves_no_copy(tmp_path):
    write_links_run(tmp_path / "run", "from,to,bandwidth_gb_s,rack\na,b,1,acme\n")
    done = ringside("anonymize", tmp_path / "run", "--out", tmp_path / "copy")
    assert done.returncode == 2 and "'rack'" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
