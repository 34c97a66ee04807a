// Which GPU each rank takes, and whether the ranks can be measured as they are placed.
#pragma once

#include <span>

#include "bench/model/result.hpp"

namespace ringside {

// The GPUs that a rank can see. Plain bytes, so that ranks can exchange it.
struct GpuView {
  int host = 0;
  int count = 0;
  size_t digest = 0;  // of their UUIDs, in the rank's own order
};

// The ranks of a host that see the same GPUs take them in turn. `views` is by rank, and this rank sees at
// least one GPU.
int choose_gpu(std::span<const GpuView> views, int rank);

// Why the times on these GPUs would be wrong, or an empty string.
std::string sharing_problem(std::span<const GpuInfo> gpus);

// Whether this host has an NVIDIA GPU or its driver, in working order or not. `root` holds /proc and /sys.
bool has_nvidia_hardware(const std::string& root = "");

}  // namespace ringside
