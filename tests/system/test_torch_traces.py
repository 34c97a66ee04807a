"""`replay` and `diagnose` on torch.profiler's traces."""

import gzip
import json

import pytest
from conftest import SAMPLES, ringside
from made_up import AWKWARD, case, write_run
from pair_tables import diagnose
from torch_traces import arguments, issued, job_events, kernel, step_mark, write_job, write_trace

needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs the shared samples")


def sweeps_of(tmp_path, *inputs):
    done = ringside("replay", *inputs, "--out", tmp_path / "job.json", "--overwrite")
    assert done.returncode == 0, done.stderr
    return json.loads((tmp_path / "job.json").read_text())["sweeps"]


@needs_samples
def test_a_real_jobs_traces_give_the_calls_and_bytes_of_its_log(tmp_path):
    def per_step(pattern, steps):
        sweeps = sweeps_of(tmp_path, *(SAMPLES / "fsdp_job").glob(pattern))
        return [(each["op"], each["count"], each["dtype"], each["calls"] / steps) for each in sweeps]

    assert per_step("*.gz", 2) == per_step("*.log", 5) != []


@needs_samples
def test_a_real_balanced_job_accuses_nobody(tmp_path):
    done = ringside("diagnose", SAMPLES / "fsdp_job", "--json", tmp_path / "found.json")
    step = json.loads((tmp_path / "found.json").read_text())["step"]
    assert (done.returncode, step["steps"]) == (0, 2) and step["step_us"] == pytest.approx(23_950, rel=0.01)
    assert {(each["op"], each["calls"]) for each in step["calls"]} == {
        ("all_gather", 8),
        ("reduce_scatter", 4),
    }


@needs_samples
def test_a_real_older_trace_gives_its_times_and_says_what_it_lacks():
    replayed, judged = (
        ringside(name, SAMPLES / "torch_trace_older_rank0.json.gz") for name in ("replay", "diagnose")
    )
    assert (
        replayed.returncode == 2
        and "10 x send_recv" in replayed.stderr
        and "lack the sizes" in replayed.stderr
    )
    assert judged.returncode == 6 and "are exposed" in judged.stdout and "lack their sizes" in judged.stdout


def test_each_call_gets_nccls_count_and_its_group_even_from_one_rank(tmp_path):
    world, block, stride = tuple(range(128)), tuple(range(8, 16)), tuple(range(1, 128, 2))
    calls = [
        arguments("allreduce_coalesced", 9000, world),
        arguments("_allgather_base", 200, block, out=1600, dtype="BFloat16"),
        arguments("reduce_scatter_tensor_coalesced", 640, stride, out=10),
        arguments("all_to_allv", 400, block, **{"In split size": "[1, 399, 0, 0, 0, 0, 0, 0]"}),
        arguments("broadcast", 30, world, dtype="Long", Rank=5),
        arguments("send", 7, block, Rank=2),
        arguments("recv", 7, block, Rank=0),
        arguments("barrier", 0, world, dtype="Byte"),
        arguments("wait", 0, world),
        arguments("allreduce", 5, world, dtype="ComplexFloat"),
    ]
    events = [issued(i, args) for i, args in enumerate(calls)] + [
        kernel("ncclDevKernel_AllReduce", 0, 1, calls[0])
    ]
    trace = write_trace(tmp_path / "rank9.json", events, rank=9, ranks=128)
    assert sweeps_of(tmp_path, trace) == [
        {"op": "all_reduce", "count": 9000, "dtype": "f32", "in_place": True, "calls": 1},
        {"op": "all_gather", "count": 200, "dtype": "bf16", "group": "block:8", "calls": 1},
        {"op": "reduce_scatter", "count": 10, "dtype": "f32", "group": "stride:2", "calls": 1},
        {"op": "all_to_all", "count": 50, "dtype": "f32", "group": "block:8", "calls": 1},
        {"op": "broadcast", "count": 30, "dtype": "i64", "root": 5, "in_place": True, "calls": 1},
        {"op": "send_recv", "count": 7, "dtype": "f32", "group": "block:8", "calls": 1},
        {"op": "all_reduce", "count": 1, "dtype": "f32", "in_place": True, "calls": 1},
    ]
    notes = ringside("replay", trace).stdout
    assert (
        "1 x allreduce of ComplexFloat" in notes and "an uneven exchange" in notes and "ranks: 128" in notes
    )


@pytest.mark.parametrize("flags", [[], ["--ordered"]])
def test_the_config_of_a_job_runs(run, tmp_path, flags):
    groups = [(0, 1), (2, 3), (0, 2), (1, 3)]
    for rank in range(4):
        events = [issued(i, arguments(count=64, members=g)) for i, g in enumerate(groups) if rank in g]
        write_trace(tmp_path / "job" / f"{rank}.json.gz", events, rank, 4)
    sweeps_of(tmp_path, tmp_path / "job", *flags)
    done = run(tmp_path / "job.json", "--backend", "mpi", "--memory", "host", ranks=4)
    assert done.returncode == 0
    if flags:
        assert len(done.report["cases"][0]["steps"]) == 4
    else:
        assert {each["params"]["group"] for each in done.report["cases"]} == {"block:2", "stride:2"}


def test_exposed_time_is_communication_with_no_other_kernel_beside_it(tmp_path):
    events = [
        step_mark(1, 0, 500),
        step_mark(2, 500, 400),
        step_mark(2, 0, 9) | {"cat": "gpu_user_annotation"},
    ]
    events += [kernel("gemm", 0, 150), kernel("gemm", 100, 100), kernel("gemm", 250, 10)]
    events += [kernel("ncclDevKernel_AllReduce", 150, 150, arguments())]
    events += [
        kernel("ncclDevKernel_AllGather", start, 100, arguments("all_gather", 8)) for start in (280, 900)
    ]
    done = diagnose(write_trace(tmp_path / "rank0.json", events))
    step = done.found["step"]
    assert [step[name] for name in ("step_us", "communication_us", "exposed_us", "exposed_share")] == [
        500,
        165,
        135,
        0.27,
    ]
    assert [
        (each["op"], each["size_bytes"], each["calls"], each["exposed_us"]) for each in step["calls"]
    ] == [
        ("all_gather", 64, 1, 100),
        ("all_reduce", 4 << 20, 0.5, 45),
    ]
    assert done.returncode == 6 and "2 of the 2 ranks could be late unseen" in done.gaps


def slow(*ranks, by=1.2):
    return lambda rank, step: 1000 * (by if rank in ranks else 1)


@pytest.mark.parametrize(("ranks", "late"), [(2, [1]), (8, [5]), (16, list(range(8, 16)))])
@pytest.mark.parametrize("sized", [True, False])
def test_the_ranks_that_others_wait_for_are_the_suspects(tmp_path, ranks, late, sized):
    done = diagnose(write_job(tmp_path / "job", job_events(ranks, compute=slow(*late), sized=sized)))
    assert sorted(done.named) == sorted(("late_rank", f"rank {rank}") for rank in late)
    assert done.found["suspects"][0]["hosts"] == done.found["exclude"] == []


def test_a_rank_that_is_late_only_because_it_waited_is_not_accused(tmp_path):
    tensor, data = [tuple(range(i, i + 4)) for i in (0, 4, 8)], [(i, i + 4, i + 8) for i in range(4)]
    job = write_job(
        tmp_path / "job", job_events(12, tensor + data, slow(6)), hosts=lambda rank: f"n{rank // 4}"
    )
    done = diagnose(job)
    assert done.named == [("late_rank", "n1:6")] and done.found["exclude"] == ["n1"]
    waited_ms = float(done.found["suspects"][0]["evidence"][0].split(" for ")[2].split()[0])
    assert waited_ms == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize(
    ("ranks", "jitter", "steps"), [(2, 0.1, 2), (8, 0.1, 3), (64, 0.1, 2), (64, 0.02, 5)]
)
def test_a_balanced_job_accuses_nobody(tmp_path, ranks, jitter, steps):
    for seed in range(10):
        done = diagnose(write_job(tmp_path / "job", job_events(ranks, jitter=jitter, steps=steps, seed=seed)))
        assert done.named == [] and (jitter > 0.02 or done.returncode == 0)


@pytest.mark.parametrize("steps", [2, 3])
def test_a_balanced_job_of_many_small_groups_accuses_nobody(tmp_path, steps):
    pairs = [(rank, rank + 1) for rank in range(0, 256, 2)]
    for seed in range(3):
        assert (
            diagnose(
                write_job(tmp_path / "job", job_events(256, pairs, jitter=0.07, steps=steps, seed=seed))
            ).named
            == []
        )


@pytest.mark.parametrize(
    "compute",
    [slow(*range(1, 8), by=2), lambda rank, step: 3000 if rank == step else 1000],
    ids=["most", "in turn"],
)
def test_much_waiting_for_nobody_in_particular_is_never_healthy(tmp_path, compute):
    done = diagnose(write_job(tmp_path / "job", job_events(8, compute=compute)))
    assert done.returncode == 6 and "waits for others" in done.gaps


def test_one_small_call_that_matches_does_not_vouch_for_the_rest(tmp_path):
    events = job_events(4, compute=slow(3, by=2), sized=False)
    for own in events:
        own += [
            kernel("ncclDevKernel_Broadcast", each["ts"], 1, arguments("broadcast", 4, (0, 1, 2, 3)))
            for each in own
            if each["cat"] == "user_annotation"
        ]
    done = diagnose(write_job(tmp_path / "job", events))
    assert done.returncode == 6 and "could not be set beside" in done.gaps


def test_waiting_that_compute_hides_accuses_nobody(tmp_path):
    events = [
        [*own, kernel("gemm", min(each["ts"] for each in own), 40_000)]
        for own in job_events(4, compute=slow(2))
    ]
    assert diagnose(write_job(tmp_path / "job", events)).returncode == 0


def test_an_older_pipeline_is_not_accused_and_a_send_with_no_peer_joins_no_ranks(tmp_path):
    older = [
        [each | {"name": each["name"].replace("AllReduce", "SendRecv")} for each in own]
        for own in job_events(2, compute=slow(1), sized=False)
    ]
    done = diagnose(write_job(tmp_path / "older", older))
    assert done.returncode == 6 and "come late: rank 1" in done.gaps
    newer = [
        [*own, kernel("ncclDevKernel_SendRecv", own[0]["ts"], 1, arguments("send"))]
        for own in job_events(2, compute=slow(1))
    ]
    assert diagnose(write_job(tmp_path / "newer", newer)).named == [("late_rank", "rank 1")]


def test_a_slow_rail_is_named_and_its_ranks_are_not_called_late(tmp_path):
    groups = [(0, 1, 2, 3), (4, 5, 6, 7), *((i, i + 4) for i in range(4))]
    events = job_events(8, groups, transfer=lambda members: 2000 if members == (3, 7) else 200)
    done = diagnose(write_job(tmp_path / "job", events))
    assert done.named == [("cluster", "the network in the job")]
    [evidence] = done.found["suspects"][0]["evidence"]
    assert "(rank 3, rank 7) loses 9.00 ms a step" in evidence


def test_work_of_the_step_before_the_first_is_left_out(tmp_path):
    events = [step_mark(1, 0, 100), step_mark(2, 100, 100)]
    for launch in (1, 2, 3):  # the GPU is a whole step behind
        args = {"correlation": launch}
        events += [
            kernel("gemm", 100 * launch - 100, 80, args),
            kernel("ncclDevKernel_AllReduce", 100 * launch - 20, 20, args),
        ]
    events.append(
        {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": 1, "dur": 1, "args": {"correlation": 2}}
    )
    step = diagnose(write_trace(tmp_path / "by-host" / "n0" / "a.json", events).parent.parent).found["step"]
    assert (step["step_us"], step["exposed_us"], step["calls"][0]["calls"]) == (100, 20, 1)


def test_one_bad_step_accuses_nobody_and_one_step_alone_proves_nothing(tmp_path):
    once = job_events(4, compute=lambda rank, step: 5000 if (rank, step) == (2, 1) else 1000)
    assert diagnose(write_job(tmp_path / "once", once)).named == []
    done = diagnose(write_job(tmp_path / "short", job_events(4, compute=slow(2), steps=1)))
    assert done.returncode == 6 and "come late: rank 2" in done.gaps


def test_traces_that_begin_a_few_calls_apart_are_matched(tmp_path):
    events = job_events(3, compute=slow(1), jitter=0.05)
    del events[0][:4]
    assert diagnose(write_job(tmp_path / "job", events)).named == [("late_rank", "rank 1")]


def test_what_cannot_be_compared_is_never_healthy(tmp_path):
    stages, others, later, fewer = (job_events(2, compute=slow(1)) for _ in range(4))
    stages[0].append(issued(1e9, arguments("send", Rank=1)))
    others[0][1]["args"]["In msg nelems"] = 5
    later[1].append(step_mark(99, 2e9, 1))
    for name, events, words in [
        ("a", stages, "pipeline"),
        ("b", others, "do not match"),
        ("c", later, "different steps"),
    ]:
        done = diagnose(write_job(tmp_path / name, events))
        assert done.returncode == 6 and words in done.gaps
    write_trace(tmp_path / "d" / "0.json", fewer[0], ranks=2)
    assert diagnose(tmp_path / "d").returncode == 6


@pytest.mark.parametrize(
    ("job", "named"),
    [
        ({}, []),
        ({"compute": slow(1, by=1.6)}, [("late_rank", "rank 1")]),
        ({"transfer": lambda members: 800}, [("cluster", "the network in the job")]),
    ],
)
def test_a_run_of_the_replay_tells_a_slow_network_from_a_late_rank(tmp_path, job, named):
    cases = [case(4 << 20, 190), case(4 << 20, 9, backend="peer"), case(8 << 20, 9)]
    for each in cases:
        each["params"]["dtype"] = "f32"
    done = diagnose(write_job(tmp_path / "job", job_events(2, **job)), write_run(tmp_path / "alone", cases))
    [call] = done.found["step"]["calls"]
    assert done.named == named and "slow network would not show" not in done.gaps
    assert (call["alone_us"], call["shortest_us"]) == pytest.approx((190, 800 if "transfer" in job else 200))


def test_names_stay_text(tmp_path):
    done = diagnose(write_trace(tmp_path / "a.json", [kernel("nccl" + AWKWARD[60:], 0, 1)]))
    assert "\x1b" not in done.stdout and done.found["step"]["calls"][0]["op"].startswith("nccl")


WHOLE = json.dumps({"schemaVersion": 1, "traceEvents": job_events(2)[0]}).encode()


@pytest.mark.parametrize("command", ["replay", "diagnose"])
@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.json", WHOLE[:-200], "is cut short"),
        ("a.json.gz", gzip.compress(WHOLE)[:-200], "is cut short"),
        ("a.json.gz", gzip.compress(WHOLE)[:-8] + bytes(8), "incorrect data check"),
        ("a.json.gz", gzip.compress(b'{"hidden_size": 8}'), "no list 'traceEvents'"),
        ("a.json", WHOLE.replace(b'"ph"', b"ph", 1), "not valid UTF-8 JSON"),
        ("a.json", WHOLE.replace(b"1048576", b"-1"), "'In msg nelems' is -1"),
        ("a.json", b'{"traceEvents": []}', "of NCCL's"),
        ("a.json", b'{"traceEvents": ' + b"[" * 99, "nested deeper"),
        ("a.json.gz", gzip.compress(b'{"traceEvents": [' + b" " * (17 << 20)), "limit of 16 MiB"),
    ],
    ids=range(9),
)
def test_a_cut_or_wrong_file_is_refused_by_name(tmp_path, command, name, content, words):
    (tmp_path / name).write_bytes(content)
    done = ringside(command, tmp_path / name)
    assert done.returncode == 2 and words in done.stderr and name in done.stderr


def test_traces_that_are_not_of_one_job_or_are_too_large_are_refused(tmp_path):
    events = job_events(2)
    first, again = (write_trace(tmp_path / name, events[0]) for name in ("a.json", "b.json"))
    wider = write_trace(tmp_path / "c.json", events[1], rank=1, ranks=4)
    (tmp_path / "job.log").write_text("")
    with write_trace(tmp_path / "huge.json", events[0]).open("ab") as file:
        file.truncate(9 << 30)
    for inputs, words in [
        ([first, again], "both of rank 0"),
        ([first, wider], "a job of 2 ranks"),
        ([first, tmp_path / "job.log"], "count twice"),
        ([tmp_path / "huge.json"], "limit of 8 GiB"),
    ]:
        done = ringside("replay", *inputs)
        assert done.returncode == 2 and words in done.stderr


def test_no_output_replaces_a_trace_in_a_folder(tmp_path):
    trace = write_trace(tmp_path / "job" / "a.json", job_events(2)[0])
    before = trace.read_bytes()
    for command in (["diagnose", "--json"], ["replay", "--overwrite", "--out"]):
        assert ringside(*command, trace, tmp_path / "job").returncode == 2 and trace.read_bytes() == before
