// Several ranks for one launched process, as nccl-tests' -g and -t have. srun cannot start more processes
// from within a job, so the process forks. It stays the first of its ranks, and the only one that MPI knows.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bench/model/errors.hpp"

namespace ringside {

// Makes this process into as many ranks as $RINGSIDE_RANKS_PER_PROCESS says, and returns in each; `own_place`
// tells them apart. Nothing may have started MPI, CUDA or a thread. They end with the first one, and if
// another ends before `expect_ends`, the first names it and stops the job.
void fork_ranks();

void expect_ends();

// The first rank waits for the others. Returns `own`, or a failure where that is Ok but one of them failed.
ExitCode await_forked_ranks(ExitCode own);

// Messages between the first rank and each of the others, by their places. Where the other has gone, a
// receiver waits for the job to end.
void send_to_place(int place, std::span<const std::byte> message);
std::vector<std::byte> receive_from_place(int place);

// Whether the main thread is in one of those two. Any thread may ask.
bool waits_for_forked_rank();

}  // namespace ringside
