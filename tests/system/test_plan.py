"""Configs, flags and the files that they name, through `ringside plan`."""

import json

import jsonschema
import pytest
from conftest import SAMPLES, SOURCE, ringside

ON_HOST = ["--backend", "mpi", "--memory", "host"]
EXPERTS = ["--op", "expert_parallel", "--hidden", 64, "--experts", 4, "--top-k", 2]
SMALL_MODEL = {"hidden_size": 64, "num_experts": 16, "num_experts_per_tok": 4}


@pytest.fixture
def plan(tmp_path):
    """Plans in a folder with the given files. A dictionary as the first argument is the config."""

    def launch(*arguments, ranks=4, files=None):
        if arguments and isinstance(arguments[0], dict):
            files = {"c.json": json.dumps(arguments[0]), **(files or {})}
            arguments = ["c.json", *arguments[1:]]
        for name, text in (files or {}).items():
            (tmp_path / name).write_bytes(text.encode())
        done = ringside("plan", *arguments, "--ranks", ranks, cwd=tmp_path)
        assert done.returncode in (0, 2), done.stderr
        done.ids = done.stdout.splitlines()
        return done

    return launch


def test_ids_hold_only_what_differs_from_the_defaults_in_a_fixed_order(plan):
    flags = "--op reduce --size 1K --cache cold --root 1 --dtype bf16"
    flags += " --iterations 7 --reduce-op sum --in_place true"
    assert plan(*ON_HOST, *flags.split()).ids == [
        "reduce/mpi/host/ranks=4/size=1024/dtype=bf16/root=1/in_place=true/cache=cold"
    ]
    assert plan(
        "--op", "expert_parallel,barrier", "--backend", "peer", "--model", "Qwen3-30B", "--timer", "events"
    ).ids == [
        "expert_parallel/peer/device/ranks=4/tokens=128/hidden=2048/experts=128/top_k=8/timer=events",
        "barrier/peer/device/ranks=4/timer=events",
    ]


def test_sweeps_multiply_over_defaults_and_flags_replace_an_axis_where_it_applies(plan):
    config = {
        "defaults": {"backend": "mpi", "memory": "host", "dtype": ["f32", "i8"], "size": "1K"},
        "sweeps": [
            {"op": "all_reduce", "size": {"from": "1KiB", "to": 20000, "factor": 4}},
            {"op": "broadcast", "count": {"from": 1, "to": 5, "step": 2}, "dtype": "i8"},
            {"op": "barrier"},
        ],
    }
    assert len(plan(config).ids) == 6 + 3 + 1
    assert plan(config, "--size", "64", "--dtype", "u8").ids == [
        "all_reduce/mpi/host/ranks=4/size=64/dtype=u8",
        "broadcast/mpi/host/ranks=4/size=64/dtype=u8",
        "barrier/mpi/host/ranks=4",
    ]
    assert plan(config, "--only", "dtype=i8", "--only", "size=4K,3").ids == [
        "all_reduce/mpi/host/ranks=4/size=4096/dtype=i8",
        "broadcast/mpi/host/ranks=4/size=3/dtype=i8",
    ]


@pytest.mark.parametrize(
    ("op", "flag", "value", "size"),
    [
        ("all_reduce", "--size", 1003, 1000),
        ("all_gather", "--size", 1000, 960),  # 83 floats a rank, rounded down to 80
        ("all_to_all", "--size", 47, 0),
        ("scatter", "--count", 5, 60),
        ("send_recv", "--size", "1.5 KiB", 1536),
        ("broadcast", "--size", "1e6", 1_000_000),
        ("reduce", "--count", 2**33, 2**35),
    ],
)
def test_sizes_round_as_in_nccl_tests(plan, op, flag, value, size):
    assert plan(*ON_HOST, "--op", op, flag, value, ranks=3).ids == [f"{op}/mpi/host/ranks=3/size={size}"]


def test_a_config_as_people_save_it_reads_like_a_clean_one(plan):
    text = '\ufeff// nightly\r\n{"Sweeps": [{"OP": "All-Reduce", /* small */ '
    text += '"Size": ["1 k", "2048"], "graph": "TRUE"}]}\r\n'
    clean = {"sweeps": [{"op": "all_reduce", "size": [1024, 2048], "graph": True}]}
    assert plan("messy.json", files={"messy.json": text}).ids == plan(clean).ids != []


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            '{"sweeps": [{"op": "all_reduce", "sise": 1}]}',
            "sweeps[0].sise: unknown axis 'sise'; did you mean 'size'?",
        ),
        (
            '{"sweeps": [{"op": "allreduce"}]}',
            "sweeps[0].op: unknown op 'allreduce'; did you mean 'all_reduce'?",
        ),
        ('{"sweep": []}', "unknown key 'sweep'; did you mean 'sweeps'?"),
        ('{"sweeps": []}', "at least one sweep"),
        ('{"sweeps": [{}]}', "sweeps[0]: the sweep is empty"),
        ('{"sweeps": [{"size": []}]}', "sweeps[0].size: the list is empty"),
        ('{"sweeps": [{"size": "1MB"}]}', "could be decimal or binary; write MiB"),
        ('{"sweeps": [{"size": -1}]}', "'-1' is negative"),
        ('{"sweeps": [{"size": {"from": 8, "to": 4, "step": 1}}]}', "the range from 8 to 4 is empty"),
        ('{"sweeps": [{"size": {"from": 0, "to": 4, "factor": 2}}]}', "a start above 0"),
        ('{"sweeps": [{"size": 1, "count": 1}]}', "give size or count, not both"),
        ('{"sweeps": [{"size": 1, "size": 2}]}', "the key 'size' is given twice"),
        ('{"sweeps": [{"op": "barrier", "tokens": 4}]}', "'tokens' applies to no case of this sweep"),
        ('{"sweeps": [{"op": "reduce", "root": 4}]}', "root 4 is not among 4 ranks"),
        ('{"sweeps": [{"iterations": [1, 2]}]}', "asked for twice"),
        ('{"sweeps": [{"op": "expert_parallel", "experts": 10}]}', "10 experts do not divide among 4 ranks"),
        ('{"sweeps": [{"op": "expert_parallel", "hidden": 100}]}', "not a multiple of 8"),
        ('{"sweeps": [{"op": "expert_parallel", "model": "mixtrel-8x7b"}]}', "did you mean 'mixtral-8x7b'?"),
        (
            '{"sweeps": [{"size": "1:100000:+1", "blocks": "1:100:+1", "backend": "peer"}]}',
            "over 1000000 cases",
        ),
        ('{"sweeps": [\n{"size": 1,}]}', "line 2"),
        ("[" * 100, "nested deeper than 64"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_config_is_refused_with_its_place(plan, config, message):
    done = plan("c.json", files={"c.json": config})
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("ringside: c.json") or "twice" in message
    assert message in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--dtyp f32", "unknown flag '--dtyp'; did you mean '--dtype'?"),
        ("--dtype fp32", "--dtype: unknown dtype 'fp32'; did you mean 'f32'?"),
        ("--size 1,000", "no thousands separator"),
        ("--op expert_parallel --tokens 4,096", "no thousands separator"),
        ("--backend nccl --algorithm two_shot", "'algorithm' applies to no case of this run"),
        ("--tokens 4", "'tokens' applies to no case of this run"),
        ("--only op=barrier", "no case is left"),
        ("--group stride", "should read stride:NUMBER"),
        ("missing.json", "cannot read missing.json"),
    ],
)
def test_a_bad_flag_is_refused_by_name(plan, flags, message):
    done = plan(*flags.split())
    assert done.returncode == 2
    assert message in done.stderr


def shape_of(done):
    assert done.returncode == 0, done.stderr
    return done.ids[0].split("/", 5)[5]


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        ({"hidden_size": 64, "n_routed_experts": 16, "num_experts_per_tok": 4, "top_k": 50}, (64, 16, 4)),
        (
            {
                "hidden_size": 8,
                "text_config": {"hidden_size": 80, "num_local_experts": 8, "experts_per_token": 1},
            },
            (80, 8, 1),
        ),
        ({"text_config": {"hidden_size": 96, "num_experts": 12, "top_k_experts": 3}}, (96, 12, 3)),
        (
            {
                "hidden_size": 64,
                "routed_expert_hidden_size": 32,
                "num_experts": 8,
                "num_experts_per_token": 2,
            },
            (32, 8, 2),
        ),
        ({"hidden_size": 64, "moe_latent_size": 16, "n_routed_experts": 8, "moe_topk": 2}, (16, 8, 2)),
        ({"hidden_size": 64, "moe_latent_size": None, "moe_num_experts": [8, 8], "moe_k": 3}, (64, 8, 3)),
        ({"hidden_size": 64, "num_experts": [0, 8], "moe_topk": [0, 2], "n_group": False}, (64, 8, 2)),
        (
            {"d_model": 64, "ffn_config": {"hidden_size": 8, "moe_num_experts": 16, "moe_top_k": 4}},
            (64, 16, 4),
        ),
        ({"dim": 64, "top_k": 50, "moe_args": {"num_experts": 16, "top_k": 1}}, (64, 16, 1)),
        ({"hidden_size": 8, "llm_config": SMALL_MODEL}, (64, 16, 4)),
        (
            {
                "talker_config": SMALL_MODEL | {"num_experts": 8},
                "thinker_config": {"text_config": SMALL_MODEL},
            },
            (64, 16, 4),
        ),
        ({"hidden_size": 64, "block_configs": [{}, {"n_routed_experts": 8, "moe_topk": 2}]}, (64, 8, 2)),
        (SMALL_MODEL | {"n_groups": 8}, (64, 16, 4)),
        (SMALL_MODEL | {"n_group": 4, "topk_group": 4}, (64, 16, 4)),
        (SMALL_MODEL | {"n_group": 4, "topk_group": 2, "topk_method": "greedy"}, (64, 16, 4)),
    ],
)
def test_every_spelling_of_a_hugging_face_config(plan, model, shape):
    done = plan("--op", "expert_parallel", "--model", "config.json", files={"config.json": json.dumps(model)})
    assert shape_of(done) == "hidden={}/experts={}/top_k={}".format(*shape)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"top_k": 50}, "m.json: this is a dense model"),
        ({"num_experts": 1, "moe_topk": [1, 1]}, "dense model"),
        ({"num_experts": None, "expert_intermediate_size": None}, "dense model"),
        (SMALL_MODEL | {"is_moe": False}, "dense model"),
        ({"expert_count": 8}, "'expert_count' suggests experts"),
        ({"model_type": "made_up_moe"}, "'made_up_moe' suggests experts"),
        ({"trunk": {"num_experts": 8}}, "'num_experts' suggests experts"),
        ({"num_experts": 8, "top_k": 50}, "how many a token chooses is under none of"),
        ({"num_experts": 8, "moe_topk": [2, 4]}, "moe_topk is 2 in one layer and 4 in another"),
        (SMALL_MODEL | {"num_local_experts": 8}, "num_experts is 16 but num_local_experts is 8"),
        (SMALL_MODEL | {"n_group": 4}, "does not say how many a token chooses"),
        (SMALL_MODEL | {"n_group": 3, "topk_group": 2}, "from 2 of 3 equal groups"),
    ],
)
def test_only_a_dense_model_is_called_so_and_an_unclear_one_is_refused(plan, keys, message):
    files = {"m.json": json.dumps({"hidden_size": 4096} | keys)}
    done = plan("--op", "expert_parallel", "--model", "m.json", files=files)
    assert done.returncode == 2 and message in done.stderr
    assert ("dense" in done.stderr) == ("dense" in message)


@pytest.mark.parametrize(
    ("flags", "routing"),
    [
        ("--model deepseek-v3", "group_limited:8:4"),
        ("--model m.json", "group_limited:4:2"),
        ("--model deepseek-v3 --experts 64", "group_limited:8:4"),
        ("--model deepseek-v3 --routing zipf:1", "zipf:1"),
        ("--model deepseek-v3 --routing uniform", ""),
        ("--model deepseek-v3 --experts 12", ""),
        ("--model kimi-k2", ""),
        ("--hidden 7168 --experts 256", ""),
    ],
)
def test_a_named_model_brings_its_routing_unless_one_is_given(plan, flags, routing):
    files = {"m.json": json.dumps(SMALL_MODEL | {"n_group": 4, "topk_group": 2})}
    done = plan(*ON_HOST, "--op", "expert_parallel", *flags.split(), files=files)
    assert shape_of(done).partition("/routing=")[2] == routing


def test_a_configs_routing_outlasts_a_flags_model(plan):
    config = {"defaults": {"routing": "uniform"}, "sweeps": [{"op": "expert_parallel"}]}
    assert "routing" not in shape_of(plan(config, "--model", "deepseek-v3"))


@pytest.mark.skipif(not SAMPLES.exists(), reason="the public samples are not here")
@pytest.mark.parametrize("name", ["DeepSeek-V3", "Qwen3-235B-A22B", "gpt-oss-120b"])
def test_built_in_models_match_their_published_configs(plan, name):
    flags = ["--op", "expert_parallel", "--routing", "group_limited", "--model"]
    assert shape_of(plan(*flags, SAMPLES / f"hf_config_{name}.json")) == shape_of(plan(*flags, name))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.csv", "expert,count\n3,9\n0,5\n1,0\n2,7\n"),
        ("r.csv", '\ufeffLoad on Monday\r\n\r\nExpert;Count;\r\n0;"5";\r\n1;0;\r\n2;7.0;\r\n3;9;\r\n'),
        ("r.csv", "5\t0\t7\t9"),
        ("r.csv", "expert count\n0 5\n2  7\n3 9\n"),
        ("r.csv", "Expert Idx,step,count\n3,0,9\n2,0,7\n0,0,4\n0,1,1\n"),
        ("r.json", '{"logical_count": [[[2, 0, 7, 4]], [[3, 0, 0, 5]], [[0, 0, 0, 0]]]}'),
    ],
)
def test_recorded_counts_read_the_same_in_every_form(plan, name, text):
    clean = plan(*EXPERTS, "--routing", "c.json", files={"c.json": "[5, 0, 7, 9]"})
    assert "routing=counts:" in shape_of(clean)
    assert shape_of(plan(*EXPERTS, "--routing", name, files={name: text})) == shape_of(clean)


def test_of_several_layers_the_most_skewed_is_taken_unless_one_is_named(plan):
    files = {
        "l.json": '{"logical_count": [[0, 0, 0, 0], [1, 1, 1, 9], [2, 2, 2, 2]]}',
        "sum.json": "[3, 3, 3, 11]",
    }
    assert shape_of(plan(*EXPERTS, "--routing", "l.json", files=files)).endswith(":layer1")
    assert shape_of(plan(*EXPERTS, "--routing", "l.json#2")).endswith(":layer2")
    assert shape_of(plan(*EXPERTS, "--routing", "l.json#all")) == shape_of(
        plan(*EXPERTS, "--routing", "sum.json")
    )


def test_recorded_ids_read_the_same_from_json_and_csv(plan):
    files = {"i.json": '{"topk_ids": [[0, 3], [2, -1]]}', "i.csv": "token,id0,id1\n0,0,3\n1,2,-1\n"}
    assert shape_of(plan(*EXPERTS, "--routing", "i.json", files=files)) == shape_of(
        plan(*EXPERTS, "--routing", "i.csv")
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.csv", "0,1\n2,3\n", "say what the numbers are"),
        ("r.json", "[[0, 1], [2, 3]]", "say what the numbers are"),
        ("r.csv", "count\n1\n2\n3\n", "for 3 experts, but the model has 4"),
        ("r.csv", "count\n1\nmany\n3\n4\n", "r.csv:3: 'many' is not a number"),
        ("r.csv", "count\n1.000\n2\n3\n4\n", "a thousand times"),
        ("r.csv", "id0,id1\n1,1\n", "token 0 names expert 1 twice"),
        ("r.csv", "id0,id1\n1,4\n", "name expert 4, but the model has 4"),
        ("r.csv", "expert,count\n0,\n1,\n2,\n3,\n", "r.csv:2: the row has 1 values under a header of 2"),
        ("r.csv", "expert,count\n#N/A,4\n1,2\n2,2\n3,2\n", "r.csv:2: '#N/A' is not a number"),
        ("r.csv", "gpu,count\n3,1\n2,2\n1,3\n0,4\n", "the column 'gpu' is none of"),
        ("r.pt", "", "is a PyTorch file"),
    ],
)
def test_an_unclear_routing_file_is_refused(plan, name, text, message):
    assert message in plan(*EXPERTS, "--routing", name, files={name: text}).stderr


def test_a_traffic_matrix_gives_the_size_and_must_fit_the_ranks(plan):
    flags = [*ON_HOST, "--op", "all_to_all_v", "--traffic"]
    files = {"t.csv": ",0,1\n0,0,1K\n1,16,32\n", "t.json": "[[0, 1024], [16, 32]]"}
    done = plan(*flags, "t.csv,t.json", ranks=2, files=files)
    assert [case.split(":")[0] for case in done.ids] == [
        "all_to_all_v/mpi/host/ranks=2/size=1056/traffic=matrix"
    ]
    assert "for 2 ranks, not 3" in plan(*flags, "t.csv", ranks=3).stderr


def loads(experts):
    return "expert,count\n" + "".join(f"{expert},5\n" for expert in experts)


def tokens(experts, ids=256):
    return json.dumps({"topk_ids": [[first % experts, (first + 1) % experts] for first in range(0, ids, 2)]})


@pytest.mark.parametrize(
    ("name", "text", "fits"),
    [
        ("r.csv", loads(range(32)), False),
        ("r.csv", loads(range(63)), False),
        ("r.csv", loads(set(range(32)) - {3, 9}), False),
        ("r.csv", loads(range(0, 62, 2)), True),
        ("r.csv", loads(range(32)) + "63,0\n", True),
        ("r.csv", "layer,expert,count\n1,63,0\n" + "".join(f"0,{e},5\n" for e in range(32)), True),
        ("r.json", tokens(32), False),
        ("r.json", tokens(32, ids=32), False),
        ("r.json", tokens(32, ids=14), True),
        ("r.json", tokens(62), True),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_the_routing_of_a_model_with_fewer_experts_is_refused(plan, name, text, fits):
    done = plan(*EXPERTS[:4], "--experts", 64, "--top-k", 2, "--routing", name, files={name: text})
    assert (done.returncode, "another model's" in done.stderr) == ((0, False) if fits else (2, True))


@pytest.fixture
def traffic(plan):
    return lambda text: plan(
        *ON_HOST, "--op", "all_to_all_v", "--traffic", "t.csv", ranks=2, files={"t.csv": text}
    )


@pytest.mark.parametrize(
    "text",
    [
        "to0 (MiB),to1 (MiB)\n0,4\n0.5,0\n",
        "from,to0_kib,to1 [M]\n0,0,4\n1,512,0\n",
        "to0MiB,to1MiB\n0,4\n0.5,0\n",
        "to0 (in bytes),to1 (in bytes)\n0,4194304\n524288,0\n",
        "a (GPU0),b (GPU1)\n0,4194304\n524288,0\n",
        "MiB,0,1\n0,0,4\n1,0.5,0\n",
        "to0,to1\nMiB,MiB\n0,4\n512K,0\n",
        "Sizes above 1 MiB\nto0,to1\n0,4194304\n524288,0\n",
        "# in MiB or KiB\n0,4M\n512K,0\n",
        "0 4194304\n524288 0\n",
        "Step 7 of the job\n  0   4 MiB\n512 KiB  0\n",
        "to0 (MiB) to1 (MiB)\n0.0e+00 4.0e+00\n5.0e-01 0.0e+00\n",
    ],
)
def test_traffic_reads_the_same_in_any_stated_unit_and_with_spaces(traffic, text):
    assert traffic(text).ids == traffic("0,4194304\n524288,0\n").ids != []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("to0 (MB),to1 (MB)\n0,4\n4,0\n", "'to0 (MB)' could be decimal or binary"),
        ("to0 (GiB/s),to1 (GiB/s)\n0,4\n4,0\n", "is no number of bytes"),
        ("to0 (tokens),to1 (tokens)\n0,4\n4,0\n", "is no number of bytes"),
        ("to0 (floats),to1 (floats)\n0,4\n4,0\n", "'to1 (floats)' is not known"),
        ("from,to0 [x1024],to1 [x1024]\n0,0,4\n1,4,0\n", "'to1 [x1024]' is not known"),
        ("to0 (1e6 bytes),to1 (1e6 bytes)\n0,4\n4,0\n", "'to1 (1e6 bytes)' is not known"),
        ("to0 (MiB),to1\n0,4\n4,0\n", "only some of the headings"),
        ("to0,to1 (MiB)\n0,4\n4,0\n", "only some of the headings"),
        ("Traffic in MiB\n0,4\n4,0\n", "line 1, 'Traffic in MiB', names a unit"),
        ("0 4\r\n4 0\r\n# unit: MB", "line 3, '# unit: MB', names a unit"),
        ("to1,to0\n4,0\n0,4\n", "the column 'to0' is out of order"),
        ("sender,receiver\n0,4\n4,0\n", "a list of transfers"),
        ("0 1 024\n4 0\n", "thousands separator"),
    ],
)
def test_unclear_traffic_is_refused_by_name(traffic, text, message):
    done = traffic(text)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize(
    ("sweep", "reason"),
    [
        ({"op": "expert_parallel", "experts": 12}, "12 experts do not divide among 5 ranks"),
        ({"op": "reduce", "root": 5, "size": 8}, "root 5 is not among 5 ranks"),
        (
            {"op": "reduce", "root": 2, "size": 8, "group": "block:3"},
            "root 2 is not among 2 ranks in a group",
        ),
        (
            {"op": "expert_parallel", "group": "stride:2"},
            "256 experts do not divide among 3 ranks in a group",
        ),
        (
            {"op": "reduce", "root": 1, "size": 8, "group": "stride:2:4"},
            "root 1 is not among 1 ranks in a group",
        ),
    ],
)
def test_a_case_that_does_not_suit_the_rank_count_is_listed_with_its_reason(plan, sweep, reason):
    done = plan({"sweeps": [sweep, {"op": "barrier"}]}, *ON_HOST, ranks=5)
    assert (done.returncode, len(done.ids)) == (0, 2)
    assert done.stderr == f"ringside: {done.ids[0]} will be skipped: {reason}\n"


@pytest.mark.parametrize(
    ("ranks", "experts"),
    [(1, 48), (6, 48), (5, 80), (32, 64), (64, 64), (128, 128), (129, 129), (1024, 1024)],
)
def test_smoke_has_experts_that_divide_among_the_ranks(plan, ranks, experts):
    done = plan("smoke", *ON_HOST, ranks=ranks)
    assert done.stderr == "" and done.ids[-1].endswith(f"/experts={experts}/top_k=4")


@pytest.mark.parametrize(
    ("flags", "experts"),
    [
        ("", 264),
        ("--group host", 256),
        ("--group block:8", 256),
        ("--model qwen3-235b --experts 128+", 144),
        ("--model qwen3-235b --group host", 128),
    ],
)
def test_bundled_experts_are_rounded_only_over_all_ranks_and_where_asked(plan, flags, experts):
    done = plan("expert-prefill", *ON_HOST, *flags.split(), ranks=24)
    assert done.stderr == "" and all(f"/experts={experts}/" in each for each in done.ids) and done.ids


def test_a_named_model_keeps_its_experts_and_the_refusal_says_how_to_round(plan):
    done = plan("expert-decode", "--model", "qwen3-235b", ranks=24)
    assert (
        done.returncode == 2
        and "128 experts do not divide" in done.stderr
        and "--experts 128+" in done.stderr
    )


def test_routing_by_groups_that_the_rank_count_rules_out_is_skipped(plan):
    done = plan("expert-skew", *ON_HOST, ranks=540)
    (skip,) = done.stderr.splitlines()
    assert (done.returncode, len(done.ids)) == (0, 8)
    assert "group_limited:8:4 will be skipped: no number of experts up to 1024 divides" in skip


def test_a_filter_knows_the_groups_that_a_model_supplies(plan):
    flags = ["--op", "expert_parallel", "--backend", "peer", "--routing", "uniform,group_limited", "--only"]
    for wanted in ("group_limited", "group_limited:8:4"):
        assert shape_of(plan(*flags, f"routing={wanted}")).endswith("routing=group_limited:8:4")


def test_a_flag_that_changes_nothing_else_hides_no_mistake(plan):
    unused = {"sweeps": [{"op": "barrier", "tokens": 4}]}
    assert "applies to no case" in plan(unused, "--iterations", 1).stderr
    unmatched = {"sweeps": [{"op": "barrier"}], "expect": [{"where": {"op": "reduce"}, "max_time_us": 1}]}
    assert "selects no case" in plan(unmatched, "--iterations", 1).stderr


def test_the_stored_schema_is_current():
    assert (SOURCE / "configs" / "schema" / "config.schema.json").read_text() == ringside("schema").stdout


@pytest.mark.parametrize("path", sorted((SOURCE / "configs").glob("*.json")), ids=lambda path: path.stem)
def test_every_bundled_config_plans_and_fits_the_schema(plan, path):
    schema = json.loads(ringside("schema").stdout)
    config = json.loads(path.read_text())
    jsonschema.validate(config, schema)
    for ranks in (5, 8, 24, 72):
        assert plan(path, ranks=ranks).ids
    config["sweeps"][0]["dtype"] = "f31"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config, schema)
