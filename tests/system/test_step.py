"""`ringside step`: the calls that it lists, and the plans and files that it refuses."""

import json
import math
from collections import Counter

import jsonschema
import pytest
from conftest import SAMPLES, SOURCE, ringside

MIB = 1 << 20
TINY = {
    "hidden_size": 64,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "intermediate_size": 128,
    "vocab_size": 256,
    "hidden_act": "silu",
}
LLAMA = ["--model", "llama-3-70b", "--sequence", 8192]
LLAMA_LAYER = 8192 * (8192 + 2 * 1024) + 8192 * 8192 + 3 * 8192 * 28672 + 2 * 8192  # parameters


@pytest.fixture
def step(tmp_path):
    def write(*flags):
        done = ringside("step", *flags, "--out", tmp_path / "step.json", "--overwrite")
        assert done.returncode == 0, done.stderr
        return json.loads((tmp_path / "step.json").read_text())

    return write


def model_file(folder, **changes):
    (folder / "model.json").write_text(json.dumps(TINY | changes))
    return folder / "model.json"


def calls_of(config, parallelism):
    calls = Counter()
    for sweep in config["sweeps"]:
        if sweep.get("parallelism") == parallelism:
            calls[sweep["op"], sweep.get("size"), sweep.get("group", "all")] += sweep["calls"]
    return calls


def bytes_of(config, parallelism):
    total = Counter()
    for (op, size, _), calls in calls_of(config, parallelism).items():
        total[op] += size * calls
    return total


def flop_of(shape):
    return 2 * math.prod(map(int, shape.split("x")))


def all_flop(config):
    return sum(flop_of(sweep["shape"]) * sweep["calls"] for sweep in config["sweeps"] if "shape" in sweep)


def hidden_flop(config, parallelism):
    total = 0
    for sweep in config["sweeps"]:
        if sweep.get("parallelism") == parallelism and "beside" in sweep:
            _, shape, *repeats = sweep["beside"].split(":")
            total += flop_of(shape) * int(*repeats or [1]) * sweep["calls"]
    return total


def test_llama_on_128_ranks(step, tmp_path):
    config = step(*LLAMA, "--tp", 8, "--pp", 4, "--dp", 4, "--micro-batches", 32)
    jsonschema.validate(config, json.loads((SOURCE / "configs/schema/config.schema.json").read_text()))
    assert ringside("plan", tmp_path / "step.json", "--ranks", 128).returncode == 0
    facts = config["step"]
    assert (facts["ranks"], facts["tokens"], facts["bubble"]) == (128, 4 * 32 * 8192, 3 / 32)

    # A stage has 20 layers, and a quarter of the embedding's and the output layer's call.
    assert calls_of(config, "tensor")["all_reduce", 128 * MIB, "block:8"] == 32 * (20 * 4 + 2 / 4)
    assert calls_of(config, "pipeline") == {("send_recv", 128 * MIB, "stride:32"): 32 * 2 * 3 / 4}
    [(op, size, group)] = calls_of(config, "data")
    assert (op, group) == ("all_reduce", "block:4:8") and 150e6 < size <= 160e6
    assert bytes_of(config, "data")[op] == pytest.approx(4 * facts["parameters"] / 32, rel=1e-3)

    multiplied = facts["parameters"] - 128256 * 8192
    assert all_flop(config) * 128 == pytest.approx(6 * multiplied * facts["tokens"], rel=1e-3)
    assert hidden_flop(config, "data") == pytest.approx(all_flop(config) / 32 * 2 / 3, rel=0.03)
    assert hidden_flop(config, "tensor") == 0


@pytest.mark.parametrize(("flags", "gathers"), [([], 6), (["--keep-gathered"], 4)])
def test_sequence_parallelism(step, flags, gathers):
    config = step(*LLAMA, "--tp", 8, "--pp", 2, "--sequence-parallel", *flags)
    tensor = calls_of(config, "tensor")
    assert tensor["all_gather", 128 * MIB, "block:8"] == 40.25 * gathers
    assert tensor["reduce_scatter", 128 * MIB, "block:8"] == 40.25 * 4
    assert list(calls_of(config, "pipeline")) == [("send_recv", 16 * MIB, "stride:8")]


def test_the_styles_of_data_parallelism(step):
    sharded = step(*LLAMA, "--dp", 8, "--fsdp", "--micro-batches", 2)
    calls = calls_of(sharded, "data")
    assert calls["all_gather", 2 * LLAMA_LAYER, "all"] == 2 * 80 * 2
    assert calls["reduce_scatter", 2 * LLAMA_LAYER, "all"] == 80 * 2
    assert hidden_flop(sharded, "data") == pytest.approx(all_flop(sharded), rel=0.02)

    divided = step(*LLAMA, "--dp", 64, "--distributed-optimizer", "--no-overlap")
    parameters = divided["step"]["parameters"]
    wanted = {"reduce_scatter": 4 * parameters, "all_gather": 2 * parameters}
    assert dict(bytes_of(divided, "data")) == pytest.approx(wanted, rel=1e-4)
    assert max(size for _, size, _ in calls_of(divided, "data")) == pytest.approx(4 * 64e6, rel=1e-2)
    assert hidden_flop(divided, "data") == 0


def test_context_parallelism_shares_the_gradients_too(step):
    config = step(*LLAMA, "--tp", 2, "--cp", 4, "--dp", 2, "--pp", 2)
    keys_and_values = 2048 * 2 * 4 * 128 * 2
    assert calls_of(config, "context") == {
        ("send_recv", keys_and_values, "block:4:2"): 3 * 40,
        ("send_recv", 2 * keys_and_values, "block:4:2"): 3 * 40,
    }
    assert {group for _, _, group in calls_of(config, "data")} == {"block:8:2"}


def test_experts(step):
    config = step(
        "--model", "deepseek-v3", "--sequence", 4096, "--tp", 2, "--sequence-parallel", "--ep", 8, "--dp", 16
    )
    [exchange] = [sweep for sweep in config["sweeps"] if sweep["op"] == "expert_parallel"]
    wanted = {"tokens": 2048, "hidden": 7168, "experts": 256, "top_k": 8, "routing": "group_limited:8:4"}
    assert exchange.items() >= (wanted | {"group": "block:8:2", "calls": 2 * 58}).items()
    copies = Counter()
    for (_, size, group), calls in calls_of(config, "data").items():
        copies[group] += size * calls / 4
    assert set(copies) == {"stride:2", "stride:16"}
    assert copies["stride:16"] == pytest.approx(58 * 32 * 3 * 7168 * 1024, rel=1e-4)
    # Its makers count 37 billion parameters for each token.
    assert all_flop(config) * 32 / config["step"]["tokens"] / 6 == pytest.approx(37e9, rel=0.02)


def test_serving_goes_forward_only(step):
    prefill = step(*LLAMA, "--tp", 16, "--dp", 2, "--phase", "prefill")
    assert calls_of(prefill, "tensor")["all_reduce", 128 * MIB, "block:16"] == 2 * 80 + 1
    decode = step(*LLAMA, "--tp", 8, "--phase", "decode", "--micro-batch", 32)
    assert calls_of(decode, "tensor")["all_reduce", 32 * 8192 * 2, "all"] == 2 * 80 + 1
    assert not calls_of(prefill, "data") and decode["step"]["tokens"] == 32
    assert {sweep["shape"].split("x")[0] for sweep in decode["sweeps"] if "shape" in sweep} == {"32"}


def test_sizes_past_an_axis_limit_come_in_pieces(step):
    whole = step("--model", "mixtral", "--ep", 2, "--sequence", 1 << 19)
    [exchange] = [sweep for sweep in whole["sweeps"] if sweep["op"] == "expert_parallel"]
    assert (exchange["tokens"], exchange["calls"]) == (8192, 2 * 32 * 64)
    assert all_flop(whole) == pytest.approx(
        128 * all_flop(step("--model", "mixtral", "--ep", 2, "--sequence", 4096))
    )


BILLIONS = {
    "llama-3.1-8b": 8.03,
    "llama-3-405b": 405,
    "qwen3-32b": 32.8,
    "gpt-3-175b": 175,
    "kimi-k2": 1026,
    "qwen3-30b": 30.5,
    "gpt-oss-20b": 20.9,
    "mixtral-8x7b": 46.7,
    "llama-4-scout": 108,
    "glm-4.5": 355,
    "glm-4.5-air": 106,
    "glm-5": 744,
}


@pytest.mark.parametrize("name", BILLIONS)
def test_a_built_in_model_has_its_published_size(step, name):
    parameters = step("--model", name, "--sequence", 8)["step"]["parameters"]
    assert parameters / 1e9 == pytest.approx(BILLIONS[name], rel=0.01)


PUBLISHED = {
    "deepseek-v3": "DeepSeek-V3",
    "llama-3-70b": "Llama-3.1-70B",
    "llama-4-maverick": "Llama-4-Maverick",
    "mixtral-8x22b": "Mixtral-8x22B",
    "qwen3-235b": "Qwen3-235B-A22B",
    "qwen3-8b": "Qwen3-8B-dense",
    "gpt-oss-120b": "gpt-oss-120b",
}


@pytest.mark.skipif(not SAMPLES.exists(), reason="no samples")
@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_file_gives_the_built_in_models_calls(step, name):
    plan = ["--sequence", 1024, "--tp", 2, "--dp", 2, "--cp", 2]
    from_file = step("--model", SAMPLES / f"hf_config_{PUBLISHED[name]}.json", *plan)
    assert from_file["sweeps"] == step("--model", name, *plan)["sweeps"]


def test_a_gpt2_file_has_tied_weights_and_no_gate(step, tmp_path):
    older = {"n_embd": 768, "n_layer": 12, "n_head": 12, "n_inner": None, "vocab_size": 50257}
    (tmp_path / "gpt2").mkdir()
    (tmp_path / "gpt2" / "config.json").write_text(json.dumps(older | {"activation_function": "gelu_new"}))
    facts = step("--model", tmp_path / "gpt2", "--sequence", 8)["step"]
    assert facts["model"] == "gpt2" and facts["parameters"] == pytest.approx(124e6, rel=0.01)


@pytest.mark.parametrize(
    ("changes", "matrices", "width"),
    [
        ({"hidden_act": None, "activation": "gelu"}, 2, 128),
        ({"hidden_act": None, "model_type": "falcon"}, 2, 128),
        ({"hidden_act": "gelu", "model_type": "gemma"}, 3, 128),
        ({"model_type": "qwen"}, 3, 64),
    ],
)
def test_the_forms_of_an_mlp(step, tmp_path, changes, matrices, width):
    config = step("--model", model_file(tmp_path, tie_word_embeddings=False, **changes), "--sequence", 8)
    assert config["step"]["parameters"] == 4 * 64 * (4 * 64 + matrices * width + 2) + 64 * (2 * 256 + 1)


def test_a_guess_is_stated_and_an_odd_vocabulary_padded(step, tmp_path):
    model = model_file(tmp_path, hidden_act=None, layer_types=["conv"] * 4, vocab_size=1001)
    config = step("--model", model, "--sequence", 8, "--tp", 2)
    left_out = " ".join(config["step"]["left_out"])
    assert "taken to have a gate" in left_out and "other kinds of layer" in left_out
    assert "8x504x64" in [sweep.get("shape") for sweep in config["sweeps"]]


def test_the_groups_that_run_are_megatrons(step, run, tmp_path):
    step("--model", model_file(tmp_path), "--sequence", 16, "--tp", 2, "--pp", 2, "--ranks", 8)
    done = run(tmp_path / "step.json", "--memory", "host", "--warmup", 0, "--iterations", 1, ranks=8)
    groups = {
        case["params"]["parallelism"]: [group["ranks"] for group in case["groups"]]
        for case in done.report["cases"]
        if case["status"] == "ok"
    }
    assert groups == {
        "tensor": [[0, 1], [2, 3], [4, 5], [6, 7]],
        "data": [[0, 2], [1, 3], [4, 6], [5, 7]],
        "pipeline": [[0, 4], [1, 5], [2, 6], [3, 7]],
    }
    jsonschema.validate(done.report, json.loads((SOURCE / "configs/schema/report.schema.json").read_text()))
    [cost] = done.report["step_costs"]
    assert cost["time_us"] is None and cost["by_parallelism"]["data"]["alone_us"] > 0
    assert "there is no time for the step" in done.stdout and "left out: attention" in done.stdout


def test_a_run_that_is_not_the_plan_says_so(step, run, tmp_path):
    step("--model", model_file(tmp_path), "--sequence", 16, "--dp", 4)
    config = [tmp_path / "step.json", "--memory", "host", "--iterations", 1]
    refused = run(*config)
    assert refused.returncode == 2 and "its plan is for 4 ranks, not 2" in refused.stderr
    assert "since its plan is for 4 ranks, not 2" in run(*config, "--only", "parallelism=data").stdout
    for flag, value in (("--size", 64), ("--beside", "gemm:8x8x8"), ("--dtype", "f16")):
        assert f"since {flag} changed its calls" in run(*config, flag, value, ranks=4).stdout
    assert "altered" not in run(*config, "--beside", "none", ranks=4).report["run"]["step"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--tp", 3], "--tp 3 does not divide the model's 64 attention heads"),
        (["--tp", 16], "--tp 16 does not divide the model's 8 key-value heads"),
        (["--pp", 3], "--pp 3 does not divide the model's 80 layers"),
        (["--cp", 3], "--cp 3 does not divide a sequence of 8192"),
        (["--cp", 2048, "--tp", 8, "--sequence-parallel"], "does not divide a rank's 4 tokens"),
        (["--ep", 2], "the model has no experts"),
        (["--ep", 4, "--dp", 2], "--ep 4 does not divide the 2 ranks"),
        (["--tp", 8, "--ranks", 12], "do not divide --ranks 12"),
        (["--tp", 8, "--dp", 4, "--ranks", 16], "leaves room for --dp 2, not 4"),
        (["--fsdp", "--phase", "decode"], "for training"),
        (["--cp", 2, "--phase", "decode"], "one token of each sequence"),
        (["--fsdp", "--distributed-optimizer"], "already divides"),
        (["--keep-gathered"], "needs --sequence-parallel"),
        (["--dp", "16M", "--tp", 8], "over 16777216 ranks"),
        (["--tp", 8, "--micro-batch", 65536], "more than the limit of 1 TiB"),
        (["--tp", 0], "--tp: not from 1"),
    ],
)
def test_a_plan_that_does_not_fit_is_refused(tmp_path, flags, words):
    done = ringside("step", *LLAMA, *flags, "--out", tmp_path / "step.json")
    assert done.returncode == 2 and words in done.stderr
    assert not (tmp_path / "step.json").exists()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"num_hidden_layers": None}, "there is no num_hidden_layers"),
        ({"intermediate_size": None}, "there is no intermediate_size"),
        ({"num_attention_heads": 5}, "5 heads do not divide"),
        ({"vocab_size": 1 << 40}, "vocab_size is more than the limit"),
        ({"hybrid_override_pattern": "M*M*"}, "Mamba layers"),
        ({"type_vocab_size": 2}, "an encoder"),
        ({"moe_count": 8}, "suggests experts"),
        ({"num_experts": 8, "num_experts_per_tok": 2, "first_k_dense_replace": 4}, "none of its layers"),
        ({"num_experts": 2, "num_experts_per_tok": 4}, "more than"),
    ],
)
def test_a_model_that_cannot_be_sized_is_refused(tmp_path, changes, words):
    done = ringside("step", "--model", model_file(tmp_path, **changes), "--sequence", 8)
    assert done.returncode == 2 and words in done.stderr


def test_no_file_is_lost(tmp_path):
    model = model_file(tmp_path)
    (tmp_path / "mine.json").write_text("{}")
    for out in ([model, "--overwrite"], [tmp_path / "mine.json"]):
        assert ringside("step", "--model", model, "--sequence", 8, "--out", *out).returncode == 2
    assert json.loads(model.read_text()) == TINY and (tmp_path / "mine.json").read_text() == "{}"
