"""The limits of docs/limits.md, and what input within them costs, in CPU time of an optimised build."""

import json
import resource
import subprocess

import pytest
from conftest import RINGSIDE
from made_up import write_run
from readers import COMMANDS, keys, report, topology

MIB = 1 << 20
SANITIZED = b"__asan_init" in RINGSIDE.read_bytes()  # it reserves terabytes of addresses, and is slow
MODEL = '"hidden_size": 64, "num_experts": 4, "num_experts_per_tok": 2'
GPU = '<pci busid="0000:01:00.0"><gpu>{}</gpu></pci>'


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (768 * MIB, 768 * MIB))


@pytest.fixture
def read(tmp_path):
    """Reads text, or a file of so many zero bytes, under the caps. The result gains `cpu_s`."""

    def call(name, content):
        with (tmp_path / name).open("w") as file:
            (file.truncate if isinstance(content, int) else file.write)(content)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [RINGSIDE, *COMMANDS[name].split()]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=cap, check=False
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        done.cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"{name}: {done.cpu_s:.2f} s")
        return done

    return call


def config(*sweeps):
    return json.dumps({"sweeps": sweeps})


def lines(count, line):
    return "".join(line.format(i) + "\n" for i in range(count))


PAST_A_LIMIT = [
    ("config.json", 8 * MIB + 1, "larger than the limit of 8 MiB"),
    ("model.json", 64 * MIB + 1, "larger than the limit of 64 MiB"),
    ("routing.csv", 1 << 40, "larger than the limit of 64 MiB"),
    *((name, (1 << 30) + 1, "limit of 1 GiB") for name in ("pairs.csv", "tool.log", "topo.xml")),
    ("report.json", (64 << 30) + 1, "limit of 64 GiB"),
    ("config.json", config(*[{"count": "1:99999:+1"}] * 10_000), "over 1000000 values in all"),
    ("config.json", "[" * (8 * MIB), "nested deeper than 64 levels"),
    ("report.json", '{"a":' * MIB, "nested deeper than 64 levels"),
    ("model.json", f"{{{keys(100_001)}}}", "an object has over 100000 keys"),
    ("report.json", report(case=f'"params": {{{keys(4097)}}}'), "params: it has over 4096 keys"),
    ("config.json", config({"count": "0:1T:+1"}), "a range has over 200000 values"),
    ("config.json", config({"count": "1:2:x1.0000000001"}), "a range has over 200000 values"),
    ("config.json", config({"count": ["1:1000:+1"] * 10_000}), "an axis has over 200000 values"),
    ("config.json", config({"count": "1:9999:+1", "warmup": "1:9999:+1"}), "over 1000000 cases"),
    ("traffic.csv", "," * MIB, "the row has over 16384 cells"),
    ("pairs.csv", "," * MIB, "the row has over 16384 cells"),
    ("routing.json", json.dumps([1] * 16_385), "it has over 16384 values"),
    ("routing.csv", "expert,count\n1T,1\n", "more than 1024 experts"),
    ("routing.csv", "layer,expert,count\n" + lines(4097, "{},1023,1"), "over 4096 layers"),
    ("pairs.csv", "title\n" * 21 + "from,to,bw\na,b,1\n", "no heading names the hosts"),
    ("pairs.csv", "nodes,bw\nn[0-999999999],1\n", "is not two hosts"),
    ("tool.log", "# size count type" + " time" * 98 + "\n", "a table has over 100 columns"),
    ("tool.log", "#" + " Latency(us)" * 101 + "\n", "a table has over 100 columns"),
    ("tool.log", json.dumps({"results": [], "env": ["NCCL_A=1"] * 1001}), "over 1000 tuning settings"),
    (
        "tool.log",
        json.dumps({"results": [], "config": {"ngpus": 1024, "devices": [{}] * 16_385}}),
        "over 16777216 ranks",
    ),
    ("topo.xml", topology('<pci busid="a">' * 100_000 + "</pci>" * 100_000), "nested too deeply"),
    ("topo.xml", topology(GPU.format("") * 1025), "over 1024 GPUs and NIC ports"),
    ("topo.xml", topology(f"<nic>{'<net/>' * 1025}</nic>"), "over 1024 GPUs and NIC ports"),
    ("topo.xml", topology(GPU.format("<nvlink/>" * 1025)), "over 1024 links"),
    ("topo.xml", topology(f'<pci busid="{"0" * MIB}"/>'), "over 256 characters"),
]


@pytest.mark.parametrize(
    ("name", "content", "message"), PAST_A_LIMIT, ids=[f"{name}: {why}" for name, _, why in PAST_A_LIMIT]
)
def test_input_past_a_limit_is_refused_within_a_second(read, name, content, message):
    done = read(name, content)
    if "pugixml" in done.stderr:
        pytest.skip("this build reads no XML of NCCL's")
    assert done.returncode == 2
    assert message in done.stderr
    assert SANITIZED or done.cpu_s < 1


def cases(count):
    return config({"count": f"1:{count}:+1"})


def sweeps(count):
    return config(*({"op": "all_reduce", "count": i} for i in range(count)))


@pytest.mark.parametrize("make", [cases, sweeps])
def test_100_000_cases_plan_in_two_seconds(read, make):
    done = read("config.json", make(100_000))
    assert len(set(done.stdout.split())) == 100_000
    assert SANITIZED or done.cpu_s < 2


# Each gives a file's name, its text at a scale of n, and the exit code of reading it whole.
GROWING = {
    "cases": ("config.json", cases, 0),
    "sweeps": ("config.json", sweeps, 0),
    "a long list": ("config.json", lambda n: config({"count": list(range(n))}), 0),
    "a wide object": ("model.json", lambda n: f"{{{keys(n - 3)}, {MODEL}}}", 0),
    "many objects": ("model.json", lambda n: f'{{"list": {json.dumps([{"a": 1}] * n)}, {MODEL}}}', 0),
    "recorded tokens": ("routing.csv", lambda n: "id0,id1\n" + "0,1\n" * n, 0),
    "a long cell": ("traffic.csv", lambda n: " " * 5 * n + "x" + '"' * 5 * n + "\n0,8\n4,0\n", 0),
    "many tests": ("pairs.csv", lambda n: "test,g,from,to,bw\n" + lines(n // 2, "{},1,a,b,1"), 6),
    "a wide header": ("pairs.csv", lambda n: "from,to,bw" + ",x" * (n // 7) + "\n" + "a,b,1\n" * n, 6),
    "a line of prefixes": ("tool.log", lambda n: "[]" * 5 * n + "x" + " " * 5 * n + "\n", 2),
    "a line of brackets": ("tool.log", lambda n: "[a: 1: " * 5 * n + "\n", 2),
    "a long log": ("tool.log", lambda n: lines(n, "node{}:1:1 [0] NCCL INFO Ring"), 2),
    "a long report": ("report.json", lambda n: report(run=f'"ranks": 2, {keys(n - 1)}'), 0),
}


@pytest.mark.parametrize("kind", GROWING)
def test_ten_times_the_input_costs_about_ten_times(read, kind):
    name, make, exit_code = GROWING[kind]
    small, large = read(name, make(10_000)), read(name, make(100_000))
    assert (small.returncode, large.returncode) == (exit_code, exit_code), large.stderr
    assert large.cpu_s < 25 * max(small.cpu_s, 0.02)


@pytest.mark.skipif(SANITIZED, reason="it would take minutes")
def test_a_report_of_the_first_release_opens_in_less_memory_than_its_size(tmp_path):
    times = dict.fromkeys(("p50", "mean", "min", "max", "p99", "p25", "p75", "stddev"), 0.001234567)
    ranks = json.dumps([{"rank": rank, "time_us": times, "late_us": 1.234567} for rank in range(16_384)])
    file = tmp_path / "report.json"
    with file.open("w") as text:
        text.write('{"schema": 1, "status": "ok", "run": {"ranks": 16384}, "cases": [')
        for i in range(312):
            text.write(("," if i else "") + f'{{"id": "case{i}", "status": "ok", ')
            text.write(f'"time_us": {{"p50": 1}}, "ranks": {ranks}}}')
        text.write("]}")
    assert file.stat().st_size > 1 << 30
    other = write_run(tmp_path / "other", [{"id": "case311", "status": "ok", "time_us": {"p50": 2}}])
    command = [RINGSIDE, "compare", "--side-by-side", file, other]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, check=False)
    file.unlink()
    assert done.returncode == 0 and "2.000" in done.stdout, done.stderr


@pytest.mark.skipif(SANITIZED, reason="its address space cannot be capped")
def test_running_out_of_memory_is_said_in_words(read):
    done = read("report.json", report(case=f'"more": "{"a" * 300 * MIB}"'))
    assert done.returncode == 5 and "ran out of memory while reading report.json" in done.stderr
    # This text fits, and its values do not.
    ranks = ",".join(['{"rank":0,"time_us":{"p50":1,"min":1}}'] * 16_384)
    lists = ",".join([f"[{ranks}]"] * 200)
    done = read("report.json", report(case=f'"more": [{lists}]'))
    assert done.returncode == 5 and "ran out of memory" in done.stderr
