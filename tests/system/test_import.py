"""`ringside import`. The logs under data/import follow each tool's format strings, with made-up figures."""

import csv
import json
import re
import shutil

import pytest
from conftest import SAMPLES, SOURCE, ringside
from made_up import case, write_run

DATA = SOURCE / "tests" / "data" / "import"
NCCL, NCCL_JSON, OSU, EP = (
    (DATA / name).read_text() for name in ("nccl_tests.log", "nccl_tests.json", "osu.log", "ep_bench.log")
)
SMALL = "all_reduce/nccl/device/ranks=2/size=1024"
LOG = "7f3a:101:101 [0] NCCL INFO AllReduce: opCount 0 count 256 [nranks=2]\n"


@pytest.fixture
def load(tmp_path):
    """Imports text. The result gains `out`, and `report`, `cases` and `times` where one run was written."""

    def call(text, *flags):
        out = tmp_path / f"out{len(list(tmp_path.glob('out*')))}"
        (tmp_path / "log").write_bytes(text if isinstance(text, bytes) else text.encode())
        done = ringside("import", tmp_path / "log", "--out", out, *flags)
        done.out = out
        if (out / "report.json").exists():
            done.report = json.loads((out / "report.json").read_text())
            done.cases = done.report["cases"]
            done.times = {each["id"]: each["time_us"] and each["time_us"]["p50"] for each in done.cases}
        return done

    return call


def prefixed(text, prefix):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def test_reads_the_current_layout(load):
    done = load(NCCL)
    assert (done.returncode, done.report["status"], list(done.times.values())) == (0, "ok", [10, 11, 40, 41])
    assert list(done.times)[:2] == [f"{SMALL}/mode=throughput", f"{SMALL}/in_place=true/mode=throughput"]
    assert (done.cases[2]["busbw_gb_s"], done.cases[2]["time_us"]["mean"], done.cases[2]["timer"]) == (
        26.21,
        40,
        "host",
    )
    assert done.report["run"]["versions"] == {"nccl_tests": "2.19.6", "nccl": "2.30.4"}
    assert [host["name"] for host in done.report["run"]["hosts"]] == ["node1", "node2"]


@pytest.mark.parametrize(
    ("header", "row", "op", "expected"),
    [
        ("type redop {h} error {h} error", "float sum 9.0 1 1 2e-07 8.0 1 1 2e-07", "all_reduce", [9, 8]),
        ("type root {h} error {h} error", "float 1 9.0 1 1 0e+00 8.0 1 1 0e+00", "broadcast", [9, 8]),
        ("type redop {h} error {h} error", "double      9.0 1 0.5 0e+00 8.0 1 0.5 N/A", "all_to_all", [9, 8]),
        ("type {h} error {h} error", "double 1.2e+06 0 0 N/A 8.0 0 0 N/A", "all_gather", [1.2e6, 8]),
        ("{t} {h} #wrong {h} #wrong", f"float sum -1{' ' * 36}8.0 1 1 0", "all_reduce", [None, 8]),
        (
            "{t} {h} #wrong {h} #wrong timestamp",
            "float sum -1 9 1 1 0 8 1 1 0 2026-01-05 10:00:00",
            "reduce",
            [9, 8],
        ),
        (
            "{t} {h} #wrong {h} #wrong algo proto nchannels",
            "float sum -1 9 1 1 0 8 1 1 0 RING LL 4",
            "reduce",
            [9, 8],
        ),
        (
            "{t} {h} #wrong {i} {h} #wrong {i}",
            "float sum -1 9 1 1 0 7 12 11 3.1 8 1 1 0 6 10 9 2.0",
            "reduce",
            [9, 8],
        ),
        (
            "{t} cputime algbw busbw #wrong cputime algbw busbw #wrong",
            "float sum -1 9 1 1 0 8 1 1 0",
            "reduce",
            [9, 8],
        ),
    ],
)
def test_reads_each_layout_by_its_header(load, header, row, op, expected):
    header = header.format(t="type redop root", h="time algbw busbw", i="i_min i_max i_p99 i_cv%")
    size = 1024 if row.startswith("float") else 4096
    text = (
        f"# out-of-place in-place\n# size count {header}\n {size} 256 {row}\n# Out of bounds values : 0 OK\n"
    )
    done = load(text, "--op", op, "--ranks", 2)
    assert (done.returncode, done.stderr) == (0, "")
    times = {each["params"]["in_place"]: each["time_us"]["p50"] for each in done.cases}
    assert [times.get(False), times.get(True)] == expected
    assert {each["params"]["size_bytes"] for each in done.cases} == {size}


def test_follows_the_order_of_the_halves(load):
    swapped = NCCL.replace("out-of-place                       in-place", "in-place      out-of-place")
    assert load(swapped).times[f"{SMALL}/mode=throughput"] == 11


@pytest.mark.parametrize(
    ("text", "flags"), [(NCCL, []), (OSU, ["--ranks", 4]), (EP, [])], ids=["nccl", "osu", "ep"]
)
def test_prefixes_and_line_ends_change_nothing(load, text, flags):
    prefixes = ["[1,0]<stdout>:", "[job@1,0]<stdout>: ", " 0: ", "[0] ", "2026-01-05T10:00:00.123Z "]
    prefixes += ["> ", ">", "> > 3: ", "2026-01-05T10:00:00.1Z stdout F ", "launcher-1  | "]
    forms = [prefixed(text, prefix) for prefix in prefixes] + [
        "\ufeff" + text.replace("\n", "\r\n"),
        text.rstrip(),
    ]
    forms += [text.replace("  ", "\xa0 "), prefixed(text, "\x1b[0;32m").replace("\n", "\x1b[0m\n")]
    forms += [re.sub("(?m)^#", mark, text) for mark in ("", r"\\#")] + [text.replace("#", "")]
    expected = load(text, *flags).cases
    for form in forms:
        done = load(form, *flags)
        assert (done.returncode, done.cases) == (0, expected), form


@pytest.mark.parametrize("stamp", ["", "[2026-01-05 10:00:00] "])
def test_joins_rows_that_logging_cut_apart(load, stamp):
    log = stamp + LOG
    text = NCCL.replace("      -1 ", f"      -1{log}{log} ").replace("0    11.00", f"0{log}\n{log}    11.00")
    done = load(text)
    assert (done.returncode, done.cases) == (0, load(NCCL).cases)


def test_collectives_share_a_run_and_repeats_become_launches(load):
    both = NCCL + NCCL.replace("all_reduce", "reduce")
    assert len(load(both).cases) == 8
    done = load(both * 5)
    assert sorted(path.name for path in done.out.iterdir()) == list("12345")
    assert "copies of one launch" in ringside("compare", done.out, load(both * 5).out).stderr


def test_cycles_within_a_table_become_samples(load):
    row = NCCL.splitlines(keepends=True)[11]
    first = load(
        NCCL.replace(row, row + row.replace("10.00", "14.00") + row.replace("10.00", "12.00"))
    ).cases[0]
    assert (first["samples"], first["time_us"]["p50"], first["time_us"]["max"]) == (3, 12, 14)


@pytest.mark.parametrize(
    ("text", "end"), [(NCCL, "0 OK"), (NCCL_JSON, '[""]}'), (EP, "selections=")], ids=["nccl", "json", "ep"]
)
def test_a_log_that_is_cut_off_never_passes(load, text, end):
    for length in range(0, text.index(end) + len(end), 29):
        assert load(text[:length]).returncode in (2, 5), text[:length]


@pytest.mark.parametrize(
    ("text", "status", "code"),
    [
        (NCCL.replace("25.58       0", "25.58   1e+06"), "wrong_data", 3),
        (NCCL.replace("0 OK", "2 FAILED"), "wrong_data", 3),
        (NCCL.replace("   26.21   26.21", " ???"), "incomplete", 5),
        (NCCL[NCCL.index("        1024  ") :], "incomplete", 5),
        (NCCL + NCCL[: NCCL.index("        1024  ")], "incomplete", 5),
        (NCCL[: NCCL.index("     1048576  ")] + "node2: Test NCCL failure common.cu:1 'error'\n", "error", 5),
        (NCCL_JSON.replace('"nwrong": 0', '"nwrong": 4'), "wrong_data", 3),
        (OSU.replace("Pass", "Fail"), "wrong_data", 3),
        (NCCL.replace("     1048576  ", "   1,048,576  "), "incomplete", 5),
        (OSU.replace("1024", "1,024"), "incomplete", 5),
        (OSU[:-30], "incomplete", 5),
        (OSU[: OSU.index("1     ")], "incomplete", 5),
        (OSU + "srun: error: node1: task 0: Killed\n", "error", 5),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_failed_log_fails_the_import_and_the_gate(load, text, status, code):
    done = load(text, "--ranks", 4 if text.startswith("{") else 2)
    assert (done.returncode, done.report["status"]) == (code, status)
    copy = shutil.copytree(done.out, done.out.with_name("copy"))
    assert ringside("compare", done.out, copy, "--allow-single-runs").returncode not in (0, 2)


def test_asks_for_what_the_file_does_not_say(load):
    unnamed = "".join(line for line in NCCL.splitlines(keepends=True) if "Collective" not in line)
    for text, flags, cause in [
        (unnamed, [], "pass --op"),
        (OSU, [], "pass --ranks"),
        (unnamed, ["--op", "all_gather"], "does not fit all_gather"),
        (NCCL, ["--op", "reduce"], "names the operation all_reduce"),
        (NCCL, ["--ranks", "8"], "has 2 ranks"),
        (NCCL.encode("utf-16"), [], "UTF-8"),
        (EP[EP.index("===") :], [], "[cfg]"),
        (OSU.replace("Allgather", "Non-blocking Allgather"), [], "not one of Ringside's"),
        ("a shopping list\n", [], "no output of"),
    ]:
        done = load(text, *flags)
        assert done.returncode == 2 and cause in done.stderr and not done.out.exists()
    done = load(unnamed * 2, "--op", "all_reduce,reduce")
    assert [each["params"]["op"] for each in done.cases] == ["all_reduce"] * 4 + ["reduce"] * 4


def test_says_what_it_leaves_out(load):
    done = load(NCCL.replace("256     float     sum", "256     float  mulsum"))
    assert len(done.cases) == 2 and "mulsum" in done.stderr


def test_a_failure_is_printed_without_its_secrets(load):
    done = load(NCCL + "node1: Test NCCL failure a.cu:1 'cannot reach https://me:hunter2@db/'\n")
    assert done.returncode == 5 and "cannot reach" in done.stdout and "hunter2" not in done.stdout


def test_split_communicators_become_groups(load):
    done = load(NCCL.replace("Rank  1 Group  0", "Rank  1 Group  1"))
    assert done.cases[0]["id"] == f"{SMALL}/group=block:1/mode=throughput"
    for groups, expected in (("01010101", "stride:2"), ("00110011", "stride:2:2"), ("00001111", "block:4")):
        lines = "".join(rank_line(rank, group=int(group)) for rank, group in enumerate(groups))
        assert f"/group={expected}/" in load(re.sub("(#  Rank .*\n)+", lines, NCCL)).cases[0]["id"]


def test_reads_json(load):
    done = load(NCCL_JSON)
    assert (
        done.cases[0]["id"]
        == "reduce/nccl/device/ranks=4/size=2048/dtype=bf16/reduce_op=max/root=1/mode=throughput"
    )
    assert (done.returncode, list(done.times.values()), done.cases[0]["time_us"]["p99"]) == (
        0,
        [12.5, 13.5],
        18,
    )
    assert [each["resolved"]["validated"] for each in done.cases] == [True, False]
    assert done.report["run"]["environment"] == {"NCCL_ALGO": "Ring"}


def test_reads_osu(load):
    done = load(OSU, "--ranks", 4)
    assert done.times == {
        f"all_gather/mpi/device/ranks=4/size={size}/dtype=i8": t for size, t in [(4, 5), (4096, 8)]
    }
    assert (done.cases[1]["time_us"]["max"], done.cases[1]["busbw_gb_s"]) == (9.5, 0.384)
    assert load(OSU, "--ranks", 4, "--mode", "throughput").cases[0]["id"].endswith("/mode=throughput")
    done = load(
        "# OSU MPI Bi-Directional Bandwidth Test v5.8\n# Size      Bandwidth (MB/s)\n1000     500.00\n"
    )
    assert done.times == {"send_recv/mpi/host/ranks=2/size=1000/dtype=i8/mode=throughput": 4}
    done = load("# OSU MPI Barrier Latency Test v7.4\n# Avg Latency(us)\n      1.25\n", "--ranks", 8)
    assert done.times == {"barrier/mpi/host/ranks=8": 1.25}


def test_reads_ep_bench(load):
    done = load(EP)
    shape = "tokens=128/hidden=7168/experts=256/top_k=8/dispatch_dtype=fp8_e4m3/combine=direct_send"
    assert done.times == {f"expert_parallel/peer/device/ranks=4/{shape}": 105}
    assert [phase["time_us"]["p50"] for phase in done.cases[0]["phases"].values()] == [40, 55]
    assert [(each["phase"], each["time_us"]["min"]) for each in done.cases[0]["kernels"]] == [
        ("dispatch", 30),
        ("combine", 45),
    ]
    kernel = next(csv.DictReader((done.out / "kernels.csv").open()))
    given = {"id", "phase", "name", "launches_per_call"} | {
        f"time_us_{x}" for x in ("p50", "mean", "min", "max")
    }
    assert {name for name, cell in kernel.items() if cell} == given


def test_meets_our_throughput_cases_side_by_side(load, tmp_path):
    ours = write_run(tmp_path / "ours", [case(1024, 5, suffix="/mode=throughput"), case(1024, 7)])
    theirs = load(NCCL).out
    assert ringside("compare", theirs, ours).returncode == 2
    assert ringside("compare", theirs, ours, "--side-by-side", "--json", tmp_path / "json").returncode == 0
    assert [
        each["ratio"] for each in json.loads((tmp_path / "json").read_text())["cases"] if each["ratio"]
    ] == [0.5]


@pytest.mark.parametrize("first", [NCCL, NCCL * 2], ids=["run", "launches"])
@pytest.mark.parametrize("second", [NCCL, NCCL * 2], ids=["run", "launches"])
def test_overwrites_only_when_asked(load, tmp_path, first, second):
    out = load(first).out
    (tmp_path / "second").write_text(second)
    assert ringside("import", tmp_path / "second", "--out", out).returncode == 2
    assert ringside("import", tmp_path / "second", "--out", out, "--overwrite").returncode == (
        0 if first == second else 2
    )


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the real logs are not here")
@pytest.mark.parametrize(
    ("name", "flags", "status", "count", "last_us"),
    [
        ("nccltests_2.17_five_collectives_80xH100.log", [], "ok", 100, [1128397]),
        ("nccltests_2021_allgather_8xA100.log", ["--op", "all_gather"], "ok", 60, [32669]),
        ("nccltests_2.17_pair_network_error.log", [], "error", 0, []),
        ("nccl_2.27.7_coll_interleaved_with_table.log", ["--ranks", 2], "incomplete", 12, [39657]),
        ("osu_5.7.1_allgather_with_mpi_noise.txt", ["--ranks", 8], "ok", 2, [71.42]),
    ],
)
def test_reads_real_logs(load, name, flags, status, count, last_us):
    done = load((SAMPLES / name).read_bytes(), *flags)
    assert (done.report["status"], len(done.cases), list(done.times.values())[-1:]) == (
        status,
        count,
        last_us,
    )
    assert done.stderr == ""


def test_ranks_with_one_bus_id_on_one_host_share_a_gpu(load):
    one_host = NCCL.replace("node2", "node1")
    separate, shared = load(NCCL), load(one_host)
    vague = [load(one_host.replace("0000:1b:00", bus_id)) for bus_id in ("0x00", "")]
    later = load(NCCL + one_host.replace("all_reduce", "reduce"))
    found = [each.report["run"]["shared_gpu"] for each in (separate, *vague, shared, later)]
    assert found == [False, False, False, True, True]
    done = ringside("compare", separate.out, shared.out, "--allow-single-runs")
    assert done.returncode == 2 and "shared a GPU" in done.stderr


def rank_line(rank, host=None, pid=100, group=0):
    place = f"{host or f'node{rank // 8}'} device {rank % 8} [0000:{rank % 8:02x}:00]"
    return f"#  Rank {rank:2} Group {group:2} Pid {pid + rank} on {place} H100\n"


def parts_of(ranks, listed, program="all_reduce", algbw=200.0):
    """A run's opening, Rank lines, header, row and footer. An item of `listed` is a rank or a line."""
    factor = {"all_reduce": 2 * (ranks - 1) / ranks, "all_gather": (ranks - 1) / ranks, "broadcast": 1}[
        program
    ]
    size = 1024 * (ranks if program == "all_gather" else 1)
    half = f"9.00 {algbw:.2f} {algbw * factor:.2f} 0"
    lines = NCCL.replace("all_reduce", program).splitlines(keepends=True)
    return [
        "".join(lines[:5]),
        "".join(each if isinstance(each, str) else rank_line(each) for each in listed),
        "".join(lines[7:11]),
        f"{size} 256 float sum 0 {half} {half}\n",
        "".join(lines[13:]),
    ]


def table(*shape, **options):
    return "".join(parts_of(*shape, **options))


@pytest.mark.parametrize(
    ("ranks", "listed", "program"),
    [
        (16, [0, 7, 8, 15], "all_reduce"),
        (16, [0, "...\n", 15], "broadcast"),
        (16, [14, 15], "all_gather"),
        (16, [0, 1, 2], "all_reduce"),
        (16, [0, 8, "# ...\n"], "all_reduce"),
        (512, [0, 1], "all_gather"),
        (512, [0, 511], "all_reduce"),
        (3, [0, rank_line(1)[1:], rank_line(2)[3:]], "broadcast"),
        (2, [0, 0, 1, 1], "broadcast"),
    ],
)
def test_a_shortened_list_of_ranks_gives_the_true_count(load, ranks, listed, program):
    text = table(ranks, listed, program)
    for flags in ([], ["--ranks", ranks]):
        done = load(text, *flags)
        assert (done.returncode, done.report["run"]["ranks"]) == (0, ranks)
        assert f"/ranks={ranks}/" in done.cases[0]["id"]
    done = load(text, "--ranks", ranks - 1)
    assert done.returncode == 2 and f"--ranks says {ranks - 1}" in done.stderr


def test_a_rank_count_that_the_log_leaves_open_is_asked_for(load):
    marks = ["\u2026", "[...]", "# (...)", "<snip>", "[510 lines omitted]", "# (510 more lines)", "\u22ee"]
    for text in (table(512, [0, 1]), *(table(512, [0, 1, f"{mark}\n"], "broadcast") for mark in marks)):
        done = load(text)
        assert done.returncode == 2 and "stop short" in done.stderr and "pass --ranks" in done.stderr
        assert load(text, "--ranks", 512).report["run"]["ranks"] == 512
    assert load(table(2, [0, 1, "NCCL version 2.30.4\n", "waiting...\n"], "broadcast")).returncode == 0
    assert "groups cannot be told" in load(table(8, [0, rank_line(15, group=1)])).stderr
    assert "are of all_gather among 8 ranks" in load(table(8, [0, 9], "all_gather")).stderr


@pytest.mark.parametrize("order", ["0101010101", "0011010101", "0001110101", "0000111110", "0000011111"])
@pytest.mark.parametrize("flags", [[], ["--ranks", 2]])
def test_copies_that_are_each_rank_0_are_refused_with_the_cause(load, order, flags):
    copies = [parts_of(1, [rank_line(0, host)]) for host in ("node1", "node2")]
    done = load("".join(copies[int(which)].pop(0) for which in order), *flags)
    assert done.returncode == 2 and not done.out.exists()
    assert "each rank 0" in done.stderr and "without MPI" in done.stderr and "no network" in done.stderr


def test_copies_of_several_gpus_are_told_from_a_series_of_runs(load):
    first, second = (parts_of(2, [rank_line(rank, host) for rank in (0, 1)]) for host in ("a", "b"))
    assert "each rank 0" in load("".join(a + b for a, b in zip(first, second, strict=True))).stderr
    done = load("".join(first + second))
    assert done.returncode == 0 and "each table is of one host, so no network was measured" in done.stderr
    assert "each rank 0" in load("".join(first + second), "--ranks", 4).stderr
    for crashed_after in (1, 2, 3, 4):
        done = load("".join(first[:crashed_after] + second))
        assert done.returncode == 5 and "each rank 0" not in done.stderr


@pytest.mark.parametrize(
    "title",
    [
        "# OSU MPI_Put Bandwidth Test v7.3\n",
        "# OSU MPI_Get-CUDA Latency Test v5.8\n",
        "OSU MPI_Put Bi-Directional Bandwidth Test\n",
        "# Window creation: MPI_Win_create\n",
    ],
)
def test_osus_one_sided_tests_are_left_out(load, title):
    text = title + "# Synchronization: MPI_Win_fence\n# Size   Bandwidth (MB/s)\n2048   700.00\n"
    done = load(text)
    assert done.returncode == 2 and "left out" in done.stderr
    done = load(OSU + text, "--ranks", 4)
    assert (done.returncode, done.cases) == (0, load(OSU, "--ranks", 4).cases)
    assert done.stderr.count("left out") == 1


@pytest.mark.parametrize("title", ["# OSU MPI-CUDA Latency Test v7.3\n", ""], ids=["whole", "no title"])
@pytest.mark.parametrize(
    ("send", "receive", "memory"),
    [
        ("DEVICE (D)", "DEVICE (D)", "device"),
        ("HOST (H)", "HOST (H)", "host"),
        ("HOST (H)", "DEVICE (D)", None),
        ("DEVICE (D)", "HOST (H)", None),
        ("MANAGED (MD)", "DEVICE (D)", None),
    ],
)
def test_osus_buffers_are_of_one_memory_or_left_out(load, title, send, receive, memory):
    buffers = f"Send Buffer on {send} and Receive Buffer on {receive}"
    done = load(f"{title}# {buffers}\n# Size  Latency (us)\n8  3.00\n", "--op", "send_recv")
    if memory:
        assert done.times == {f"send_recv/mpi/{memory}/ranks=2/size=8/dtype=i8": 3}
    else:
        assert done.returncode == 2 and f"left out OSU's '{buffers}'" in done.stderr


def test_osus_percentiles_are_kept_and_missing_figures_are_unknown(load):
    def figures(columns, row):
        done = load(f"# OSU MPI Latency Test v7.4\n# Size  Avg Latency(us) {columns}\n1000 5.00 {row}\n")
        (cells,) = csv.DictReader((done.out / "cases.csv").open())
        return done, {name[8:]: cell for name, cell in cells.items() if name.startswith("time_us_") and cell}

    plain, shown = figures("", "")
    assert shown == {"p50": "5", "mean": "5"}
    assert plain.cases[0]["resolved"]["unknown"] == "min,max,p99,p25,p75,stddev"
    tails, shown = figures("P50 Tail Lat(us)  P90 Tail Lat(us)  P99 Tail Lat(us)", "4.00 6.50 30.00")
    assert shown == {"p50": "4", "mean": "5", "p99": "30"}
    (result,) = tails.cases
    assert (result["time_us"]["p99"], result["resolved"]["p90_us"], result["algbw_gb_s"]) == (30, 6.5, 0.25)
    assert ringside("compare", plain.out, tails.out, "--allow-single-runs").returncode == 2


def test_several_files_are_read_as_one(tmp_path):
    def load_all(*texts, flags=()):
        out = tmp_path / f"out{len(list(tmp_path.glob('out*')))}"
        paths = [tmp_path / f"{number}.log" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        done = ringside("import", *paths, "--out", out, *flags)
        reports = [json.loads(path.read_text()) for path in sorted(out.glob("**/report.json"))]
        return done, [len(report["cases"]) for report in reports]

    done, cases = load_all(NCCL, NCCL_JSON, EP, OSU.replace("MPI-CUDA", "MPI_Put"))
    assert (done.returncode, cases) == (0, [7]) and "3.log: left out" in done.stderr
    assert load_all(NCCL, NCCL.replace("10.00", "10.10"))[1] == [4, 4]
    unnamed = re.sub(".*Collective.*", "", NCCL)
    assert load_all(unnamed, unnamed + "\n", flags=["--op", "all_reduce,reduce"])[1] == [8]
    done, cases = load_all(EP, NCCL[: NCCL.index("# Out")])
    assert (done.returncode, cases) == (5, [5]) and "1.log: the log was cut off" in done.stdout
    for second, cause in [(NCCL, "1.log is the same log as"), ("a list\n", "1.log: it holds no output")]:
        done, cases = load_all(NCCL, second)
        assert (done.returncode, cases) == (2, []) and cause in done.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("report.json", NCCL_JSON),
        ("steps.csv", NCCL),
        ("cases.csv.partial", NCCL),
        ("2/cases.csv", NCCL * 2),
        ("writer.lock", NCCL),
    ],
    ids=lambda value: value[:11],
)
def test_never_overwrites_its_input(tmp_path, name, text):
    log = tmp_path / "run" / name
    log.parent.mkdir(parents=True)
    log.write_text(text)
    (tmp_path / "link").symlink_to(log)
    (tmp_path / "alias").symlink_to(tmp_path / "run")
    for given, out in [(log, "run"), ("link", "run/"), (f"run/{name}", "alias"), (log, "new/../run")]:
        done = ringside("import", given, "--out", out, "--overwrite", cwd=tmp_path)
        assert done.returncode == 2 and "would overwrite an input" in done.stderr
    assert [path for path in (tmp_path / "run").rglob("*") if path.is_file()] == [log]
    assert log.read_text() == text
    beside = log.rename(tmp_path / "run" / "tool.log")
    assert ringside("import", beside, "--out", tmp_path / "run", "--overwrite").returncode == 0
