// What NCCL needs of its caller, by its version and settings.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "bench/model/case.hpp"

namespace ringside {

// The variables to set before NCCL starts, where the user has not.
std::vector<std::pair<const char*, const char*>> nccl_default_settings(int version, bool shared_gpu);

// How many calls surely fit in NCCL's queue of work. Once that is full the host waits for the GPU, which
// never ends while the stream is held. `queue_bytes` is the value of NCCL_WORK_FIFO_BYTES, and may be empty.
size_t nccl_calls_ahead(const Case& c, int team_size, const std::string& queue_bytes);

}  // namespace ringside
