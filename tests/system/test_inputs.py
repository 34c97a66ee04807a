"""Files as people save them read like clean ones, or are refused with the cause."""

import json

import pytest
from conftest import ringside
from readers import COMMANDS, report

MODEL = '{"hidden_size": 64, "num_experts": 4, "num_experts_per_tok": 2}'
PAIRS = "from;to;bw\nn1;n2;10\nn1;n3;10\nn2;n3;10\nn1;n4;5\nn2;n4;5\nn3;n4;5\n"
HEADER = "# size count type redop root time algbw busbw #wrong\n"


@pytest.fixture
def read(tmp_path):
    def call(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return ringside(*COMMANDS[name].split(), cwd=tmp_path)

    return call


def short(value):
    return ascii(value)[1:40]


@pytest.mark.parametrize(
    ("name", "clean", "saved"),
    [
        ("model.json", MODEL, MODEL[:-1] + ', "limit": [-Infinity, Infinity], "\\"NaN": NaN}'),
        ("model.json", MODEL, '// a " alone\n/* " */' + MODEL[:-1] + ', "limit": Infinity}'),
        ("model.json", MODEL, MODEL[:-1] + ', "deep": ' + "[" * 63 + "]" * 63 + "}"),
        ("config.json", '{"sweeps": [{"size": 1024}]}', '{"sweeps": [{"size": "1\u00a0KiB"}]}'),
        ("routing.csv", "token,id0,id1\n0,0,3\n1,2,-1\n", "ID1,ID0,Token\n3,0,0\n-1,2,1\n"),
        ("traffic.csv", "0,8\n4,0\n", 'The 19" rack\n0,8\n4,0\n'),
        ("pairs.csv", PAIRS, 'The 19" rack\n' + PAIRS),
        ("pairs.csv", PAIRS, PAIRS.replace("\nn2;n4", "\n\ufefffrom;to;bw\nn2;n4")),
        ("pairs.csv", PAIRS, PAIRS.replace("n3;n4", "N3;N4")),
        ("report.json", report(), report(run='"ranks": 2.0')),
    ],
    ids=short,
)
def test_a_saved_file_reads_like_the_clean_one(read, name, clean, saved):
    expected, done = read(name, clean), read(name, saved)
    assert expected.stdout
    assert (done.returncode, done.stdout, done.stderr) == (expected.returncode, expected.stdout, "")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("config.json", " \r\n", "it is empty"),
        ("config.json", '{"sweeps": [{"size": 1, "op": {}, "size": 2}]}', "the key 'size' is given twice"),
        ("config.json", "[" * 65 + "]" * 65, "nested deeper than 64 levels"),
        ("config.json", '{"sweeps": [{"size": 1}]}'.encode("utf-16"), "save it as UTF-8"),
        ("config.json", '{"sweeps": [{"size": 1}]}\0, and more', "it has a zero byte"),
        ("config.json", '{"sweeps": [{"size": "1,024"}]}', "write '1,024' with no thousands separator"),
        ("config.json", '{"sweeps": [{"plugin": " "}]}', "plugin: a value is empty"),
        ("model.json", MODEL.replace("64", "NaN"), "hidden_size: 'NaN' is not a number"),
        ("model.json", MODEL[:-1] + ', "Num_Experts": 8}', "the key 'num_experts' is given twice"),
        ("routing.csv", "expert,count,note\n0,1,seen\n", "'seen' is not a number, in the column 'note'"),
        ("routing.csv", "id0,id1,ID1\n0,1,2\n", "the column 'id1' is given twice"),
        ("routing.csv", "expert,count\n" + "0,16T\n" * 257, "the counts of expert 0 add up to over"),
        ("traffic.csv", "0;1\u202f024\n4;0\n", "with no thousands separator"),
        ("pairs.csv", "from,to,bw,BW\na,b,1,2\n", "the column 'bw' is given twice"),
        ("pairs.csv", "nodes;bw\na[1-999999999]b[2-1];1\n", "is not two hosts"),
        ("tool.log", HEADER + "8 99999999999999 double none -1 1 1 1 0\n", "does not fit all_gather"),
        ("report.json", report(run='"ranks": 2.5'), "ranks: expected a whole number in range, not 2.5"),
        ("report.json", report(run='"ranks": 4294967298'), "ranks: expected a whole number in range"),
        ("report.json", report(run='"ranks": 1e300'), "ranks: expected a whole number in range"),
        ("report.json", report(run='"ranks": true'), "ranks: expected a whole number in range"),
        ("report.json", report(case='"time_us": {"p50": "1"}'), "time_us: p50: expected a number"),
    ],
    ids=short,
)
def test_an_unclear_file_is_refused_with_the_cause(read, name, text, message):
    done = read(name, text)
    assert done.returncode == 2
    assert name in done.stderr
    assert message in done.stderr


@pytest.mark.parametrize(
    "log",
    [
        HEADER + "0 0 a--\n",
        HEADER + "0 0 float none -1 1e-300 1 1 0\n",
        '{"results": [{"size": 0, "count": 0, "type": "float", "in_place": {"time": 1e-320}}]}',
        "# Size Bandwidth (MB/s)\n1024 1e-308\n",
    ],
    ids=short,
)
def test_a_row_that_no_tool_prints_is_called_garbled(read, tmp_path, log):
    assert read("tool.log", log).returncode == 5
    written = json.loads((tmp_path / "out" / "report.json").read_text())
    assert (written["status"], written["cases"]) == ("incomplete", [])
