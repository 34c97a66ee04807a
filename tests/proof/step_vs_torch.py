"""Sets the bytes that `ringside step` lists beside those that PyTorch's own parallel styles send.

usage: step_vs_torch.py RINGSIDE

It trains a small transformer on one GPU, and reads the calls of the last step from NCCL's log. It fails
where an operation's bytes differ by more than 5%. The ranks share the GPU, so preload NCCL 2.30 or later and
run it under MPS.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor, Replicate, Shard
from torch.distributed.tensor import parallel as tp
from torch.nn import functional

HIDDEN, HEAD, HEADS, KV_HEADS, MLP, VOCABULARY, LAYERS = 256, 32, 8, 4, 704, 1024, 4
BATCH, SEQUENCE = 2, 128
MODEL = {
    "hidden_size": HIDDEN,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KV_HEADS,
    "intermediate_size": MLP,
    "vocab_size": VOCABULARY,
    "num_hidden_layers": LAYERS,
    "hidden_act": "silu",
}
STYLES = {
    "ddp": ["--dp", "{ranks}"],
    "fsdp": ["--dp", "{ranks}", "--fsdp"],
    "tensor": ["--tp", "{ranks}"],
    "sequence": ["--tp", "{ranks}", "--sequence-parallel", "--keep-gathered", "--gradient-dtype", "bf16"],
}
CALL = re.compile(r"NCCL INFO (\w+): opCount .* count (\d+) datatype (\d+) .*nranks=(\d+)")
ELEMENT_BYTES = [1, 1, 4, 4, 8, 8, 2, 4, 8, 2]  # by NCCL's number for the type


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.RMSNorm(HIDDEN), nn.RMSNorm(HIDDEN)
        self.qkv = nn.Linear(HIDDEN, (HEADS + 2 * KV_HEADS) * HEAD, bias=False)
        self.out = nn.Linear(HEADS * HEAD, HIDDEN, bias=False)
        self.up = nn.Linear(HIDDEN, 2 * MLP, bias=False)
        self.down = nn.Linear(MLP, HIDDEN, bias=False)

    def forward(self, x):
        heads = self.qkv(self.attention_norm(x)).view(BATCH, SEQUENCE, -1, HEAD).transpose(1, 2)
        own = heads.shape[1] * KV_HEADS // (HEADS + 2 * KV_HEADS)
        q, k, v = heads.split([heads.shape[1] - 2 * own, own, own], dim=1)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        gate, value = self.up(self.mlp_norm(x)).chunk(2, dim=-1)
        return x + self.down(functional.silu(gate) * value)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, HIDDEN)
        self.layers = nn.Sequential(*(Layer() for _ in range(LAYERS)))
        self.norm = nn.RMSNorm(HIDDEN)
        self.output = nn.Linear(HIDDEN, VOCABULARY, bias=False)

    def forward(self, tokens):
        return self.output(self.norm(self.layers(self.embedding(tokens))))


def split_tensors(model, mesh, by_sequence):
    between = Shard(1) if by_sequence else Replicate()
    plan = {
        "embedding": tp.RowwiseParallel(input_layouts=Replicate(), output_layouts=between),
        "output": tp.ColwiseParallel(input_layouts=between, use_local_output=False),
    }
    plan |= {f"layers.*.{name}": tp.ColwiseParallel(input_layouts=between) for name in ("qkv", "up")}
    plan |= {f"layers.*.{name}": tp.RowwiseParallel(output_layouts=between) for name in ("out", "down")}
    if by_sequence:
        plan |= {
            name: tp.SequenceParallel() for name in ("norm", "layers.*.attention_norm", "layers.*.mlp_norm")
        }
    return tp.parallelize_module(model.bfloat16(), mesh, plan)


def parallel_model(style, ranks):
    model, mesh = Model().cuda(), init_device_mesh("cuda", (ranks,))
    if style == "ddp":
        return nn.parallel.DistributedDataParallel(model)
    if style != "fsdp":
        return split_tensors(model, mesh, by_sequence=style == "sequence")
    for module in (*model.layers, model):
        fully_shard(module, mesh=mesh, mp_policy=MixedPrecisionPolicy(torch.bfloat16))
    return model


def logged_bytes(log):
    """Of each collective's whole buffer."""
    sent = Counter()
    for call, count, type_code, ranks in CALL.findall(log):
        parts = int(ranks) if call in ("AllGather", "ReduceScatter", "AlltoAll") else 1
        op = re.sub(r"(?<=.)([A-Z])", r"_\1", call).lower()
        sent[op] += int(count) * ELEMENT_BYTES[int(type_code)] * parts
    return sent


def sum_partial_gradients(model):
    """As clipping or an optimizer would. They are those of the norms, under sequence parallelism."""
    for weight in model.parameters():
        if isinstance(weight.grad, DTensor) and weight.grad.placements[0].is_partial():
            weight.grad.full_tensor()
        weight.grad = None


def train(rank, ranks, folder):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    log = Path(folder) / f"nccl{rank}.log"
    os.environ.update(
        NCCL_DEBUG="INFO",
        NCCL_DEBUG_SUBSYS="COLL",
        NCCL_DEBUG_FILE=str(log),
        NCCL_MULTI_RANK_GPU_ENABLE="1",
        NCCL_NVLS_ENABLE="0",
        NCCL_MAX_CTAS="8",
    )
    torch.cuda.set_device(0)
    dist.init_process_group("nccl", init_method=f"file://{folder}/store", rank=rank, world_size=ranks)
    dist.all_reduce(torch.zeros(1, device="cuda"))  # which starts NCCL, and so its log
    tokens = torch.randint(VOCABULARY, (BATCH, SEQUENCE)).cuda()
    for style in STYLES:
        model = parallel_model(style, ranks)
        for _ in range(3):  # DDP's first two steps also lay out its buckets
            start = log.stat().st_size
            with tp.loss_parallel() if style in ("tensor", "sequence") else nullcontext():
                functional.cross_entropy(model(tokens).float().flatten(0, 1), tokens.flatten()).backward()
                sum_partial_gradients(model)
            torch.cuda.synchronize()
        if rank == 0:
            (Path(folder) / f"{style}.sent").write_text(json.dumps(logged_bytes(log.read_text()[start:])))
    dist.destroy_process_group()


def listed_bytes(ringside, style, ranks, folder):
    (folder / "model.json").write_text(json.dumps(MODEL))
    plan = [word.format(ranks=ranks) for word in STYLES[style]]
    sizes = ["--sequence", str(SEQUENCE), "--micro-batch", str(BATCH)]
    config = folder / f"{style}.json"
    command = [ringside, "step", "--model", folder / "model.json", *plan, *sizes, "--out", config]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    listed = Counter()
    for sweep in json.loads(config.read_text())["sweeps"]:
        if sweep["op"] != "gemm":
            listed[sweep["op"]] += sweep["size"] * sweep["calls"]
    return listed


def main():
    print(f"PyTorch {torch.__version__}")
    print(f"{'style':10}{'ranks':>5}  {'op':16}{'logged':>10}{'listed':>10}  ratio")
    agrees = True
    for ranks in (2, 4):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            torch.multiprocessing.spawn(train, (ranks, folder), nprocs=ranks)
            for style in STYLES:
                sent = Counter(json.loads((folder / f"{style}.sent").read_text()))
                listed = listed_bytes(sys.argv[1], style, ranks, folder)
                for op in sorted(sent | listed):
                    ratio = listed[op] / sent[op] if sent[op] else float("inf")
                    agrees &= abs(ratio - 1) <= 0.05
                    print(f"{style:10}{ranks:5}  {op:16}{sent[op]:10}{listed[op]:10.0f}  {ratio:.3f}")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
