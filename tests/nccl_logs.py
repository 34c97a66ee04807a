"""Lines as NCCL logs them, for the tests of `replay`."""

TYPES = {"u8": 1, "i64": 4, "f32": 7, "bf16": 9}


def say(rank, message):
    return f"node{rank // 2}:{100 + rank % 2}:{200 + rank} [{rank % 2}] NCCL INFO {message}\n"


def init(rank, comm, place, size, origin="commId 0xa1"):
    facts = f"rank {place} nranks {size} cudaDev {rank % 2} nvmlDev {rank % 2} busId 1b000"
    return say(rank, f"ncclCommInitRank comm {comm:#x} {facts} {origin} - Init COMPLETE")


def call(rank, name, count, size, comm=0x10, dtype="f32", op=0, root=0, send=0x1000, receive=0x90000000):
    buffers = f"sendbuff {send:#x} recvbuff {receive:#x}"
    what = f"count {count} datatype {TYPES.get(dtype, dtype)} op {op} root {root}"
    return say(rank, f"{name}: opCount 1f {buffers} {what} comm {comm:#x} [nranks={size}] stream 0x77")


def training_job(rank, steps=3):
    """One rank of four: pairs (0 1) and (2 3) hold a layer, and pairs (0 2) and (1 3) are a pipeline."""
    world, layer, pipe = 0x10, 0x20, 0x30
    lines = [
        init(rank, world, rank, 4),
        init(rank, layer, rank % 2, 2, f"parent 0x10 splitCount 1 color {rank // 2} key {rank}"),
        init(rank, pipe, rank // 2, 2, f"parent 0x10 splitCount 2 color {rank % 2} key {rank}"),
        call(rank, "Broadcast", 100, 4, world, "u8", root=3, receive=0x1000),
    ]
    for _ in range(steps):
        passing = call(rank, "Recv" if rank // 2 else "Send", 3000, 2, pipe, root=1 - rank // 2)
        own_part = 0x90000000 + rank % 2 * 2048
        in_layer = [call(rank, "AllGather", 512, 2, layer, send=own_part)] * 2
        lines += [passing, *in_layer] if rank // 2 else [*in_layer, passing]
        lines += [call(rank, name, 64, 4, world, root=peer) for peer in range(4) for name in ("Send", "Recv")]
        lines += [call(rank, "AllReduce", 250, 2, pipe, op=2), call(rank, "AllReduce", 70001, 4, world)]
    return lines
