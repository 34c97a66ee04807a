"""The commands that stand in for nccl-tests and mscclpp_ep_bench, on MPI and host memory."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest
from conftest import BUILD, LOCAL_MPI, MPIEXEC, execute, ringside
from drop_ins import FOLDER, await_no_process_with, drop_in, figures
from faults import ON_HOST, shim

FAULTY = {"LD_PRELOAD": str(BUILD / "tests" / "libfaulty_mpi.so")}
SMALL_EXCHANGE = "mscclpp_ep_bench -a ll -t 16 -d 256 -k 4 -e 8 -w 1 -i 3"


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """Hides any GPU, and checks that no temporary folder is left."""
    folder = tmp_path_factory.mktemp("tmp")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("RINGSIDE_BACKEND", "mpi")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("OMPI_MCA_mpi_yield_when_idle", "1")
    yield
    deadline = time.monotonic() + 10  # where the launcher killed a rank, its sweeper outlives the job
    while list(folder.glob("ringside-*")) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert list(folder.glob("ringside-*")) == []


def cases_in(folder):
    return json.loads((folder / "report.json").read_text())["cases"]


def test_the_table_has_each_row_and_imports(tmp_path):
    done = drop_in("all_gather_perf -b 8 -e 1MB -f 4 -n 3 -w 0", ranks=3, env={"NCCL_TESTS_MIN_BW": "1e-9"})
    assert done.returncode == 0, done.stderr
    assert "No GPU is in use" in done.stdout
    assert [row.count for row in done.rows] == [0, 0, 8, 40, 168, 680, 2728, 10920, 43688]
    assert all(row[:5] == (row.count * 12, row.count, "float", "none", -1) for row in done.rows)
    halves = [(row.size, half) for row in done.rows for half in (row.first, row.second)]
    for size, half in halves:
        assert half.wrong == "0"
        assert half.algbw == pytest.approx(size / max(half.time, 0.01) / 1000, rel=0.05, abs=0.01)
        assert half.busbw == pytest.approx(half.algbw * 2 / 3, abs=0.01)
    footer = re.search(
        r"^# Out of bounds values : 0 OK\n# Avg bus bandwidth    : (\S+) OK$", done.stdout, re.M
    )
    assert float(footer[1]) == pytest.approx(sum(half.busbw for _, half in halves) / len(halves), abs=0.01)

    (tmp_path / "log").write_text(done.stdout)
    imported = ringside("import", tmp_path / "log", "--out", tmp_path / "run")
    assert (imported.returncode, imported.stderr) == (0, "")
    last = cases_in(tmp_path / "run")[-1]
    assert (last["params"]["ranks"], last["time_us"]["p50"]) == (3, done.rows[-1].second.time)
    assert last["id"].startswith("all_gather/mpi/host/")
    assert json.loads((tmp_path / "run" / "report.json").read_text())["run"]["gpus"] == []


def test_an_import_tells_each_table_of_a_stand_in_from_the_originals(tmp_path):
    exchange = drop_in(f"{SMALL_EXCHANGE} --num-blocks 8").stdout
    assert "--num-blocks has no effect" in exchange
    table = drop_in("alltoall_perf -b 1K -e 1K -c 0").stdout
    comments = re.search(r"# Measured by .*\n# No GPU .*\n", table)[0]
    shared = "# Ranks share a GPU: these figures say nothing about NVLink or a network\n"
    ours = {"source": "ringside drop-in", "validated": True}
    for name, top, expected in [
        ("host", comments, [("mpi/host", ours)] * 3),
        ("copied", "# Measured by Ringside 0.1.0 on NCCL 2.30.7\n", [("nccl/device", ours)] * 2),
        ("nccl", f"# Measured by Ringside 1 on NCCL 2.30.7\n{shared}", [("nccl/device", ours)] * 3),
        ("peer", f"# Measured by Ringside 1 on its own kernels\n{shared}", [("peer/device", ours)] * 3),
        (
            "original",
            "",
            [("nccl/device", {"source": "nccl-tests", "validated": False})] * 2
            + [("peer/device", {"source": "mscclpp_ep_bench", "validated": False})],
        ),
    ]:
        (tmp_path / "log").write_text((table + exchange).replace(comments, top))
        assert ringside("import", tmp_path / "log", "--out", tmp_path / name).returncode == 0
        report = json.loads((tmp_path / name / "report.json").read_text())
        assert [
            ("/".join(c["id"].split("/")[1:3]), {k: v for k, v in c["resolved"].items() if k != "unknown"})
            for c in report["cases"]
        ] == expected
        assert report["run"]["shared_gpu"] == (shared in top)


@pytest.mark.parametrize(
    ("command", "columns"),
    [
        ("reduce_scatter_perf -o max -d int8", [(992, 496, "int8", "max", -1)]),
        ("broadcast_perf --root all", [(1000, 250, "float", "none", root) for root in (0, 1)]),
        ("reduce_perf -r 1 -o all", [(1000, 250, "float", op, 1) for op in ("sum", "prod", "max", "min")]),
        ("alltoall_perf --datatype=half", [(992, 248, "half", "none", -1)]),
        ("gather_perf -d double", [(992, 62, "double", "none", 0)]),
        ("scatter_perf -r 1", [(992, 124, "float", "none", 1)]),
        ("sendrecv_perf", [(1000, 250, "float", "sum", -1)]),
        ("sendrecv_perf -o max", [(1000, 250, "float", "max", -1)]),
    ],
)
def test_each_program_has_its_columns(command, columns):
    done = drop_in(f"{command} --minbytes 1001 --maxbytes 1001 --iters 2", ranks=2)
    assert done.returncode == 0, done.stderr
    assert [row[:5] for row in done.rows] == columns
    assert done.rows[0].second.wrong == ("N/A" if command.startswith(("alltoall", "sendrecv")) else "0")


@pytest.mark.parametrize(
    ("flags", "over_ranks", "effort"),
    [
        ("-a 0 -n 6 -m 2 -w 3", lambda times: times[0], {"batch": 12, "iterations": 1, "warmup": 3}),
        ("-a 1 -n 6 -z 1", lambda times: sum(times) / 2, {"mode": "latency", "iterations": 6}),
        ("-a 2 -n 6 -z 3 -m 2", min, {"batch": 2, "iterations": 6}),
        ("-a 3 -G 2 -R 2", max, {"batch": 20, "graph": False}),
    ],
)
def test_a_time_is_the_reports_over_the_ranks_as_asked(tmp_path, flags, over_ranks, effort):
    done = drop_in(f"reduce_perf -b 64K -e 64K -c 0 {flags}", ranks=2, env={"RINGSIDE_OUT": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    for half, case in zip(done.rows[0][5:], cases_in(tmp_path), strict=True):
        expected = over_ranks([rank["time_us"]["mean"] for rank in case["ranks"]])
        assert (half.time, half.wrong) == (pytest.approx(expected, rel=1e-4, abs=0.006), "N/A")
        assert effort.items() <= case["params"].items()
    assert ("-G has no effect" in done.stdout) == ("-R has no effect" in done.stdout) == ("-G" in flags)


def test_each_cycle_is_measured_and_earlier_results_are_kept(tmp_path):
    command, env = "all_gather_perf -b 1K -e 3K -i 1K -N 3 -n 2", {"RINGSIDE_OUT": str(tmp_path)}
    assert [row.size for row in drop_in(command, ranks=2, env=env).rows] == [1024, 2048, 3072] * 3
    again = drop_in(command, env=env)
    assert (again.returncode, again.stdout) == (6, "")
    assert len(cases_in(tmp_path)) == 18


@pytest.mark.parametrize(
    ("setting", "colours"),
    [
        ({"NCCL_TESTS_SPLIT": "MOD 2"}, [0, 1, 0, 1]),
        ({"NCCL_TESTS_SPLIT": "/2"}, [0, 0, 1, 1]),
        ({"NCCL_TESTS_SPLIT": "or 0b1"}, [1, 1, 3, 3]),
        ({"NCCL_TESTS_SPLIT_MASK": "11"}, [0, 1, 0, 1]),
    ],
)
def test_a_split_runs_in_groups(tmp_path, setting, colours):
    done = drop_in(
        "all_gather_perf -b 1K -e 1K -n 1", ranks=4, env={**setting, "RINGSIDE_OUT": str(tmp_path)}
    )
    assert [int(colour) for colour in re.findall(r"Group +(\d+)", done.stdout)] == colours
    assert done.rows[0].count == 128
    groups = [[rank for rank in range(4) if colours[rank] == colour] for colour in sorted(set(colours))]
    assert [group["ranks"] for group in cases_in(tmp_path)[0]["groups"]] == groups


@pytest.mark.parametrize("processes", [None, 1])
def test_g_and_t_start_their_own_ranks_and_a_thread_waits_for_its_slowest(tmp_path, processes):
    command = "gather_perf -b 64K -e 64K -n 1 -g 2 -t 2 -c 2"
    done = drop_in(command, ranks=processes, env={"RINGSIDE_OUT": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count("#  Rank "), done.rows[0].count) == (4, 4096)
    assert "-c above 1 adds no checks" in done.stdout
    for half, case in zip(done.rows[0][5:], cases_in(tmp_path), strict=True):
        times = [rank["time_us"]["mean"] for rank in case["ranks"]]
        assert half.time == pytest.approx((max(times[:2]) + max(times[2:])) / 2, rel=1e-4, abs=0.006)


@pytest.mark.parametrize(
    ("flags", "env", "code"), [([], {}, 0), (["-r", "all"], {}, 6), ([], {"NCCL_TESTS_SPLIT": "MOD 2"}, 6)]
)
def test_an_unknown_launcher_is_refused_where_the_number_of_ranks_matters(flags, env, code):
    command = [FOLDER / "broadcast_perf", "-b", "8", "-e", "8", *flags]
    done = execute(["env", "-u", "OMPI_COMM_WORLD_SIZE", *command], ranks=2, env=env)
    assert done.returncode == code, done.stderr
    assert ("MPI started 2 ranks" in done.stderr) == (code != 0) == ("OK" not in done.stdout)


@pytest.mark.parametrize(
    ("command", "env", "code", "named"),
    [
        ("all_reduce_perf -C 1", {}, 6, "--report_cputime: 1 is not supported"),
        ("all_reduce_perf -x 3", {}, 6, "--cta_policy"),
        ("all_reduce_perf --output_file=x.json", {}, 6, "--output_file is not supported"),
        ("all_reduce_perf -n 1 -q", {}, 6, "'-q'"),
        ("all_reduce_perf --bogus 1", {}, 6, "'--bogus'"),
        ("all_reduce_perf 8", {}, 6, "'8'"),
        ("all_reduce_perf -n", {}, 6, "--iters needs a value"),
        ("all_reduce_perf -f 1.5", {}, 6, "--stepfactor"),
        ("all_reduce_perf -d flaot", {}, 6, "'float'"),
        ("all_reduce_perf -o mulsum", {}, 6, "mulsum"),
        ("all_reduce_perf -z 1 -G 1", {}, 6, "-G"),
        ("all_reduce_perf -b 1 -e 1G -i 1", {}, 6, "over 50000 rows"),
        ("all_reduce_perf -b 8X", {}, 255, "--minbytes"),
        ("all_reduce_perf -e nan", {}, 255, "--maxbytes"),
        ("all_reduce_perf -b 64M", {}, 255, "--maxbytes"),
        ("all_reduce_perf -b 0 -f 2", {}, 255, "never grows"),
        ("all_reduce_perf", {"NCCL_TESTS_MIN_BW": "fast"}, 6, "NCCL_TESTS_MIN_BW"),
        ("all_reduce_perf", {"RINGSIDE_MPI_STAGING": "yes"}, 6, "RINGSIDE_MPI_STAGING"),
        ("all_reduce_perf", {"NCCL_TESTS_SPLIT": "MOD 0"}, 6, "NCCL_TESTS_SPLIT"),
        ("all_reduce_perf", {"NCCL_TESTS_SPLIT": "AND 5", "PMI_SIZE": "8"}, 6, "lowest bits"),
        ("all_reduce_perf -g 8", {"PMI_SIZE": "2"}, 6, "start 16 processes"),
        ("all_reduce_perf -g 2", {"RINGSIDE_MPIEXEC": "no-such-mpirun"}, 1, "no-such-mpirun"),
        ("all_reduce_perf -g 2", {"RINGSIDE_MPIEXEC": "true"}, 1, "without starting the ranks"),
        ("mscclpp_ep_bench --tokens 8", {}, 1, "'--tokens'"),
        ("mscclpp_ep_bench -a ht", {}, 1, "--algorithm"),
        ("mscclpp_ep_bench -t 0", {}, 1, "--num-tokens"),
    ],
)
def test_bad_usage_is_refused_by_name(command, env, code, named):
    done = drop_in(command, env=env)
    assert (done.returncode, done.stdout) == (code, "")
    assert named in done.stderr


@pytest.mark.parametrize(
    ("command", "ranks", "backend", "code"),
    [
        ("all_reduce_perf", None, "", 2),
        ("sendrecv_perf_mpi -g 2", None, "peer", 2),
        ("all_reduce_perf", 2, "nccl", 2),
        ("all_reduce_perf -g 2", 2, "", 2),
        (SMALL_EXCHANGE, None, "", 1),
        (SMALL_EXCHANGE, 2, "", 1),
    ],
)
def test_without_a_gpu_only_mpi_passes(command, ranks, backend, code):
    done = drop_in(command, ranks=ranks, env={"RINGSIDE_BACKEND": backend})
    assert (done.returncode, done.rows) == (code, []), done.stderr
    assert f"no usable GPU on {os.uname().nodename}: " in done.stderr
    assert "OK" not in done.stdout and "avg=" not in done.stdout


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ("fail", 2, "error 802 (the fabric is not ready)"),
        ("crash", 2, "driver crashed"),
        ("hang", 4, "did not answer within 2 s"),
    ],
)
def test_a_broken_driver_fails_with_its_reason(fault, code, words):
    env = {
        "LD_PRELOAD": str(BUILD / "tests" / "broken_driver" / "libcuda.so.1"),
        "FAULT": fault,
        "RINGSIDE_BACKEND": "",
    }
    done = drop_in("all_reduce_perf -T 2", env=env, timeout=30)
    assert (done.returncode, done.stdout) == (code, "")
    assert words in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "all_reduce_perf -b 8 -e 128M -f 2 -g 8",
        "all_reduce_perf -b 8 -e 16G -f 2 -g 1 -c 1 -n 100",
        "all_reduce_perf -b 16G -f 2 -g 1 -e 16G -c 1",
        "all_gather_perf -b 1M -e 8G -f 2 -g 1 -w 0 --iters 100",
        "all_reduce_perf_mpi -b 512M -e 8G -f 2 -g 1",
        "all_reduce_perf_mpi -b 16G -e 16G -f 2 -g 1 -N 10",
        "all_reduce_perf_mpi -b 8 -e 16G -f 2 -g 1 -w 2 --iters 4 -c 10",
        "all_reduce_perf_mpi -b 51.2M -e 51.2M -d half -G 1 -f 2",
        "all_gather_perf_mpi --nthreads 1 --ngpus 8 --minbytes 1k --maxbytes 16G --stepbytes 1M --op sum"
        " --datatype float --root 0 --iters 100 --warmup_iters 50 --agg_iters 1 --average 1 --parallel_init 0"
        " --check 1 --blocking 1 --cudagraph 0 --stepfactor 2",
    ],
)
def test_a_health_checks_command_line_gets_as_far_as_the_gpu(command):
    done = drop_in(command, env={"RINGSIDE_BACKEND": "", "NCCL_TESTS_SPLIT_MASK": "0x0"})
    assert done.returncode == 2 and "no usable GPU" in done.stderr


def test_every_flag_is_taken_at_its_default():
    flags = (
        "-t 1 -g 1 -i 1M -f 1 -n 20 -m 1 -w 1 -N 1 -p 0 -c 1 -o sum -d float -r 0 -z 0 -y 0 -T 0 -G 0 -C 0"
    )
    done = drop_in(f"reduce_perf_mpi -b 8 -e 8 {flags} -S 0 -a 1 -R 0 -x -1 -D 0 -V 16 -M 0 -u 0 -I 0 -K 0")
    assert (done.returncode, len(done.rows)) == (0, 1), done.stderr
    assert "no effect" not in done.stdout


@pytest.mark.parametrize("program", ["alltoall_perf", "sendrecv_perf"])
def test_an_exchange_is_measured_in_place_too(tmp_path, program):
    done = drop_in(f"{program} -b 64K -e 64K -a 0", ranks=2, env={"RINGSIDE_OUT": str(tmp_path)})
    cases = cases_in(tmp_path)
    assert [case["params"]["in_place"] for case in cases] == [False, True]
    for half, case in zip(done.rows[0][5:], cases, strict=True):
        assert half.time == pytest.approx(case["ranks"][0]["time_us"]["mean"], rel=1e-4, abs=0.006)


def test_ranks_are_dealt_out_by_process_for_a_split(run):
    done = run("--op", "barrier", "--group", "stride:2:2", *ON_HOST, ranks=5)
    assert [group["ranks"] for group in done.report["cases"][0]["groups"]] == [[0, 1, 4], [2, 3]]


def test_sruns_only_task_needs_no_mpi_from_it():
    step = {"SLURM_JOB_ID": "1", "SLURM_JOBID": "1", "SLURM_STEP_ID": "0", "SLURM_STEPID": "0"}
    step |= {"SLURM_NODELIST": "localhost", "SLURM_STEP_NUM_TASKS": "1", "SLURM_PROCID": "0"}
    done = drop_in("all_reduce_perf -b 8 -e 8", env=step)
    assert (done.returncode, len(done.rows)) == (0, 1), done.stderr


def fake_launcher(folder, code):
    """The variables for a launcher that runs this Python in place of the ranks."""
    path = folder / "launcher"
    path.write_text(f"#!{sys.executable}\nimport os, shutil, sys\n{code}\n")
    path.chmod(0o755)
    return {"RINGSIDE_MPIEXEC": str(path)}


@pytest.mark.parametrize(
    ("flags", "least_s", "most_s", "policy"),
    [
        ("-b 8 -e 8", 600, 601, "None"),
        ("-b 8 -e 8 -T 0 -x 2", 600, 601, "2"),
        ("-T 7 -x 0", 7, 7, "0"),
        ("-b 8G -e 8G -n 100", 200 * 8 * 8.6, 20_000, "None"),  # with its warm-up, at 1 Gb/s
    ],
)
def test_the_run_gets_a_timeout_and_nccls_settings(tmp_path, flags, least_s, most_s, policy):
    code = "print('got', sys.argv[-1], os.getenv('NCCL_CTA_POLICY'), os.getenv('RINGSIDE_NCCL_PLUGINS'))"
    _, timeout_s, *settings = drop_in(
        f"all_reduce_perf -g 2 {flags}", env=fake_launcher(tmp_path, code)
    ).stdout.split()
    assert least_s <= int(timeout_s) <= most_s
    assert settings == [policy, "optional"]


def test_what_nccl_reports_reaches_the_table(tmp_path):
    command, earlier = "all_reduce_perf -b 8 -e 16 -f 2 -g 2", tmp_path / "earlier"
    assert drop_in(command, env={"RINGSIDE_OUT": str(earlier)}).returncode == 0
    cases = cases_in(earlier)

    def replay(exit_code):
        (earlier / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
        code = f"shutil.copytree('{earlier}', f := os.getenv('RINGSIDE_OUT') + '.new')"
        code += "\nos.rename(f, os.getenv('RINGSIDE_OUT'))\nopen(os.getenv('RINGSIDE_FOLLOWER_FILE'), 'w')"
        code += f"\nsys.exit({exit_code})"
        return drop_in(command, env=fake_launcher(tmp_path, code))

    for case, plugin in zip(cases, ["tuner", "tuner", "network", "tuner"], strict=True):
        case["resolved"] = {"warning": f"no {plugin} plugin"}
    done = replay(0)
    assert (done.returncode, len(done.rows)) == (0, 2), done.stderr
    assert re.findall(r"^# warning: (.*)", done.stdout, re.M) == ["no tuner plugin", "no network plugin"]

    third, reason = cases[2], "rank 1: words that name no library"
    for cause, code in [({"cause": "nccl_failed"}, 3), ({"cause": "cuda_failed"}, 2), ({}, 1)]:
        cases[2:] = [{**third, "status": "error", "reason": reason, **cause}]
        done = replay(5)
        assert (done.returncode, len(done.rows)) == (code, 1)
        assert reason in done.stdout and "OK" not in done.stdout


def test_whatever_else_the_ranks_print_is_passed_on_and_their_table_is_not(tmp_path):
    lines = ["op of a library", "# a comment", "  indented", "all_reduce failed"]
    code = f"print(*{lines}, sep='\\n', flush=True)\nos.execv('{MPIEXEC}', ['{MPIEXEC}', *sys.argv[1:]])"
    done = drop_in("all_reduce_perf -b 8 -e 8 -g 2", env=fake_launcher(tmp_path, code))
    assert (done.returncode, len(done.rows), done.stdout.splitlines()[:4]) == (0, 1, lines), done.stderr
    assert "median us" not in done.stdout and "results are in" not in done.stdout


def test_a_job_that_takes_the_folder_first_lends_no_rows(tmp_path):
    command = ["all_reduce_perf", "-b", "8", "-e", "8", "-g", "2"]
    other_job = [str(FOLDER / command[0]), *command[1:]]
    code = "import subprocess\ndel os.environ['RINGSIDE_MPIEXEC']"
    code += f"\nsubprocess.run({other_job}, check=True, capture_output=True)"
    code += f"\nos.execv('{MPIEXEC}', ['{MPIEXEC}', *sys.argv[1:]])"
    out = tmp_path / "out"
    done = drop_in(" ".join(command), env={**fake_launcher(tmp_path, code), "RINGSIDE_OUT": str(out)})
    assert (done.returncode, done.stdout) == (6, ""), done.stderr
    assert "already holds results" in done.stderr and len(cases_in(out)) == 2


def test_an_unknown_launcher_gives_one_table(tmp_path):
    command = ["env", "-u", "OMPI_COMM_WORLD_SIZE", FOLDER / "broadcast_perf", "-b", "8", "-e", "8"]
    done = execute(command, ranks=3, env={"RINGSIDE_OUT": str(tmp_path)})
    assert (done.returncode, done.stdout.count("Out of bounds")) == (0, 1), done.stderr


def test_under_a_launcher_one_rank_speaks():
    refused = drop_in("all_reduce_perf -u 1", ranks=2)
    assert (refused.returncode, refused.stderr.count("--unalign")) == (6, 1)
    helped = drop_in("all_reduce_perf -h", ranks=2)
    assert (helped.returncode, helped.stdout.count("--stepfactor")) == (0, 1)


def test_low_bandwidth_fails():
    done = drop_in("all_reduce_perf -b 1K -e 1K", ranks=2, env={"NCCL_TESTS_MIN_BW": "1e6"})
    assert done.returncode == 7
    assert re.search(r"^# Avg bus bandwidth    : \S+ FAILED$", done.stdout, re.M)


def test_wrong_data_fails_even_unchecked():
    done = drop_in("all_reduce_perf -b 1K -e 1K -c 0", ranks=2, env={**FAULTY, "FAULT": "corrupt"})
    assert done.returncode == 7
    assert done.rows[0].first == (0, 0, 0, "1")
    assert "# Out of bounds values : 2 FAILED" in done.stdout


@pytest.mark.parametrize(
    ("flags", "env", "code", "words"),
    [
        ("-o avg", {}, 5, "# skipped: "),
        ("-T 3", {**FAULTY, "FAULT": "absent"}, 4, "did not end within 3 s"),
    ],
)
def test_a_row_that_did_not_run_is_no_pass(flags, env, code, words):
    done = drop_in(f"all_reduce_perf -b 1K -e 1K {flags}", ranks=2, env=env)
    assert (done.returncode, done.rows) == (code, [])
    assert words in done.stdout + done.stderr
    assert "OK" not in done.stdout
    if code != 4 or done.stdout:  # on a busy machine, the time may run out before the table begins
        assert f": Test {'timeout' if code == 4 else 'failure'} (1 of 1 rows are missing)" in done.stdout


@pytest.mark.parametrize(("flags", "ranks"), [("", 2), ("-g 2", None)])
def test_a_stall_at_start_up_is_a_timeout(flags, ranks):
    env = dict(setting.split("=") for setting in shim("init", "sleep", 1)[1:])
    done = drop_in(f"all_reduce_perf -b 1K -e 1K -T 2 {flags}", ranks=ranks, env=env)
    assert (done.returncode, done.rows) == (4, []), done.stderr
    assert "in MPI_Init: rank 1 on" in done.stderr
    assert "OK" not in done.stdout


def test_a_table_with_one_row_skipped_is_no_pass():
    # The second count is more than MPI's int holds.
    done = drop_in("all_reduce_perf -d int8 -b 8 -e 2G -i 2147483640 -n 1")
    assert (done.returncode, [row.size for row in done.rows]) == (5, [8])
    assert "OK" not in done.stdout
    assert "some rows could not run" in done.stderr


@pytest.mark.parametrize(
    ("launcher", "flags", "ending"),
    [
        ([], ["-g", "2"], signal.SIGTERM),
        ([], [], signal.SIGPIPE),
        ([MPIEXEC, "-np", "2"], [], signal.SIGTERM),
    ],
)
def test_rows_come_at_once_and_a_signal_leaves_nothing(launcher, flags, ending):
    quick_row_then_slow = ["-b", "0", "-e", "64M", "-i", "64M", "-n", "2000", "-w", "0"]
    command = [*launcher, FOLDER / "all_reduce_perf", *quick_row_then_slow, *flags]
    with subprocess.Popen(
        command, env={**os.environ, **LOCAL_MPI}, stdout=subprocess.PIPE, text=True
    ) as process:
        if ending == signal.SIGPIPE:
            process.stdout.close()
        else:
            assert any(" float " in line for line in process.stdout)
            process.send_signal(ending)
            assert "Out of bounds" not in process.stdout.read()
    assert process.returncode != 0 if launcher else process.returncode == -ending
    await_no_process_with(f"TMPDIR={os.environ['TMPDIR']}")


def test_the_exchanges_summary_is_its_reports_and_imports(tmp_path):
    flags = "--dispatch-dtype fp8_e4m3 --combine-mode direct_send --num-blocks 130 --kernel-timing"
    done = drop_in(f"{SMALL_EXCHANGE} {flags} --out {tmp_path}", ranks=2)
    assert done.returncode == 0, done.stderr
    assert "No GPU is in use" in done.stdout
    assert "  NOTE: CUPTI kernel timing unavailable" in done.stdout
    (case,) = cases_in(tmp_path)
    asked = {"tokens": 16, "hidden": 256, "top_k": 4, "experts": 8, "seed": 46020, "combine": "direct_send"}
    assert asked.items() <= case["params"].items()
    for label, part in [
        ("Dispatch (FP8_E4M3):", case["phases"]["dispatch"]),
        ("Combine (BF16):", case["phases"]["combine"]),
        ("Total (D+C):", case),
    ]:
        least = min(rank["time_us"]["min"] for rank in part["ranks"])
        expected = {"avg": part["rank_mean_us"], "min": least, "max": part["time_us"]["max"]}
        assert figures(done.stdout, label) == pytest.approx(expected, abs=0.006)
    selections = int(re.search(r"selections=(\d+)", done.stdout)[1])
    assert (
        64 > selections == pytest.approx(case["phases"]["dispatch"]["bytes"]["selected"] / 2 / 264, abs=0.5)
    )

    (tmp_path / "log").write_text(done.stdout)
    assert ringside("import", tmp_path / "log", "--out", tmp_path / "imported").returncode == 0
    assert cases_in(tmp_path / "imported")[0]["time_us"]["mean"] == figures(done.stdout, "Total")["avg"]


@pytest.mark.parametrize(
    ("flags", "env", "words"),
    [("-e 7", {}, "do not divide"), ("", {**FAULTY, "FAULT": "lose_row"}, "wrong")],
)
def test_a_failed_exchange_prints_no_figures(flags, env, words):
    done = drop_in(f"{SMALL_EXCHANGE} {flags}", ranks=2, env=env)
    assert done.returncode == 1
    assert words in done.stderr
    assert "avg=" not in done.stdout


def test_a_link_from_elsewhere_works(tmp_path):
    (tmp_path / "broadcast_perf").symlink_to(FOLDER / "broadcast_perf")
    done = execute([tmp_path / "broadcast_perf", "-b", "8", "-e", "8"], cwd=tmp_path)
    assert "# Collective test concluded: broadcast_perf" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["broadcast_perf"]
