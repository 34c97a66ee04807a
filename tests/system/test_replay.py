"""`replay`: from NCCL's log to a config, and running that on MPI."""

import csv
import gzip
import json
import sys

import pytest
from conftest import BUILD, RINGSIDE, SAMPLES, execute, ringside
from made_up import case, unmeasured, write_launches
from nccl_logs import call, init, say, training_job

TRAINING = [
    {"op": "all_reduce", "count": 70001, "dtype": "f32", "calls": 3},
    {"op": "send_recv", "count": 3000, "dtype": "f32", "group": "stride:2", "calls": 3},
    {"op": "all_gather", "count": 512, "dtype": "f32", "in_place": True, "group": "block:2", "calls": 6},
    {"op": "all_to_all", "count": 64, "dtype": "f32", "calls": 3},
    {"op": "all_reduce", "count": 250, "dtype": "f32", "reduce_op": "max", "group": "stride:2", "calls": 3},
    {"op": "broadcast", "count": 100, "dtype": "u8", "root": 3, "in_place": True, "calls": 1},
]


@pytest.fixture
def replay(tmp_path):
    """Each log is a list of lines. The result gains `config`, and `sweeps` where that was written."""

    def convert(*logs, flags=()):
        paths = [tmp_path / f"{number}.log" for number in range(len(logs))]
        for path, lines in zip(paths, logs, strict=True):
            path.write_bytes("".join(lines).encode())
        config = tmp_path / f"job{len(list(tmp_path.glob('job*')))}.json"
        done = ringside("replay", *paths, "--out", config, *flags)
        done.config = config
        done.sweeps = json.loads(config.read_text())["sweeps"] if config.exists() else None
        return done

    return convert


def whole_job():
    return [training_job(rank) for rank in range(4)]


def in_one_file(logs):
    return [line for lines in zip(*logs, strict=True) for line in lines]


def test_a_job_becomes_weighted_cases(replay):
    done = replay(*whole_job())
    assert done.sweeps == TRAINING
    assert "each makes 19 calls, 6 distinct, of 906760 bytes" in done.stdout
    assert "torn" not in done.stdout


def test_a_middle_dimension_keeps_its_stride(replay):
    def log(rank):
        middle = f"parent 0x10 splitCount 1 color {rank // 4 * 2 + rank % 2} key {rank}"
        return [
            init(rank, 0x10, rank, 8),
            init(rank, 0x20, rank // 2 % 2, 2, middle),
            call(rank, "AllReduce", 8, 2, 0x20),
        ]

    assert [sweep["group"] for sweep in replay(*map(log, range(8))).sweeps] == ["block:2:2"]


@pytest.mark.parametrize(
    "dress",
    [
        lambda line: "[1,0]<stdout>:" + line,
        lambda line: "  3: [2026-01-05 10:00:00.123] " + line,
        lambda line: "[default0]:" + line.replace("\n", "\r\n"),
        lambda line: "2026-01-05T10:00:00Z stdout F " + line + "\n",
        lambda line: json.dumps({"log": line, "stream": "stdout"}) + "\n",
        lambda line: line.replace(" ", "\u00a0"),
        lambda line: line.replace(" rank ", "\u00a0rank\u00a0"),
        lambda line: " 40%|####  |\r" + line,
        lambda line: ("  1024  float  sum  -1" if "70001" in line else "") + line,
        lambda line: line.replace("] NCCL", "] 1558545003174220 NCCL"),
        lambda line: line.replace(" count", " acc (nil) count").replace("0x77", "0x77 task 0"),
        lambda line: line.replace("AllGather", "mscclpp_ncclAllGather").replace("0x77", "(nil)"),
    ],
)
def test_what_launchers_and_rccl_add_changes_nothing(replay, dress):
    assert replay(["\ufeff", *map(dress, in_one_file(whole_job()))]).sweeps == TRAINING


def test_hosts_whose_names_end_alike_stay_apart(replay):
    lines = [call(0, "AllReduce", 8, 2).replace("node0", host) for host in ("gpu1", "bgpu1")]
    assert "with calls from 2 in" in replay(lines).stdout


def test_torn_lines_are_counted_and_never_guessed(replay):
    whole = call(0, "AllReduce", 33554432, 1)
    cut = whole.index("4432")
    done = replay([whole, whole[:cut] + whole, whole[cut:], say(0, "Channel 00 : 0"), whole[:cut]])
    assert done.sweeps == [{"op": "all_reduce", "count": 33554432, "dtype": "f32", "calls": 2}]
    assert "3 torn lines are left out, the first at" in done.stdout and "0.log:2" in done.stdout


def test_one_ranks_log_stands_for_the_job(replay):
    lines = [call(0, "AllReduce", 8, 8)] * 5
    assert replay(lines).sweeps == [{"op": "all_reduce", "count": 8, "dtype": "f32", "calls": 5}]
    assert replay(lines, flags=["--ranks", 64]).sweeps[0]["group"] == "block:8"
    assert "has a communicator of 8 ranks" in replay(lines, flags=["--ranks", 4]).stderr
    assert "needs every rank's log, and this has 1 of a job of 8" in replay(lines, flags=["--ordered"]).stderr


def test_what_cannot_be_replayed_is_said(replay):
    lines = [call(0, "PutSignal", 8, 1), call(0, "AllReduce", 8, 1, dtype=77), call(0, "Reduce", 8, 1, op=-5)]
    done = replay(lines)
    assert [sweep["op"] for sweep in done.sweeps] == ["reduce"]
    for note in ("1 x PutSignal", "1 x AllReduce", "taken as sums: 1 x"):
        assert note in done.stdout


def test_an_address_that_is_used_again_is_another_communicator(replay):
    def rank_log(rank):
        gone = say(rank, f"comm 0x10 rank {rank} nranks 2 cudaDev {rank} busId 1b000 - Destroy COMPLETE")
        first = [init(rank, 0x10, rank, 2), call(rank, "AllReduce", 8, 2), gone]
        return [*first, init(rank, 0x10, 1 - rank, 2, "commId 0xb2"), call(rank, "AllReduce", 8, 2)]

    done = replay(rank_log(0), rank_log(1), flags=["--ordered"])
    assert json.loads(done.config.with_suffix(".order.json").read_text())["communicators"] == [[0, 1], [1, 0]]


def test_sizes_that_never_repeat_are_refused_or_rounded(replay):
    lines = [call(0, "AllReduce", 100_000 + i, 1) for i in range(20_001)]
    assert "over 20000 distinct calls; --round-sizes" in replay(lines).stderr
    sweeps = replay(lines, flags=["--round-sizes"]).sweeps
    assert len(sweeps) == 6 and sum(sweep["calls"] for sweep in sweeps) == 20_001
    assert sum(s["calls"] * s["count"] for s in sweeps) == pytest.approx(20_001 * 110_000, rel=0.01)


def test_memory_does_not_grow_with_the_log(tmp_path):
    def peak_kib(repeats):
        (tmp_path / "log").write_text("".join(in_one_file(whole_job())[12:]) * repeats)
        script = "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:], check=True)\n"
        script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        command = [sys.executable, "-c", script, RINGSIDE, "replay", tmp_path / "log"]
        return int(execute(command, env={"ASAN_OPTIONS": "quarantine_size_mb=0"}).stdout.split()[-1])

    assert peak_kib(800) < peak_kib(100) + 4096  # the longer has 17 MB more


def test_bad_input_is_named_and_nothing_is_lost(replay, tmp_path):
    assert "NCCL_DEBUG_SUBSYS=INIT,COLL" in replay([say(0, "Using network Socket")]).stderr
    assert "NCCL 2.3.7 and later" in replay([call(0, "X", 8, 2).replace("X: ", "")]).stderr
    done = replay(training_job(0))
    log, packed = tmp_path / "0.log", tmp_path / "log.gz"
    packed.write_bytes(gzip.compress(log.read_bytes()))
    for arguments, message in [
        ([log, packed], "log.gz is not plain text"),
        ([log, log], "named twice"),
        ([tmp_path], "is a folder"),
        ([tmp_path / "none"], "No such file"),
        ([log, "--out", log, "--overwrite"], "would overwrite an input"),
        ([log, "--out", done.config], "pass --overwrite"),
        ([log, "--steps", 3], "need --ordered"),
    ]:
        refused = ringside("replay", *arguments)
        assert refused.returncode == 2 and message in refused.stderr
    assert log.read_text() == "".join(training_job(0))


@pytest.mark.skipif(not SAMPLES.exists(), reason="no samples")
def test_the_sample_log_converts(tmp_path):
    log = SAMPLES / "nccl_2.27.7_coll_interleaved_with_table.log"
    done = ringside("replay", log, "--out", tmp_path / "job.json")
    assert "ranks: 2, with calls from 2" in done.stdout and "torn" not in done.stdout
    sweeps = json.loads((tmp_path / "job.json").read_text())["sweeps"]
    assert 2 * sum(sweep["calls"] for sweep in sweeps) == log.read_text().count("opCount")
    assert len(
        ringside("plan", tmp_path / "job.json", "--ranks", 2, "--backend", "mpi").stdout.split()
    ) == len(sweeps)


def test_a_run_gives_the_jobs_total(replay, run):
    done = run(replay(*whole_job()).config, "--backend", "mpi", "--iterations", 2, "--warmup", 0, ranks=4)
    assert done.returncode == 0, done.stderr
    shares = {c["id"]: c["params"]["calls"] * c["time_us"]["p50"] for c in done.report["cases"]}
    (job,) = done.report["jobs"]
    assert job["time_us"] == pytest.approx(sum(shares.values()), rel=1e-4) and job["calls"] == 19
    lines = done.stdout.splitlines()
    heading = next(i for i, line in enumerate(lines) if line.startswith(f"# {job['id']}: "))
    assert lines[heading + 1].endswith(max(shares, key=shares.get))


def test_weights_add_over_sweeps_but_not_over_spellings(run, tmp_path):
    sweeps = [{"op": "all_reduce", "count": 8, "calls": calls} for calls in (2, 3)]
    sweeps.append({"op": "all_reduce", "count": 8, "dtype": "bf16", "calls": 4})
    (tmp_path / "job.json").write_text(json.dumps({"sweeps": sweeps}))
    done = run(tmp_path / "job.json", "--backend", "mpi,mpi", "--iterations", 1)
    assert "in 5 calls, without 4 that have no time" in done.stdout
    refused = ringside("plan", tmp_path / "job.json", "--ranks", 2, "--in-place", "true,false")
    assert refused.returncode == 2 and "one job's total" in refused.stderr


def test_compare_gates_on_the_total(tmp_path):
    def job(slowdown, last=None):
        def cases(speed):
            found = [case(8, 10 * speed * slowdown), case(1024, 1000 * speed), last or case(64, 20 * speed)]
            for each, calls in zip(found, (1000, 1, 1), strict=True):
                each["params"]["calls"] = calls
            return found

        return cases

    def total(name, cases):
        done = ringside(
            "compare", tmp_path / "base", write_launches(tmp_path / name, cases), "--json", tmp_path / "out"
        )
        rows = json.loads((tmp_path / "out").read_text())["cases"]
        return done, next(row for row in rows if row["id"] == "job/nccl/device/ranks=2")

    write_launches(tmp_path / "base", job(1))
    done, row = total("same", job(1))
    assert (done.returncode, row["verdict"]) == (0, "same")
    done, row = total("slow", job(1.5))
    assert (done.returncode, row["verdict"]) == (1, "slower")
    assert row["ratio"] == pytest.approx(16020 / 11020, rel=0.001)
    assert "the most growth is in all_reduce/nccl/device/ranks=2/size=8," in done.stdout
    done, row = total("skips", job(1, unmeasured(64, "skipped", "no room")))
    assert row["ratio"] == pytest.approx(1) and "less 1 case not timed throughout" in done.stdout


def test_an_ordered_replay_times_every_step(replay, run):
    converted = replay(in_one_file(whole_job()), flags=["--ordered"])
    assert "the ranks' logs agree: 31 steps on 5 communicators" in converted.stdout
    done = run(converted.config, "--backend", "mpi", "--iterations", 2, ranks=4)
    assert done.returncode == 0, done.stderr
    (result,) = done.report["cases"]
    steps = list(csv.DictReader((done.out / "steps.csv").open()))
    assert [int(step["step"]) for step in steps] == list(range(31))
    assert (steps[0]["op"], steps[-1]["op"], steps[-1]["size_bytes"]) == ("broadcast", "all_reduce", "280004")
    sent = sum(int(step["size_bytes"]) for step in steps if step["op"] == "send_recv")
    assert sent == 3 * 4 * (2 * 3000 + 16 * 64)
    assert all(0 < s["shortest_us"] <= s["time_us"] <= result["time_us"]["max"] for s in result["steps"])
    assert "is for 4 ranks, not 2" in run(converted.config, ranks=2).stderr


@pytest.mark.parametrize(
    ("fault", "where"),
    [("corrupt", "(all_reduce), rank 2, output"), ("lose_row", "(send_recv), rank 2, bytes from peer 0")],
)
def test_an_ordered_replay_checks_its_data(replay, run, fault, where):
    config = replay(*whole_job(), flags=["--ordered"]).config
    shim = {"LD_PRELOAD": str(BUILD / "tests" / "libfaulty_mpi.so"), "FAULT": fault}
    done = run(config, "--backend", "mpi", ranks=4, env=shim)
    assert done.returncode == 3 and where in done.report["cases"][0]["reason"]


def test_logs_that_disagree_are_refused_at_the_place(replay):
    def refusal(change):
        logs = whole_job()
        change(logs[2])
        done = replay(*logs, flags=["--ordered"])
        assert done.returncode == 2 and done.sweeps is None
        return done.stderr

    def change_count(lines):
        lines[-1] = lines[-1].replace("70001", "70002")

    message = refusal(change_count)
    assert "rank 2 (node1:100 [0]) makes all_reduce of 70002 x f32 (sum) at" in message
    assert "2.log:43" in message and "--steps 30 keeps" in message
    assert "the log of rank 2 (node1:100 [0]) has ended" in refusal(list.pop)
    assert "which that peer does not answer" in refusal(lambda lines: lines.pop(4))
    assert "cannot tell which 2 ranks share the communicator" in refusal(lambda lines: lines.pop(1))


def test_a_part_of_the_order_can_be_kept(replay):
    logs = whole_job()
    everything = replay(*logs, flags=["--ordered"]).config.with_suffix(".order.json")
    logs[1].pop()
    part = replay(*logs, flags=["--ordered", "--skip", 11, "--steps", 10]).config.with_suffix(".order.json")
    ops = [[step["op"] for step in json.loads(path.read_text())["steps"]] for path in (everything, part)]
    assert ops[1] == ops[0][11:21]


def test_receives_that_were_posted_early_do_not_block(replay):
    def rank_log(rank):
        names = [("Recv", 1 - rank), ("AllReduce", 0), ("Send", 1 - rank)]
        return [call(rank, name, 8, 2, root=peer) for name, peer in names]

    order = replay(rank_log(0), rank_log(1), flags=["--ordered"]).config.with_suffix(".order.json")
    assert [step["op"] for step in json.loads(order.read_text())["steps"]] == ["all_reduce", "send_recv"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"root": 3', '"root": 4', "steps[0]: the root is 4, not a whole number from 0 to 3"),
        ("[0, 1, 2, 3]", "[0, 1, 2, 2]", "communicators[0]: a rank is in it twice"),
        ('"in_place"', '"inplace"', "did you mean 'in_place'"),
        ('"schema": 1', '"schema": 2', "orders of schema 1"),
    ],
)
def test_an_edited_order_is_checked(replay, old, new, message):
    config = replay(*whole_job(), flags=["--ordered"]).config
    order = config.with_suffix(".order.json")
    order.write_text(order.read_text().replace(old, new))
    done = ringside("plan", config, "--ranks", 4)
    assert done.returncode == 2 and message in done.stderr


def test_communicators_may_be_used_in_different_orders(replay):
    logs = whole_job()
    logs[2][-2:] = logs[2][-1], logs[2][-2]
    done = replay(*logs, flags=["--ordered"])
    assert "moved ahead on some: 1" in done.stdout and "31 steps" in done.stdout


def test_logs_that_would_miscount_are_refused_or_flagged(replay):
    again = [[line.replace(":10", ":30").replace("0xa1", "0xb7") for line in log] for log in whole_job()]
    assert "logs of 2 jobs that share no communicator" in replay(*whole_job(), *again).stderr
    assert "the log is from 8 ranks" in replay(*whole_job(), *again, flags=["--ranks", 4]).stderr
    assert "ranks: 8" in replay(*whole_job(), *again, flags=["--ranks", 8]).stdout
    namesakes = [[line.replace("comm 0x", "comm 0x7") for line in log] for log in whole_job()]
    assert "makes one communicator again" in replay(*whole_job(), *namesakes).stdout
    repeats = call(0, "AllReduce", 8, 2).replace("\n", " [repeated 399x across cluster]\n")
    assert "RAY_DEDUP_LOGS=0" in replay([repeats]).stderr


def test_a_stray_send_does_not_shift_the_all_to_alls(replay):
    def rank_log(rank):
        shift = [call(rank, "Send", 5, 4, root=(rank + 1) % 4), call(rank, "Recv", 5, 4, root=(rank - 1) % 4)]
        pairs = [(name, peer) for peer in range(4) for name in ("Send", "Recv")]
        exchanges = [call(rank, name, count, 4, root=peer) for count in (8, 900) for name, peer in pairs]
        return [init(rank, 0x10, rank, 4), *shift, *exchanges]

    logs = [rank_log(rank) for rank in range(4)]
    found = [(sweep["op"], sweep["count"], sweep["calls"]) for sweep in replay(*logs).sweeps]
    assert found == [("all_to_all", 900, 1), ("all_to_all", 8, 1), ("send_recv", 5, 1)]
    order = replay(*logs, flags=["--ordered"]).config.with_suffix(".order.json")
    assert [len(step["transfers"]) for step in json.loads(order.read_text())["steps"]] == [4, 16, 16]


def summary(done):
    return [(sweep["op"], sweep["count"], sweep["calls"]) for sweep in done.sweeps]


def test_a_log_that_is_given_twice_is_refused(replay, tmp_path):
    logs = whole_job()
    bare = [log[3:] for log in logs]
    redressed = ["> " + line.replace("\n", "\r\n") for line in bare[1]]
    for given in (
        [*logs, logs[2]],
        [*logs, logs[2][:9]],
        [logs[0] * 2],
        [*bare, redressed],
        [in_one_file(bare), bare[3]],
    ):
        done = replay(*given)
        assert (done.returncode, done.sweeps) == (2, None) and "named twice, or is a copy" in done.stderr
    (tmp_path / "soft").symlink_to(tmp_path / "1.log")
    (tmp_path / "hard").hardlink_to(tmp_path / "1.log")
    for link in ("soft", "hard"):
        assert "named twice" in ringside("replay", tmp_path / "1.log", tmp_path / link).stderr
    rotated = [part for log in logs for part in (log[:17], log[17:])]
    assert replay(*rotated, ["loaded\n"], ["loaded\n"]).sweeps == TRAINING


def test_warnings_and_sockets_get_a_line_each(replay):
    def warn(rank, origin, text):
        return "\n[2026-01-05 10:00:00] " + say(rank, text).replace("NCCL INFO", f"{origin} NCCL WARN")

    logs = whole_job()
    logs[0] += [say(0, "NET/Socket : Using [0]eth0:10.0.0.1<0>"), say(0, "Using network IB")]
    assert not any(word in replay(*logs).stdout for word in ("NCCL WARN", "TCP sockets"))
    logs[2] += [say(2, "Using network Socket"), say(2, "Channel 00/0 : 2[0] -> 0[0] [send] via NET/Socket/0")]
    logs[1] += [warn(1, "net_ib.cc:9", "port 1 is down"), warn(1, "init.cc:5 (start)", "no driver")]
    logs[3] += [warn(3, "net_ib.cc:9", "port 2 is down")]
    done = replay(*logs)
    lines = [line.replace(f"{done.config.parent}/", "") for line in done.stdout.splitlines()]
    assert lines[2:5] == [
        "# NCCL's network is TCP sockets, not RDMA: 2 lines from node1, the first at 2.log:44",
        "# NCCL WARN in 2 lines from 2 hosts (node0, node1), the first at 1.log:45: port 1 is down",
        "# NCCL WARN in 1 line from node0, the first at 1.log:47: no driver",
    ]
    assert done.sweeps == TRAINING
    secret = replay([*logs[0], warn(0, "a.cc:1", "no answer from https://me:hunter2@db/")]).stdout
    assert "no answer from" in secret and "hunter2" not in secret
    many = replay([*logs[0], *(warn(0, f"a.cc:{line}", "x") for line in range(50))]).stdout
    assert many.count("NCCL WARN") == 11 and "other kinds in 40 lines" in many


def numbered(line, rank):
    return line.replace("\n", f" task 0 globalrank {rank}\n")


@pytest.mark.parametrize("dress", [numbered, lambda line, rank: line], ids=["rccl", "nccl"])
@pytest.mark.parametrize("processes", [1, 2])
def test_a_thread_that_drives_several_gpus_is_several_ranks(replay, dress, processes):
    lines = [
        dress(call(rank * processes // 4, name, 8, 4, comm=0x10 + rank), rank)
        for name in ("AllReduce", "AllGather", "AllReduce")
        for rank in range(4)
    ]
    done = replay(lines)
    assert "ranks: 4, with calls from 4" in done.stdout
    assert summary(done) == [("all_gather", 8, 1), ("all_reduce", 8, 2)]
    assert "agree: 3 steps on 1 communicator" in replay(lines, flags=["--ordered"]).stdout
    assert summary(replay(lines[:-1])) == [("all_gather", 8, 1), ("all_reduce", 8, 1.75)]


def test_a_rank_with_two_places_is_still_one_rank(replay):
    def rank_log(rank, other_count):
        layer = numbered(call(rank, "AllReduce", 8, 2, comm=0x20), rank % 2)
        return [layer, numbered(call(rank, "AllReduce", other_count, 2, comm=0x30), rank // 2)]

    assert "with calls from 1 in" in replay(rank_log(1, 900)).stdout
    assert "with calls from 4 in" in replay(*(rank_log(rank, 8) for rank in range(4))).stdout


def exchange(rank, count):
    return [call(rank, name, count, 4, root=peer) for peer in range(4) for name in ("Send", "Recv")]


def torn(line):
    return line[: line.index(" count")] + "\n"


@pytest.mark.parametrize("lost", [[0], [3], [7], [0, 1, 2], [2, 3, 4, 5], [1, 2, 3, 4, 5, 6, 7], [7, 8]])
def test_an_all_to_all_with_torn_lines_stays_one(replay, lost):
    def rank_log(rank):
        shift = [call(rank, "Send", 5, 4, root=(rank + 1) % 4), call(rank, "Recv", 5, 4, root=(rank - 1) % 4)]
        middle = exchange(rank, 64) + exchange(rank, 900)
        middle = [torn(line) if rank == 2 and i in lost else line for i, line in enumerate(middle)]
        return [init(rank, 0x10, rank, 4), *shift, *middle, *shift]

    done = replay(in_one_file(map(rank_log, range(4))))
    assert summary(done) == [("all_to_all", 900, 1), ("all_to_all", 64, 1), ("send_recv", 5, 2)]
    assert "an all_to_all that has lost lines" in done.stdout


def test_lines_that_were_written_over_make_no_sends_and_no_ranks(replay):
    lines = exchange(0, 64) * 4
    lines[9:11] = [lines[9].replace("stream 0x77\n", "str") + lines[10]]
    lines[15] = "nod" + lines[15]
    del lines[26:28], lines[10]
    done = replay(lines)
    assert summary(done) == [("all_to_all", 64, 4)] and "with calls from 1 in" in done.stdout


def test_a_log_that_is_cut_within_all_to_alls_has_no_other_calls(replay):
    assert summary(replay((exchange(1, 64) * 4)[3:-5])) == [("all_to_all", 64, 4)]


def test_sends_beside_a_torn_line_stay_sends(replay):
    logs = whole_job()
    for log in logs:
        log[4:] = [each for line in log[4:] for each in (line, torn(line))]
    assert replay(*logs).sweeps == TRAINING


@pytest.mark.skipif(not SAMPLES.exists(), reason="no samples")
def test_the_torn_sample_has_only_all_to_alls(replay):
    done = replay([(SAMPLES / "nccl_2.28.9_coll_sendrecv_torn_lines.log").read_text()])
    assert sorted(found[:2] for found in summary(done)) == [("all_to_all", 256 << i) for i in range(8)]
