"""`ringside accept` on a GPU: across pretended hosts that share it, and with the GPU to one rank."""

import json
import time

from conftest import RINGSIDE, ringside
from gpus import NCCL, gpu_under_mps, skip_without_nccl  # noqa: F401
from hosts import across_hosts

CUT_RANK_3 = [
    "sh",
    "-c",
    '[ "$OMPI_COMM_WORLD_RANK" != 3 ] || export CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=50; exec "$@"',
    "-",
]


def accept_on_two_hosts(out, before=()):
    start = time.monotonic()
    done = across_hosts(2, 2, [*before, RINGSIDE, "accept", "--quick", "--out", out], timeout=180)
    print(f"{done.stdout}{done.stderr}it took {time.monotonic() - start:.0f} s")
    if not NCCL:
        skip_without_nccl(done.stdout)
    record = json.loads((out / "accept.json").read_text())
    assert record["status"] == "ok" and all(stage["finished"] for stage in record["stages"])
    return record, json.loads((out / "diagnosis.json").read_text())


def slow_gpus(found):
    return [suspect["ranks"] for suspect in found["suspects"] if suspect["kind"] == "gpu"]


def test_every_stage_runs_and_a_shared_gpu_is_never_healthy(tmp_path):
    record, found = accept_on_two_hosts(tmp_path / "out")
    assert found["verdict"] != "healthy" and slow_gpus(found) == []
    assert {figure["stage"] for figure in found["figures"]} == {"gpus", "hosts", "links", "load", "job"}
    assert record["communicator"]["gpu_bytes"] > 0 and record["errors"]["gpus_read"] == 1


def test_a_rank_whose_share_of_the_gpu_was_cut_is_named(tmp_path):
    _, found = accept_on_two_hosts(tmp_path / "out", CUT_RANK_3)
    assert slow_gpus(found) == [[3]] and "host1" in found["exclude"]


def test_one_whole_gpu_is_set_against_its_expected_figures(tmp_path):
    done = ringside("accept", "--quick", "--out", tmp_path / "out", ranks=1)
    print(done.stdout)
    figures = json.loads((tmp_path / "out" / "diagnosis.json").read_text())["figures"]
    assert [figure["what"].split()[0] for figure in figures] == ["gemm", "copy", "copy", "copy"]
    assert done.returncode in (1, 6) and "load: the stage did not run" in done.stdout
    for figure in figures:
        assert (figure["expected"] is None) == ("facts lack" in (figure["not_judged"] or ""))
