"""`ringside links` on NCCL, across pretended hosts that share one GPU."""

import json

from conftest import RINGSIDE, ringside
from gpus import NCCL, gpu_under_mps, skip_without_nccl  # noqa: F401
from hosts import across_hosts
from pair_tables import diagnose, link_rows

SMALL = ["--size", "1MiB", "--iterations", 3, "--batch", 2]


def test_every_rail_is_measured_on_nccl_and_names_its_route(tmp_path):
    out = tmp_path / "links"
    done = across_hosts(2, 2, [RINGSIDE, "links", *SMALL, "--out", out])
    if not NCCL:
        skip_without_nccl(done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "among 2 hosts, on 2 rails: nccl, device memory" in done.stdout
    rows = link_rows(out)
    assert {(row["from_rank"], row["to_rank"]) for row in rows} == {
        ("0", "2"),
        ("2", "0"),
        ("1", "3"),
        ("3", "1"),
    }
    (gpu,) = json.loads((out / "report.json").read_text())["run"]["gpus"]
    for row in rows:
        assert (row["path"], row["network"], row["status"]) == ("NET", "Socket", "ok")
        assert (row["from_nic"], row["from_nic_source"]) == ("lo", "nccl_log")
        assert row["from_gpu"].endswith(gpu["pci_bus_id"].lower()[-7:])
        assert float(row["bandwidth_gb_s"]) > 0 and float(row["latency_us"]) > 0
    assert "ranks shared a GPU" in diagnose(out).gaps


def test_a_missing_nccl_is_a_failure_unless_mpi_was_asked_for(tmp_path):
    missing = {"RINGSIDE_NCCL": str(tmp_path / "missing.so")}
    done = ringside("links", *SMALL, "--out", tmp_path / "default", ranks=2, env=missing)
    assert done.returncode == 5 and "missing.so" in done.stderr
    assert link_rows(tmp_path / "default") == []
    for flag, value in (("--backend", "mpi"), ("--memory", "host")):
        done = ringside("links", *SMALL, flag, value, "--out", tmp_path / value, ranks=2, env=missing)
        assert done.returncode == 0 and "ranks: mpi, " in done.stdout, done.stderr
