"""`ringside diagnose` on ordinary runs that are not healthy, and on folders of several runs."""

import json

import pytest
from conftest import ringside
from made_up import case, summary, unmeasured, write_run
from pair_tables import cluster_of, diagnose, rail_table, write_links_run

CLUSTER = cluster_of([2] * 4, nics=["mlx5_0"])
ON_TIME = [{"rank": rank, "time_us": summary(100), "late_us": rank} for rank in range(8)]


def sound(size=1024, **fields):
    return case(size, 100, ranks=ON_TIME, **fields)


def grouped(times_by_ranks, size=1024):
    groups = [
        {"ranks": ranks, "size_bytes": size, "time_us": summary(time)} for ranks, time in times_by_ranks
    ]
    return sound(size, groups=groups)


def rails(*times_us, hosts=4, size=1024):
    count = len(times_us)
    return grouped([(list(range(r, hosts * count, count)), time) for r, time in enumerate(times_us)], size)


@pytest.fixture
def judge(tmp_path):
    return lambda *cases, **run: diagnose(write_run(tmp_path / "run", list(cases), **(CLUSTER | run)))


def test_a_healthy_run_lists_what_it_does_not_cover(judge):
    done = judge(sound())
    assert done.found["verdict"] == "healthy"
    assert "1 of 1 cases have no expectation" in done.gaps
    assert "not judged: this run does not time links one by one" in done.stdout


def test_a_run_with_nothing_to_hold_to_the_spec_is_not_healthy(tmp_path):
    (tmp_path / "spec.json").write_text('{"gpu": "h100-sxm", "nic_gbit_s": 400}')
    done = diagnose(write_run(tmp_path / "run", [sound()], **CLUSTER), "--spec", tmp_path / "spec.json")
    assert done.found["verdict"] == "inconclusive" and "no figure was judged against the spec" in done.gaps


@pytest.mark.parametrize(
    ("times_us", "verdict", "slow"),
    [
        ([100, 102], "healthy", []),
        ([100, 700], "suspects", [1]),
        ([700, 100, 700, 101], "suspects", [0, 2]),
        ([100, 700, 700, 700], "inconclusive", []),
        ([100, 300, 500, 700], "inconclusive", []),
    ],
)
def test_rails_that_differ(judge, times_us, verdict, slow):
    done = judge(rails(*times_us), **cluster_of([len(times_us)] * 4))
    assert (done.found["verdict"], done.found["exclude"]) == (verdict, [])
    assert sorted(done.named) == [("rail", f"local rank {rail}") for rail in slow]


def test_a_rail_that_is_slow_only_in_the_largest_sizes(judge):
    cases = [rails(100, 700 if power > 27 else 100, size=1 << power) for power in range(10, 30)]
    assert judge(*cases).named == [("rail", "local rank 1")]


def test_other_groups_are_compared_with_those_of_their_shape(judge):
    done = judge(grouped([([0, 1, 2, 3], 100), ([4, 5, 6, 7], 300)]))
    assert done.found["suspects"][0]["groups"] == [["h2", "h3"]]
    done = judge(grouped([([0, 2, 4, 6], 700), ([1, 3], 100)]), **cluster_of([2, 2, 1, 1]))
    assert done.named == [] and "no other group has as many ranks" in done.gaps


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"missed": ["time is 100 us, and at most 50 is expected"]}, [("cluster", "expectations")]),
        ({"soak": {"passes": 99, "drifted": True, "first_us": 80, "last_us": 100}}, [("cluster", "soak")]),
        ({"soak": {"passes": 99, "stalls": 2}}, [("cluster", "soak")]),
        ({"soak": {"passes": 99}}, []),
        ({"clocks": {"throttled": [{"rank": 3, "reasons": ["hardware_thermal"]}]}}, [("gpu", "h1:3")]),
        ({"clocks": {"throttled": [{"rank": 3, "reasons": ["power_cap"]}]}}, []),
        ({"resolved": {"network": "Socket", "nodes": 4}}, [("cluster", "sockets")]),
        ({"resolved": {"network": "Socket", "nodes": 1}}, []),
    ],
)
def test_a_cases_own_findings(judge, fields, named):
    done = judge(sound(), sound(2048, **fields))
    assert (done.named, done.found["verdict"]) == (named, "suspects" if named else "healthy")


def test_a_soak_too_short_to_show_drift(judge):
    done = judge(sound(soak={"passes": 99, "drift": 0.01}), sound(2048, soak={"passes": 3}))
    assert "too few passes to show drift in all_reduce/nccl/device/ranks=2/size=2048" in done.gaps


def test_throttling_that_could_not_be_read_is_not_judged(judge):
    done = judge(sound(), sound(2048, clocks={"throttling_unknown": [2, 3]}))
    assert "did not say whether 2 of the GPUs were throttled" in done.gaps


@pytest.mark.parametrize("status", ["skipped", "error", "wrong_data"])
def test_a_case_with_no_result(judge, status):
    done = judge(sound(), unmeasured(2048, status, "a reason"))
    assert done.found["verdict"] == "inconclusive" and f"size=2048 ({status}: a reason)" in done.gaps


def test_a_finding_in_one_launch_of_several(tmp_path):
    for number in (1, 2, 3):
        write_run(
            tmp_path / "all" / str(number), [sound(soak={"passes": 9, "stalls": int(number == 3)})], **CLUSTER
        )
    assert diagnose(tmp_path / "all").named == [("cluster", "soak")]


def test_a_launch_that_died(tmp_path):
    write_run(tmp_path / "all" / "1", [sound()], **CLUSTER)
    (tmp_path / "all" / "2").mkdir()
    assert diagnose(tmp_path / "all").found["verdict"] == "inconclusive"


@pytest.mark.parametrize("ordinary", [".", "run", "1", "night/1"])
@pytest.mark.parametrize(("share", "named"), [(1, []), (0.1, [("rank", "h2:5")])])
def test_links_is_judged_beside_an_ordinary_run(tmp_path, ordinary, share, named):
    folder = tmp_path / "accept"
    write_links_run(
        folder / "links", rail_table([2] * 4, lambda a, b: share if (2, 1) in (a, b) else 1), **CLUSTER
    )
    write_run(folder / ordinary, [sound()], **CLUSTER)
    done = diagnose(folder)
    assert (done.named, done.found["verdict"]) == (named, "suspects" if named else "healthy")
    assert "links: pairs are compared only with each other" in done.gaps
    assert ringside("report", folder, "--html", tmp_path / "page.html").returncode == 0
    assert '"not_judged": ["' in (tmp_path / "page.html").read_text()


def test_the_findings_of_topo_count_in_its_folder(tmp_path):
    folder = tmp_path / "accept"
    write_links_run(folder / "links", rail_table([2] * 4), **CLUSTER)
    hosts = [{"name": f"h{i}", "summary": {"cores": 32 if i == 2 else 64}} for i in range(4)]
    (folder / "topology.json").write_text(json.dumps({"schema": 1, "topology": hosts}))
    assert diagnose(folder).named == [("cluster", "topology")]
    stored = {"schema": 1, "topology": hosts[:2], "findings": ["rank 1 on h1 has no usable GPU"]}
    (folder / "topology.json").write_text(json.dumps(stored))
    done = diagnose(folder)
    assert done.named == [("cluster", "topology")] and "h1 has no usable GPU" in done.stdout


def test_links_csv_is_read_with_the_report_beside_it(tmp_path):
    run = write_links_run(tmp_path / "links", rail_table([2] * 4), status="incomplete")
    assert diagnose(run / "links.csv").found["verdict"] == "inconclusive"
