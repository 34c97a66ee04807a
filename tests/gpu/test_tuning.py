"""NCCL's recorded choices, its plugins and the tuner."""

import pytest
from conftest import BUILD
from gpus import gpu_under_mps, skip_without_nccl  # noqa: F401

TUNER = next(BUILD.glob("lib*/libnccl-tuner-ringside.so"), None)


@pytest.fixture
def nccl(run):
    def launch(*flags, ranks=2, **env):
        done = run("--backend", "nccl", "--iterations", 3, "--timeout", 30, *flags, ranks=ranks, env=env)
        skip_without_nccl((done.report or {}).get("reason", ""))
        return done

    return launch


def method(case):
    return tuple(case["resolved"][name] for name in ("algorithm", "protocol", "channels"))


def test_a_rejected_combination_is_skipped_and_the_rest_record_the_choice(nccl):
    flags = ["--op", "all_gather,all_reduce", "--size", "4M", "--graph", "false,true"]
    done = nccl(*flags, NCCL_ALGO="Tree", NCCL_PROTO="Simple", NCCL_MAX_NCHANNELS="2")
    assert done.returncode == 0, done.stderr
    cases = done.report["cases"]
    assert all(case["status"] == "skipped" and "NCCL rejects" in case["reason"] for case in cases[:2])
    assert [method(case) for case in cases[2:]] == [("tree", "simple", 2)] * 2
    assert cases[2]["resolved"]["nodes"] == 1 and cases[2]["resolved"]["network"]
    assert "NCCL INFO" not in done.stdout and "NCCL_DEBUG" not in str(done.report["run"]["environment"])


def test_the_tuner_applies_its_table_and_a_users_log_gains_no_line_for_each_call(nccl, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("allreduce,1048576,1048576,tree,ll,3,1,2\nallreduce,0,9999999,tree,ll,1,1,4\n")
    done = nccl(
        *["--size", "1M,4M", "--warmup", 40],
        NCCL_TUNER_PLUGIN=str(TUNER),
        NCCL_TUNER_CONFIG_FILE=str(table),
        NCCL_DEBUG="INFO",
        NCCL_DEBUG_SUBSYS="INIT,COLL",
        NCCL_DEBUG_FILE=str(tmp_path / "nccl.%p.log"),
    )
    assert done.returncode == 0, done.stderr
    tuned, left = done.report["cases"]
    assert method(tuned) == ("tree", "ll", 3) and tuned["resolved"]["tuner"] == "ringside"
    assert method(left)[0] == "ring" and method(left)[2] > 1
    logs = [path.read_text() for path in tmp_path.glob("nccl.*.log")]
    assert len(logs) == 2 and all("Init COMPLETE" in log and log.count("opCount") > 80 for log in logs)
    assert sum(log.count("Bytes -> Algo") for log in logs) == 2


def test_a_ring_rule_leaves_fp8_on_over_8_ranks_to_nccl(nccl, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("allreduce,0,9999999,ring,simple,2,-1,-1\n")
    flags = ["--size", "4K,4M", "--dtype", "bf16,fp8_e4m3", "--warmup", 1]
    done = nccl(*flags, ranks=9, NCCL_TUNER_PLUGIN=str(TUNER), NCCL_TUNER_CONFIG_FILE=str(table))
    assert done.returncode == 0, done.stderr
    ran = [case for case in done.report["cases"] if case["status"] == "ok"]
    if len(ran) < 4:
        pytest.skip(done.report["cases"][-1]["reason"])
    assert [method(case)[0] == "ring" for case in ran] == [True, True, False, False]


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"NCCL_NET_PLUGIN": "absent"}, "NCCL_NET_PLUGIN is absent, but NCCL did not load it"),
        ({"NCCL_TUNER_PLUGIN": "absent"}, "NCCL_TUNER_PLUGIN is absent, but NCCL did not load it"),
        ({"NCCL_TUNER_PLUGIN": str(TUNER), "NCCL_TUNER_CONFIG_FILE": __file__}, "a rule has 8 to 10 cells"),
    ],
)
def test_a_plugin_that_does_not_work_is_an_error(nccl, env, cause):
    done = nccl("--size", "4K", **env)
    assert done.report["status"] == "error" and cause in done.report["reason"], done.report["reason"]
