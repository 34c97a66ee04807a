// A long test of the peer kernels' ordering: calls back to back with changing data, while ranks come late at
// random. Every output is checked.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/runtime/machine.hpp"

namespace ringside {

struct StressRequest {
  std::string nccl_path;
  int64_t collectives;
  int64_t exchanges;
  std::function<void()> on_progress;  // each time that some calls have ended
};

struct StressFinding {
  int64_t calls = 0;
  std::string wrong;  // what this rank found, if anything
};

struct StressPart {
  std::string name;
  Grouping group;
  std::function<StressFinding()> run;  // collective; it throws Unsupported where it cannot run here
};

// Collective, on a machine with GPUs.
std::vector<StressPart> peer_stress_parts(Machine& machine, const StressRequest& request);

}  // namespace ringside
