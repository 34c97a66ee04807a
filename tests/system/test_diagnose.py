"""`ringside diagnose` on tables and runs whose faults are known."""

import random
import re
from itertools import combinations, permutations

import pytest
from conftest import SAMPLES, ringside
from made_up import case, summary, write_run
from pair_tables import diagnose, pair_table, write_links_run


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "pairs.csv").write_bytes(text.encode())
        return tmp_path / "pairs.csv"

    return write


@pytest.mark.parametrize("hosts", [3, 4, 8, 17, 64])
def test_a_healthy_cluster_accuses_nobody(table, hosts):
    for seed in range(10):
        assert diagnose(table(pair_table(hosts, seed=seed))).found["verdict"] == "healthy"


@pytest.mark.parametrize("hosts", [3, 4, 8, 64])
def test_a_slow_host(table, hosts):
    done = diagnose(table(pair_table(hosts, lambda a, b: 0.8 if 2 in (a, b) else 1, noise=0.01)))
    assert done.named == [("host", "n2")]
    assert done.found["exclude"] == ["n2"]
    assert "exclude: n2\n" in done.stdout


@pytest.mark.parametrize(
    ("share", "named", "direction"),
    [
        (lambda a, b: 0.7 if {a, b} == {2, 5} else 1, [("link", "n2 <-> n5")], None),
        (lambda a, b: 0.7 if (a, b) == (5, 2) else 1, [("direction", "n5 -> n2")], None),
        (lambda a, b: None if {a, b} == {2, 5} else 1, [("link", "n2 <-> n5")], None),
        (lambda a, b: None if 4 in (a, b) else 1, [("host", "n4")], None),
        (lambda a, b: 0.7 if a == 4 else 1, [("host", "n4")], "send"),
        (lambda a, b: 0.7 if b == 4 else 1, [("host", "n4")], "receive"),
        (
            lambda a, b: 0.4 if 9 in (a, b) else 0.7 if 1 in (a, b) else 1,
            [("host", "n9"), ("host", "n1")],
            None,
        ),
        (
            lambda a, b: 0.7 if 9 in (a, b) or {a, b} == {2, 5} else 1,
            [("host", "n9"), ("link", "n2 <-> n5")],
            None,
        ),
    ],
)
def test_kinds_of_fault_are_told_apart(table, share, named, direction):
    done = diagnose(table(pair_table(12, share)))
    assert done.named == named
    assert done.found["suspects"][0]["direction"] == direction


def test_messy_data_is_inconclusive(table):
    scattered = pair_table(16, lambda a, b: 0.5 if random.Random(a * b + a + b).random() < 0.15 else 1)
    for text in (scattered, pair_table(16, noise=0.2), pair_table(2), pair_table(5, lambda a, b: None)):
        assert diagnose(table(text)).found["verdict"] == "inconclusive"


def rows_of(header, hosts, *cells):
    """A row for each direction and each of `cells`, unless that gives None."""
    rows = [
        f"n{a},n{b},{cell(a, b)}"
        for cell in cells
        for a, b in permutations(range(hosts), 2)
        if cell(a, b) is not None
    ]
    return "\n".join([f"from,to,{header}", *rows])


@pytest.mark.parametrize(("hosts", "slow"), [(4, 2), (8, 4), (16, 10)])
def test_most_pairs_are_slow(table, hosts, slow):
    done = diagnose(table(pair_table(hosts, lambda a, b: 0.2 if min(a, b) < slow else 1, noise=0.01)))
    assert sorted(done.named) == [("host", f"n{host}") for host in range(slow)]
    assert done.found["tests"][0]["typical"] == pytest.approx(48, rel=0.03)


def test_two_levels_that_no_host_explains(table):
    done = diagnose(table(rows_of("bw", 16, lambda a, b: 48 if a + b == 1 else 10)))
    assert done.found["verdict"] == "inconclusive"
    assert "two levels: 1 pairs are near 48, and most near 10" in done.stdout


@pytest.mark.parametrize(
    ("group_of", "sizes", "exclude"),
    [(lambda host: host // 4, [4] * 4, []), (lambda host: host in (3, 9), [14, 2], ["n3", "n9"])],
)
def test_groups_are_named_and_only_a_small_one_is_excluded(table, group_of, sizes, exclude):
    done = diagnose(table(pair_table(16, lambda a, b: 1 if group_of(a) == group_of(b) else 0.5)))
    (suspect,) = done.found["suspects"]
    assert (suspect["kind"], [len(group) for group in suspect["groups"]]) == ("groups", sizes)
    assert done.found["exclude"] == exclude


@pytest.mark.parametrize("hosts", [4, 16, 64])
def test_a_host_that_is_6_percent_slow_is_named_only_in_quiet_data(table, hosts):
    def named(noise, *flags):
        return diagnose(
            table(pair_table(hosts, lambda a, b: 0.94 if 2 in (a, b) else 1, noise)), *flags
        ).named

    assert named(0.005) == [("host", "n2")]
    assert named(0.005, "--threshold", "10%") == []
    assert named(0.05) in ([], [("host", "n2")])


def test_several_hosts_that_are_a_little_slow_do_not_hide_each_other(table):
    done = diagnose(table(pair_table(16, lambda a, b: 0.92 if min(a, b) < 5 else 1, noise=0.005)))
    assert done.found["exclude"] == [f"n{host}" for host in range(5)]
    # Most pairs are slow, but they are not what is typical.
    assert done.found["tests"][0]["typical"] == pytest.approx(48, rel=0.01)
    slow, typical = re.search(r"at ([\d.]+) against a typical ([\d.]+)", done.stdout).groups()
    assert float(slow) / float(typical) == pytest.approx(0.92, abs=0.01)


def test_a_table_that_cannot_be_held_to_the_spec_is_not_healthy(table, tmp_path):
    (tmp_path / "spec.json").write_text('{"nic_gbit_s": 400}')
    slow = table(pair_table(8, lambda a, b: 0.02))
    assert diagnose(slow).found["verdict"] == "healthy"
    done = diagnose(slow, "--spec", tmp_path / "spec.json")
    assert done.found["verdict"] == "inconclusive" and "against the spec's NICs" in done.gaps


@pytest.mark.parametrize(
    "text",
    [
        rows_of("bw", 8, lambda a, b: 48, lambda a, b: "" if 3 in (a, b) else 48, lambda a, b: 48),
        rows_of("status,bw", 8, lambda a, b: "timed out,48" if 3 in (a, b) else "ok,48"),
        rows_of("status,bw", 8, lambda a, b: "NODE_FAIL,48" if 3 in (a, b) else "COMPLETED,48"),
        rows_of("latency,bw", 8, lambda a, b: "failed,48" if 3 in (a, b) else "2,48"),
    ],
    ids=["repeats", "timed out", "other status", "latency"],
)
def test_a_figure_does_not_hide_a_failure(table, text):
    done = diagnose(table(text))
    assert done.named == [("host", "n3")] and done.found["tests"][0]["failed"] == 7


def test_repeats_must_agree_within_their_noise(table):
    path = table(rows_of("nic,bw", 8, lambda a, b: "0,48", lambda a, b: "1,5" if 3 in (a, b) else "1,48"))
    done = diagnose(path)
    assert done.found["verdict"] == "inconclusive"
    assert "repeats of 7 pairs disagree" in done.stdout and "--test-columns" in done.stdout
    assert diagnose(path, "--test-columns", "nic").named == [("host", "n3")]
    assert (
        diagnose(table("".join(pair_table(32, seed=seed) for seed in range(5)))).found["verdict"] == "healthy"
    )


def test_a_host_with_few_rows(table):
    done = diagnose(table(rows_of("bw", 8, lambda a, b: 48 if 3 not in (a, b) or a == 0 else None)))
    assert done.found["verdict"] == "inconclusive"
    assert "n3 is in only 1 pairs, against a usual 6" in done.stdout


@pytest.mark.parametrize(("second", "verdict"), [(199, "healthy"), (5, "inconclusive")])
def test_a_path_with_two_pairs(table, second, verdict):
    text = rows_of("path,bw", 4, lambda a, b: {1: "NVL,200", 5: f"NVL,{second}"}.get(a + b, "SYS,20"))
    assert diagnose(table(text)).found["verdict"] == verdict


@pytest.mark.parametrize(("pairs", "verdict"), [(1, "healthy"), (12, "inconclusive")])
def test_pairs_that_are_slow_only_together(table, pairs, verdict):
    crowded = [set(pair) for pair in combinations(range(8), 2)][:pairs]
    text = rows_of(
        "alone,bw",
        8,
        lambda a, b: "false,8" if {a, b} in crowded else "false,48",
        lambda a, b: "true,48" if {a, b} in crowded else None,
    )
    done = diagnose(table(text))
    assert done.found["verdict"] == verdict
    assert f"{pairs} pairs were slow among others, but sound alone" in done.stdout
    assert "only each host's first rank was measured" in done.stdout


@pytest.mark.parametrize(("first_alone", "named"), [("wrong_data,", [("link", "n0 <-> n1")]), ("ok,48", [])])
def test_only_a_rounds_failure_is_cleared_alone(table, first_alone, named):
    text = rows_of(
        "alone,status,bw",
        4,
        lambda a, b: "false,wrong_data," if a // 2 == b // 2 else "false,ok,48",
        lambda a, b: {1: f"true,{first_alone}", 5: "true,ok,48"}.get(a + b),
        lambda a, b: "true,ok,48" if a + b == 1 else None,
    )
    done = diagnose(table(text))
    assert done.named == named and done.found["verdict"] != "healthy"


def test_pairs_that_failed_only_with_their_rounds_are_not_accused(table):
    text = rows_of(
        "alone,status,bw",
        12,
        lambda a, b: "false,wrong_data,",
        lambda a, b: None if {a, b} == {1, 2} else "true,wrong_data," if 9 in (a, b) else "true,ok,48",
    )
    assert diagnose(table(text)).named == [("host", "n9")]


@pytest.mark.parametrize(("sound", "exclude"), [("", ["n2", "n5"]), ("n2,n1,false,ok,48", ["n5"])])
def test_the_likelier_end_of_a_stuck_link_is_excluded(table, sound, exclude):
    done = diagnose(table(f"from,to,alone,status,bw\nn2,n5,false,timeout,\n{sound}"))
    assert done.named == [("link", "n2 <-> n5")] and done.found["exclude"] == exclude


@pytest.mark.parametrize(
    ("more", "exclude"),
    [("", ["c", "d"]), ("c,a,91\n", ["d"]), ("d,a,91\n", ["c"])],
    ids=["both", "to", "from"],
)
def test_an_end_of_a_slow_link_is_spared_only_for_a_sound_pair(table, more, exclude):
    done = diagnose(table("node1,node2,busbw\na,b,90\nc,d,45\ne,f,91\ng,h,90\n" + more))
    assert done.named == [("link", "c <-> d")] and done.found["exclude"] == exclude
    assert "of the 28 pairs of hosts were not measured" in done.gaps


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [
        ("result", "PASS", "FAIL"),
        ("Test Result", "ok", "NCCL crashed"),
        ("verdict", "pass", "slow"),
        ("outcome", "PASS.", "FAIL!"),
        ("State", "COMPLETED", "NODE_FAIL"),
        ("passed", "True", "False"),
        ("ok", "1", "0"),
        ("wrong", "0", "12"),
        ("#wrong", "N/A", "3"),
        ("errors", "0.0", "1e3"),
        ("error_count", "", "2"),
        ("error", "", "connection reset"),
        ("exit_code", "0", "-9"),
        ("ExitCode", "0:0", "0:9"),
        ("rc", "0", "137"),
        ("mpirun_rc", "0", "1"),
        ("data_ok", "true", "false"),
        ("bw_status", "ok", "low"),
        ("latency_passed", "1", "0"),
        ("nccl_check", "PASS", "FAIL"),
        ("comment", "rerun", "Timed out"),
        ("expected_result,note", "FAIL,", "FAIL,failed"),
        ("failed", "no", "yes"),
        ("status,wrong", "ok,0", "ok,5"),
    ],
)
def test_any_column_of_outcomes_marks_a_failure(table, heading, good, bad):
    done = diagnose(table(rows_of(f"bw,{heading}", 6, lambda a, b: f"48,{bad if 3 in (a, b) else good}")))
    assert done.named == [("host", "n3")]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("expected_bw,measured_bw", "50,{}"),
        ("Target GB/s,BusBW (GB/s)", "50,{}"),
        ("thresholdBandwidth,bandwidth", "50,{}"),
        ("contract_bw,actual_bw", "50,{}"),
        ("peak_bw,avg_bw", "50,{}"),
        ("bw_stddev,bw,bw_pct", "1,{},100"),
        ("algbw,busbw", "{0},{0}"),
        ("expected_latency,latency_us", "2,{1}"),
    ],
)
def test_the_measured_column_is_the_one_that_is_read(table, header, cells):
    done = diagnose(
        table(rows_of(header, 6, lambda a, b: cells.format(*((24, 9) if 3 in (a, b) else (48, 2)))))
    )
    assert done.named == [("host", "n3")] and "was not read" in done.gaps


def test_like_is_compared_with_like(table):
    rows = [
        f"n{a},n{b},{'NVL,300' if a // 4 == b // 4 else 'NET,48'}"
        for a in range(8)
        for b in range(8)
        if a != b
    ]
    assert diagnose(table("\n".join(["from,to,path,bw", *rows]))).found["verdict"] == "healthy"


def test_ranks_become_their_host_only_when_all_are_slow(table):
    def named(slow):
        rows = [
            f"h{a // 2},h{b // 2},{a},{b},{20 if {a, b} & slow else 48}"
            for a in range(12)
            for b in range(12)
            if a // 2 != b // 2
        ]
        return diagnose(table("\n".join(["from,to,from_rank,to_rank,bw", *rows]))).named

    assert named({4}) == [("rank", "h2:4")]
    assert named({4, 5}) == [("host", "h2")]


def test_pairs_that_are_faster_alone_do_not_make_the_others_slow(table):
    rows = [f"n{a},n{b},false,{20 if a + b == 3 else 48}" for a in range(4) for b in range(a)]
    rows += ["n3,n0,true,90", "n2,n1,true,90"]
    assert diagnose(table("\n".join(["from,to,alone,bw", *rows]))).found["verdict"] == "healthy"


def test_flags_name_the_columns(table):
    rows = [f"x[{a:02},{b:02}];{9 if 3 in (a, b) else 2}" for a in range(6) for b in range(a)]
    path = table("\ufeffAcceptance\r\n\r\nwho;t\r\n" + "\r\n".join(rows))
    assert "--hosts-column" in ringside("diagnose", path).stderr
    assert diagnose(path, "--hosts-column", "who", "--latency-column", 2).named == [("host", "x03")]


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("", [], "is empty"),
        ("from,to,bw\n", [], "no pairs"),
        ("from,to,x\na,b,1\n", [], "--bandwidth-column"),
        ("from;to;bw\na;b;13,5\n", [], ":2: bw: '13,5' is not a number"),
        ("from,to,send_bw,recv_bw\na,b,1,2\n", [], "both 'send_bw' and 'recv_bw'"),
        ("from,to,port_gbps,busbw\na,b,1,2\n", [], "both 'port_gbps' and 'busbw'"),
        ("from,to,max_bw,min_bw\na,b,2,1\n", [], "both 'max_bw' and 'min_bw'"),
        (
            "from,to,expected_bw,got,latency\na,b,1,2,3\n",
            [],
            "'expected_bw' does not look like a measurement",
        ),
        ("from,to,bw,result\na,b,48,1\n", [], ":2: result: 1 could mean"),
        ("from,to,bw\na,,1\n", [], "name is missing"),
        ("nodes,bw\nn[1,2],1\n", [], "more cells than the header"),
        ("nodes,bw\nn[1-999999999],1\n", [], "is not two hosts"),
        ("from,to,bw\na,b,1\n", ["--from-column", "form"], "did you mean 'from'"),
        ("from,to,bw\na,b,1\n", ["--only", "to=c"], "no row"),
        ("from,to,bw\na,b,1\n", ["--threshold", "10"], "--threshold"),
    ],
)
def test_bad_input(table, text, flags, cause):
    done = ringside("diagnose", table(text), *flags)
    assert done.returncode == 2
    assert cause in done.stderr


def test_the_real_campaign(table):
    sample = SAMPLES / "pairwise_17nodes_summary.csv"
    if not sample.exists():
        pytest.skip("the sample is not there")
    path = table(sample.read_text())
    done = diagnose(path)
    assert done.named[1:] == [("host", "cnode2-003")] and done.found["exclude"] == ["cnode2-003"]
    assert "in 11 of the 27 slow pairs" in done.stdout and "column 'avg_bus_bw_GBs'" in done.stdout
    assert diagnose(path, "--only", "G=1").found["verdict"] == "inconclusive"


def test_an_unfinished_run_is_not_healthy(tmp_path):
    run = write_links_run(tmp_path / "run", pair_table(6), status="incomplete")
    assert diagnose(run).found["verdict"] == "inconclusive"


HOSTS = [{"name": f"h{i}", "ranks": [2 * i, 2 * i + 1]} for i in range(4)]


@pytest.mark.parametrize(("clock_error_us", "named"), [(20, [("late_rank", "h2:5")]), (900, [])])
def test_the_late_rank_is_blamed_and_not_those_that_wait(tmp_path, clock_error_us, named):
    ranks = [
        {"rank": r, "time_us": summary(30 if r == 5 else 830), "late_us": 800 if r == 5 else r}
        for r in range(8)
    ]
    cases = [case(1024, 830, ranks=ranks, clock_error_us=clock_error_us)]
    assert diagnose(write_run(tmp_path / "run", cases, hosts=HOSTS)).named == named


@pytest.mark.parametrize(
    ("late", "clock_error_us", "verdict", "names"),
    [
        ({}, 6000, "healthy", []),
        ({3: 5000}, 6000, "inconclusive", []),
        ({1: 5000, 6: 4000}, 20, "suspects", ["h0:1", "h3:6"]),
        ({1: 5000, 6: 1000}, 20, "suspects", ["h0:1"]),
        ({2: 5000, 3: 5000}, 20, "suspects", ["h1"]),
        (dict.fromkeys(range(3, 8), 5000), 20, "suspects", ["h1:3", "h2", "h3"]),
        (dict.fromkeys(range(1, 8), 5000), 20, "inconclusive", []),
    ],
)
def test_several_late_ranks(tmp_path, late, clock_error_us, verdict, names):
    ranks = [{"rank": r, "time_us": summary(830), "late_us": late.get(r, r)} for r in range(8)]
    cases = [case(1024, 830, ranks=ranks, clock_error_us=clock_error_us)]
    done = diagnose(write_run(tmp_path / "run", cases, hosts=HOSTS))
    assert (done.found["verdict"], sorted(name for _, name in done.named)) == (verdict, names)


def test_a_slow_host_among_groups(tmp_path):
    groups = [
        {"ranks": host["ranks"], "time_us": summary(150 if host["name"] == "h1" else 100)} for host in HOSTS
    ]
    run = write_run(tmp_path / "run", [case(1024, 150, groups=groups)], hosts=HOSTS)
    assert diagnose(run).named == [("host", "h1")]
