"""`compare --side-by-side`: its overall figures, its advice on what to ignore, and runs of `links`."""

import json

import pytest
from conftest import ringside
from made_up import case, write_run
from pair_tables import pair_table, rail_table, write_links_run


def side_by_side(tmp_path, *flags):
    out = tmp_path / "out.json"
    done = ringside("compare", tmp_path / "a", tmp_path / "b", "--side-by-side", "--json", out, *flags)
    done.found = json.loads(out.read_text()) if out.exists() else None
    return done


def test_single_runs_get_verdicts_bandwidths_and_an_overall_ratio(tmp_path):
    write_run(tmp_path / "a", [case(100_000, 10), case(200_000, 10)])
    write_run(tmp_path / "b", [case(100_000, 40), case(200_000, 10)])
    done = side_by_side(tmp_path)
    assert (done.returncode, done.found["overall_ratio"], done.found["problems"]) == (0, 2, [])
    assert [(c["verdict"], c["baseline"]["gb_s"], c["candidate"]["gb_s"]) for c in done.found["cases"]] == [
        ("slower", 10, 2.5),
        ("same", 20, 20),
    ]
    assert done.stdout.splitlines()[3].split()[:7] == [
        "slower",
        "10.00",
        "40.00",
        "4.000",
        "-",
        "10.0",
        "2.50",
    ]
    assert "Overall ratio 2.000" in done.stdout and "by the ratio alone" in done.stdout


def test_it_names_just_the_axes_that_keep_cases_apart(tmp_path):
    write_run(tmp_path / "a", [case(1024, 10), case(8, 1, suffix="/dtype=f16")])
    write_run(tmp_path / "b", [case(1024, 10, backend="peer", world=4)])
    done = side_by_side(tmp_path)
    assert done.returncode == 2 and "--ignore backend,ranks would make them match" in done.stderr
    assert "--ignore ranks would" in side_by_side(tmp_path, "--ignore", "backend").stderr
    assert side_by_side(tmp_path, "--ignore", "backend,ranks").found["suggested_axes"] == []


def test_it_says_so_where_only_some_cases_match_or_none_can(tmp_path):
    write_run(tmp_path / "a", [case(1024, 10), case(8, 1, suffix="/dtype=f16")])
    write_run(tmp_path / "b", [case(1024, 10), case(8, 1, suffix="/dtype=bf16")])
    assert "--ignore dtype would match more" in side_by_side(tmp_path).stdout
    write_run(tmp_path / "b", [case(1024, 10, op="broadcast")])
    assert "no --ignore would help" in side_by_side(tmp_path).stderr


def test_two_runs_of_links_give_the_typical_pair_and_those_that_changed(tmp_path):
    write_links_run(tmp_path / "a", pair_table(6, noise=0))
    shares = {(1, 2): 0.5, (3, 4): None}
    write_links_run(tmp_path / "b", pair_table(6, lambda a, b: shares.get((a, b), 0.98), noise=0))
    done = side_by_side(tmp_path, "--markdown", tmp_path / "md", "--junit", tmp_path / "xml")
    assert done.returncode == 0 and done.found["overall_ratio"] == pytest.approx(1 / 0.98)
    assert [(each["what"].split(": ")[1], each["candidate"]) for each in done.found["links"]] == [
        ("the typical pair", pytest.approx(47.04)),
        ("the slowest working pair", 24),
        ("n3 -> n4", None),
        ("n1 -> n2", 24),
    ]
    assert done.stdout.endswith("side_by_side: 1 direction failed, threshold 5%\n")
    for text in (done.stdout, (tmp_path / "md").read_text(), (tmp_path / "xml").read_text()):
        assert "of the 30 directions that both runs have, 2 are slower or fail" in text and "2.000" in text
    assert ringside("compare", tmp_path / "a", tmp_path / "b").returncode == 2


def test_pairs_are_matched_by_host_and_local_rank_and_other_clusters_by_path(tmp_path):
    write_links_run(tmp_path / "a", rail_table([2, 2, 2]))
    write_links_run(
        tmp_path / "b", rail_table([1, 2, 2], lambda a, b: 0.5 if (a, b) == ((1, 1), (2, 1)) else 1)
    )
    assert side_by_side(tmp_path).found["links"][-1]["what"].endswith("h1 local rank 1 -> h2 local rank 1")
    write_links_run(
        tmp_path / "b", rail_table([2, 2], lambda a, b: 0.5).replace("\nh", "\nx").replace(",h", ",x")
    )
    found = side_by_side(tmp_path).found
    assert found["overall_ratio"] == pytest.approx(2, rel=0.02) and "no pair in common" in found["notes"][0]


def test_links_are_not_compared_with_cases(tmp_path):
    write_links_run(tmp_path / "a", pair_table(3))
    write_run(tmp_path / "b", [case(8, 1)])
    done = side_by_side(tmp_path)
    assert done.returncode == 2 and "only with another" in done.stderr
