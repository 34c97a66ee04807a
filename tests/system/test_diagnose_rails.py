"""`ringside diagnose` on runs of `links` with several rails, and on what they leave out."""

import pytest
from pair_tables import cluster_of, diagnose, rail_table, write_links_run

NICS = [f"mlx5_{i}" for i in range(4)]


@pytest.fixture
def links(tmp_path):
    def judge(ranks, *share, gpus=4, nics=NICS, environment=None, **table):
        run = cluster_of(ranks, gpus, nics) | {"environment": environment or {}}
        return diagnose(write_links_run(tmp_path / "links", rail_table(ranks, *share, **table), **run))

    return judge


@pytest.mark.parametrize("hosts", [3, 4, 24])
def test_one_slow_nic(links, hosts):
    done = links([4] * hosts, lambda a, b: 0.1 if (2, 1) in (a, b) else 1)
    assert (done.named, done.found["exclude"]) == ([("rank", "h2:9")], ["h2"])
    assert done.found["suspects"][0]["ends"] == [
        {
            "host": "h2",
            "rank": 9,
            "local_rank": 1,
            "gpu": "0000:01:00.0",
            "nic": "mlx5_1",
            "nic_source": "nccl_log",
        }
    ]
    assert "host h2, local rank 1, GPU 0000:01:00.0, NIC mlx5_1 (from NCCL's log)" in done.stdout


@pytest.mark.parametrize("rails", [2, 3, 4])
def test_two_hosts_cannot_tell_whose_nic_is_slow(links, rails):
    done = links([rails] * 2, lambda a, b: 0.1 if a[1] == 1 else 1)
    assert (done.named, done.found["exclude"]) == ([("link", f"h0:1 <-> h1:{rails + 1}")], ["h0", "h1"])
    assert "host h1, local rank 1, GPU 0000:01:00.0, NIC mlx5_1" in done.stdout


@pytest.mark.parametrize("share", [1, 0.7])
def test_two_pairs_show_only_a_gross_loss(links, share):
    assert links([2, 2], lambda a, b: share if a[1] == 1 else 1).found["verdict"] == "inconclusive"


@pytest.mark.parametrize("hosts", [3, 24])
def test_a_whole_host(links, hosts):
    done = links([4] * hosts, lambda a, b: 0.5 if 1 in (a[0], b[0]) else 1)
    assert done.named == [("host", "h1")] and done.found["suspects"][0]["ends"][0]["nic"] is None


@pytest.mark.parametrize(("hosts", "share"), [(3, 0.5), (24, 0.5), (24, 0.895)])
def test_a_whole_rail_excludes_no_host(links, hosts, share):
    done = links([4] * hosts, lambda a, b: share if a[1] == 2 else 1)
    assert (done.named, done.found["exclude"]) == ([("rail", "local rank 2")], [])
    assert done.found["suspects"][0]["rail"] == 2


def test_a_slow_rail_does_not_hide_a_nic_on_another(links):
    done = links([4] * 4, lambda a, b: 0.5 if a[1] == 2 or (1, 0) in (a, b) else 1)
    assert (sorted(done.named), done.found["exclude"]) == (
        [("rail", "local rank 2"), ("rank", "h1:4")],
        ["h1"],
    )


def test_a_slow_link_does_not_hide_a_nic_on_another_rail(links):
    done = links([2] * 4, lambda a, b: 0.5 if (2, 1) in (a, b) or {a, b} == {(0, 0), (1, 0)} else 1)
    assert done.named == [("rank", "h2:5"), ("link", "h0:0 <-> h1:2")]


def test_part_of_a_rail_is_laid_to_its_hosts(links):
    done = links([4] * 12, lambda a, b: 0.5 if a[1] == 2 and min(a[0], b[0]) < 4 else 1)
    assert done.found["exclude"] == ["h0", "h1", "h2", "h3"]


def test_a_full_cluster_leaves_no_device_out(links):
    done = links([4] * 4)
    assert done.found["verdict"] == "healthy" and "GPU" not in done.gaps and "NIC" not in done.gaps


def test_one_rank_on_a_host_leaves_the_other_devices_out(links):
    done = links([1] * 4)
    assert "on every host, only 1 of the 4 GPUs were measured" in done.gaps
    assert "on every host, no pair used the NICs mlx5_1, mlx5_2, mlx5_3" in done.gaps


def test_unequal_hosts(links):
    done = links([4, 3, 3, 2, 2, 2, 2, 2, 2])
    assert done.found["verdict"] == "healthy"
    assert (
        "on h0, local ranks 3 are in no pair" in done.gaps
        and "on h0, h1, h2, no pair used the NICs mlx5_3" in done.gaps
    )


def test_a_host_in_no_pair_is_not_healthy(tmp_path):
    done = diagnose(write_links_run(tmp_path / "links", rail_table([2] * 4), **cluster_of([2] * 5)))
    assert done.found["verdict"] == "inconclusive" and "on h4, no rank is in any pair" in done.gaps


def test_rails_may_share_a_nic_on_every_host_but_not_on_one(links):
    assert links([4] * 4, nic=lambda end: f"mlx5_{end[1] // 2}").found["verdict"] == "healthy"
    done = links([4] * 4, nic=lambda end: "mlx5_2" if end == (1, 3) else f"mlx5_{end[1]}")
    assert done.named == [("host", "h1")] and "NCCL used 3 of its NICs, against a usual 4" in done.stdout


def test_racks_with_nvlink_between_their_hosts(links):
    done = links([2] * 24, path=lambda a, b: "MNNVL" if (a[0] < 18) == (b[0] < 18) else "NET")
    assert done.found["verdict"] == "healthy"
    done = links([2] * 6, path=lambda a, b: "MNNVL")
    assert "NCCL_MNNVL_ENABLE=0" in done.gaps and "which of the 4 NICs" in done.gaps


@pytest.mark.parametrize(
    ("nics", "environment", "found"),
    [
        (NICS, {}, True),
        ([{"name": "nic0", "model": "15b3:1021"}], {"NCCL_IB_DISABLE": "0"}, True),
        (NICS, {"NCCL_IB_DISABLE": "0", "/etc/nccl.conf:NCCL_IB_DISABLE": "1"}, True),
        (NICS, {"NCCL_IB_DISABLE": "1"}, False),
        (NICS, {"/etc/nccl.conf:NCCL_NET": "Socket"}, False),
        (["eth0"], {}, False),
    ],
)
def test_sockets_beside_rdma_nics(links, nics, environment, found):
    done = links([2] * 4, nic=lambda end: "eth0", network="Socket", nics=nics, environment=environment)
    assert (done.named, done.found["exclude"]) == ([("cluster", "sockets")] if found else [], [])


def test_a_run_of_the_first_release_measured_one_rail(tmp_path):
    header = "from,to,from_rank,to_rank,path,round,alone,status,latency_us,bandwidth_gb_s,spread,reason"
    rows = [f"h{a},h{b},,,NET,1,false,ok,9.1,48.2,0.004," for a in range(4) for b in range(4) if a != b]
    done = diagnose(write_links_run(tmp_path / "links", "\n".join([header, *rows]), **cluster_of([3] * 4)))
    assert (
        done.found["verdict"] == "healthy" and "on every host, local ranks 1, 2 are in no pair" in done.gaps
    )
