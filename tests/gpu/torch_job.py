"""A few PyTorch training steps under mpirun, so that NCCL logs a framework's own calls."""

import os
import sys

import torch
import torch.distributed as dist

rank, ranks = int(os.environ["OMPI_COMM_WORLD_RANK"]), int(os.environ["OMPI_COMM_WORLD_SIZE"])
torch.cuda.set_device(rank % torch.cuda.device_count())
dist.init_process_group("nccl", init_method=f"file://{sys.argv[1]}", rank=rank, world_size=ranks)
layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.TransformerEncoder(layer, 4).cuda())
tokens = torch.randn(8, 64, 512, device="cuda")
for _ in range(3):
    output = model(tokens)
    output.sum().backward()
    half = output.detach().bfloat16()
    dist.all_to_all_single(torch.empty_like(half), half)
    dist.all_gather_into_tensor(half.new_empty(ranks, *half.shape), half)
    if rank < 2:
        dist.send(half, 1) if rank == 0 else dist.recv(half, 0)
torch.cuda.synchronize()
dist.destroy_process_group()
