"""`ringside tune`, on launches with chosen figures."""

import itertools
import json
import shutil

import pytest
from conftest import ringside
from made_up import case, summary, unmeasured, write_launches

KIB = 1024
SIZES = [KIB, 4 * KIB, 16 * KIB, 64 * KIB]
TREE = "NCCL_ALGO=Tree"
RING = "NCCL_ALGO=Ring"
ENDLESS = 2**63 - 1


def measured(size, time_us, env="default", method=("ring", "simple", 8), nodes=1, calls=None, **fields):
    one = case(size, time_us, **fields)
    one["params"] |= dict(part.split("=") for part in fields.get("suffix", "").split("/") if "dtype" in part)
    one["id"] += "" if env == "default" else f"/env={env}"
    one["params"] |= {"env": env} | ({"calls": calls} if calls else {})
    one["resolved"] = dict(zip(("algorithm", "protocol", "channels"), method, strict=True), nodes=nodes)
    return one


def tree_wins_when_small(speed, calls=None):
    return [
        one
        for size in SIZES
        for weight in [calls and calls[size]]
        for one in (
            measured(size, 100 * speed, calls=weight),
            measured(size, (50 if size <= 4 * KIB else 200) * speed, TREE, ("tree", "ll", 2), calls=weight),
        )
    ]


@pytest.fixture
def tune(tmp_path):
    def run(make_cases, *flags, count=10, **facts):
        table, found = tmp_path / "table.csv", tmp_path / "found.json"
        runs = write_launches(tmp_path / "runs", make_cases, count, **facts)
        done = ringside("tune", runs, "--out", table, "--json", found, *flags)
        lines = table.read_text().splitlines() if table.exists() else None
        done.rules = lines and [line for line in lines if not line.startswith("#")]
        done.found = json.loads(found.read_text()) if found.exists() else None
        return done

    return run


def test_the_table_holds_the_wins_alone_and_cases_count_equally(tune):
    done = tune(tree_wins_when_small, shared_gpu=True)
    assert (done.returncode, done.rules) == (0, ["allreduce,1024,6144,tree,ll,-1,1,2"])
    assert "counted equally" in done.stdout and "shared a GPU" in done.stdout
    [job] = done.found["jobs"]
    assert job["best"] is None and job["table_gain"]["expected"] == pytest.approx(0.25)
    assert 0.23 < job["table_gain"]["least"] < 0.25


def example_plugin(rules, collective, size, ranks, nodes, runnable=("ring", "tree")):
    """The algorithm, protocol and channels of the first rule that matches and that NCCL can run."""
    for name, low, high, algorithm, protocol, channels, *communicator in (rule.split(",") for rule in rules):
        fits = all(int(cell) in (-1, value) for cell, value in zip(communicator, (nodes, ranks), strict=True))
        if name == collective and int(low) <= size <= int(high) and fits and algorithm in runnable:
            return algorithm, protocol, int(channels)
    return None


def test_the_full_table_has_explicit_channels_for_every_call(tune):
    rules = tune(tree_wins_when_small, "--full").rules
    assert rules[:2] == ["allreduce,0,6144,tree,ll,2,1,2", "allreduce,6145,131072,ring,simple,8,1,2"]
    for name in ("broadcast", "reduce", "allgather", "reducescatter", "allreduce"):
        for ranks in (2, 8, 9):
            assert example_plugin(rules, name, ENDLESS, ranks, 1, ["ring"]) == ("ring", "simple", 64)
        assert example_plugin(rules, name, ENDLESS, 8, 1, ["ring", "tree", "nvls"]) == ("ring", "simple", 64)


def test_the_full_table_puts_no_reduction_on_ring_where_nccl_would_keep_fp8_off_it(tune):
    def cases(speed):
        wide = {"world": 16, "nodes": 2}
        return [
            measured(KIB, 100 * speed, method=("tree", "ll", 8), **wide),
            measured(KIB, 50 * speed, RING, **wide),
            measured(64 * KIB, 100 * speed, **wide),
            measured(KIB, 100 * speed, op="reduce_scatter", **wide),
        ]

    done = tune(cases, "--full")
    assert "may be slower than no table" in done.stdout and done.found["jobs"][0]["table_gain"] is None
    assert example_plugin(done.rules, "allreduce", KIB, 16, 2) == ("tree", "ll", 8)
    assert example_plugin(done.rules, "reducescatter", KIB, 16, 2) == ("ring", "simple", 8)
    for call in itertools.product((KIB, 64 * KIB, ENDLESS), (9, 16), (1, 2)):
        assert example_plugin(done.rules, "allreduce", *call)[0] == "tree"
        for other in ("pat", "nvls"):
            assert example_plugin(done.rules, "reducescatter", *call, ["ring", other])[0] == other


def test_a_rule_ends_before_it_breaks_even_and_at_a_size_beside_which_it_never_ran(tune):
    def cases(speed):
        tree = {KIB: 190, 4 * KIB: 90, 16 * KIB: 150, 64 * KIB: 50}
        return [measured(size, 100 * speed) for size in [*SIZES, 256 * KIB]] + [
            measured(size, time_us * speed, TREE, ("tree", "ll", 2)) for size, time_us in tree.items()
        ]

    assert tune(cases).rules == ["allreduce,3942,5120,tree,ll,-1,1,2", "allreduce,53248,65536,tree,ll,-1,1,2"]
    assert tune(cases, "--full").rules[:5] == [
        "allreduce,0,3941,ring,simple,8,1,2",
        "allreduce,3942,5120,tree,ll,2,1,2",
        "allreduce,5121,53247,ring,simple,8,1,2",
        "allreduce,53248,65536,tree,ll,2,1,2",
        "allreduce,65537,524288,ring,simple,8,1,2",
    ]


def test_calls_decide_the_gain_and_the_best_environment(tune):
    done = tune(lambda speed: tree_wins_when_small(speed, dict(zip(SIZES, [90, 5, 3, 2], strict=True))))
    [job] = done.found["jobs"]
    assert job["total_us"] == pytest.approx(100 * 100, rel=0.01)
    assert job["table_gain"]["expected"] == pytest.approx(0.475)
    assert job["best"]["variables"] == {"NCCL_ALGO": "Tree"}
    assert "best single environment: NCCL_ALGO=Tree: 42.5% less time" in done.stdout


def test_rules_are_for_the_communicator_that_was_measured(tune):
    def cases(speed):
        pairs = [{"ranks": ranks, "size_bytes": KIB, "time_us": summary(1)} for ranks in ([0, 2], [1, 3])]
        grouped = {"op": "all_gather", "world": 4, "suffix": "/group=stride:2", "groups": pairs, "nodes": 2}
        return [
            measured(KIB + 8, 100 * speed, **grouped),
            measured(KIB + 8, 50 * speed, "NCCL_MAX_NCHANNELS=2", ("ring", "simple", 2), **grouped),
            measured(KIB, 100 * speed, world=4, nodes=2),
            measured(KIB, 50 * speed, TREE, ("tree", "ll", 2), world=4, nodes=2),
        ]

    assert tune(cases).rules == [
        "allreduce,1024,1024,tree,ll,-1,2,4",
        "allgather,1024,1024,ring,simple,2,2,2",
    ]


@pytest.mark.parametrize(
    ("env", "method"),
    [
        ("NCCL_BUFFSIZE=1+NCCL_PROTO=LL", ("ring", "ll", 8)),
        ("NCCL_MIN_NCHANNELS=32", ("ring", "simple", 32)),
        ("NCCL_ALGO=Ring", ("ring", "simple", 8)),
        ("NCCL_ALGO=Ring", ("ring", "simple", 4)),
    ],
)
def test_a_gain_that_no_rule_can_bring_about_gets_none(tune, env, method):
    done = tune(lambda speed: [measured(KIB, 100 * speed), measured(KIB, 50 * speed, env, method)])
    assert done.rules == [] and done.found["jobs"][0]["best"]["env"] == env


def variants(speed, *each):
    """One size; each variant is (suffix, calls, the time under Tree, the method under Tree)."""
    return [
        one
        for suffix, calls, time_us, method in each
        for one in (
            measured(KIB, 100 * speed, suffix=suffix, calls=calls),
            measured(KIB, time_us * speed, TREE, method, suffix=suffix, calls=calls),
        )
    ]


def test_variants_of_one_call_share_a_rule_and_each_job_has_its_own_gain(tune):
    tree = ("tree", "ll", 2)
    each = [("", 3, 40, tree), ("/in_place=true", 1, 120, tree), ("/graph=true", 1, 110, tree)]
    done = tune(lambda speed: variants(speed, *each))
    assert done.rules == ["allreduce,1024,1024,tree,ll,-1,1,2"]
    assert done.found["calls"][0]["win"]["gain"]["expected"] == pytest.approx(0.3)
    assert [job["table_gain"]["expected"] for job in done.found["jobs"]] == pytest.approx([0.4, -0.1])


def test_variants_that_nccl_ran_in_different_ways_get_no_rule(tune):
    each = [("", 2, 100, ("tree", "ll", 2)), ("/dtype=bf16", 1, 10, ("tree", "simple", 2))]
    assert tune(lambda speed: variants(speed, *each)).rules == []


def test_weights_count_whichever_run_comes_first(tune, tmp_path):
    weights = dict(zip(SIZES, [90, 5, 3, 2], strict=True))
    job = write_launches(tmp_path / "job", lambda speed: tree_wins_when_small(speed, weights))
    assert tune(tree_wins_when_small, job).found["jobs"][0]["table_gain"]["expected"] == pytest.approx(0.475)


def test_no_rule_lifts_the_baselines_cap_on_channels(tune):
    capped = "NCCL_MAX_NCHANNELS=2"
    done = tune(
        lambda speed: [measured(KIB, 50 * speed), measured(KIB, 100 * speed, capped, ("ring", "simple", 2))],
        *["--baseline", capped],
    )
    assert done.rules == [] and "cannot add channels" in done.stdout


@pytest.mark.parametrize("env", ["NCCL_PROTO=LL128", "unrecorded"])
def test_forced_ll128_is_never_recommended_and_the_next_best_is(tune, env):
    done = tune(
        lambda speed: [
            measured(KIB, 100 * speed),
            measured(KIB, 50 * speed, env, ("ring", "ll128", 8)),
            measured(KIB, 80 * speed, "NCCL_PROTO=LL", ("ring", "ll", 8)),
        ]
    )
    [job] = done.found["jobs"]
    assert done.rules == ["allreduce,1024,1024,ring,ll,-1,1,2"] and job["best"]["env"] == "NCCL_PROTO=LL"
    assert "can corrupt data" in job["environments"][0]["unsafe"] and job["best"]["unsafe"] is None
    assert f"{env}  (never recommended: it forces LL128" in done.stdout


@pytest.mark.parametrize(
    ("elsewhere", "inherited", "trusted"),
    [
        ({"method": ("ring", "ll128", 8)}, {}, True),
        ({"method": ("ring", "simple", 8)}, {}, False),
        ({"method": ("tree", "ll128", 8)}, {}, False),
        ({"method": ("ring", "ll128", 8), "nodes": 2}, {}, False),
        ({"method": ("ring", "ll128", 8)}, {"/etc/nccl.conf:NCCL_PROTO": "^LL"}, False),
    ],
)
def test_ll128_gets_a_rule_only_where_nccl_chose_it_for_that_algorithm(tune, elsewhere, inherited, trusted):
    done = tune(
        lambda speed: [
            measured(KIB, 100 * speed),
            measured(KIB, 50 * speed, "NCCL_PROTO=LL128", ("ring", "ll128", 8)),
            measured(64 * KIB, 100 * speed, **elsewhere),
        ],
        environment=inherited,
    )
    assert done.rules == (["allreduce,1024,1024,ring,ll128,-1,1,2"] if trusted else [])
    assert ("can corrupt data" in done.stdout) != trusted


@pytest.mark.parametrize(
    ("env", "op", "world", "dtype", "ruled", "recommended"),
    [
        (RING, "all_reduce", 8, "fp8_e4m3", True, True),
        (RING, "all_reduce", 16, "bf16", True, False),
        (RING, "all_reduce", 16, "fp8_e4m3", False, False),
        ("NCCL_PROTO=Simple", "all_reduce", 16, "bf16", True, True),
        ("NCCL_NVLS_ENABLE=0", "reduce_scatter", 16, "bf16", False, False),
    ],
)
def test_ring_is_never_forced_on_fp8_over_8_ranks(tune, env, op, world, dtype, ruled, recommended):
    call = {"op": op, "world": world, "suffix": f"/dtype={dtype}"}
    done = tune(
        lambda speed: [
            measured(KIB, 100 * speed, method=("nvls", "simple", 8), **call),
            measured(KIB, 50 * speed, env, **call),
        ]
    )
    assert (bool(done.rules), bool(done.found["jobs"][0]["best"])) == (ruled, recommended)


def test_what_the_findings_lack_is_said(tune):
    def cases(speed):
        timed = tree_wins_when_small(speed)
        timed[0]["resolved"]["tuner"] = "ringside"
        return [*timed, unmeasured(8, "skipped", "no such type")]

    said = tune(cases).stdout
    assert "leave out 1 of the baseline's cases" in said and "from the tuner plugin ringside" in said
    done = tune(lambda speed: [measured(KIB, speed, env, backend="mpi") for env in ("default", "A=1")])
    assert done.rules == [] and "no case can get a rule" in done.stdout


def test_a_name_that_stood_for_two_environments_is_refused(tune, tmp_path):
    def cases(speed):
        return [measured(KIB, speed, env) for env in ("default", "new")]

    earlier = write_launches(tmp_path / "earlier", cases, environment={"env[new].NCCL_ALGO": "Ring"})
    done = tune(cases, earlier, environment={"env[new].NCCL_ALGO": "Tree"})
    assert done.returncode == 2 and "new is NCCL_ALGO=Tree in one launch and NCCL_ALGO=Ring" in done.stderr


def test_an_environment_that_failed_once_is_never_recommended(tune):
    done = tune(tree_wins_when_small, environment={f"env[{TREE}]": "wrong_data"}, status="wrong_data")
    assert (done.returncode, done.rules) == (3, []) and f"{TREE} failed" in done.stdout


def test_too_few_launches_are_inconclusive(tune):
    assert tune(tree_wins_when_small, "--only", "size=1K", count=3).returncode == 6
    done = tune(tree_wins_when_small, count=4)
    assert (done.returncode, done.rules) == (6, None) and "need 5 launches" in done.stdout
    assert tune(tree_wins_when_small, "--only", "size=1K", count=4).rules == [
        "allreduce,1024,1024,tree,ll,-1,1,2"
    ]


def test_bad_input_is_named_and_leaves_an_earlier_table(tune, tmp_path):
    rules = tune(tree_wins_when_small).rules
    copies = [shutil.copytree(tmp_path / "runs" / "3", tmp_path / name) for name in ("copy", "again")]
    for flags, cause in [
        (copies, "copies of one launch"),
        (["--baseline", "A=1"], "baseline environment"),
        ([tmp_path / "runs" / "3"], "twice"),
    ]:
        done = tune(tree_wins_when_small, *flags)
        assert (done.returncode, done.rules) == (2, rules) and cause in done.stderr
    assert "sweeps the axis 'env'" in tune(lambda speed: [case(8, speed)]).stderr
