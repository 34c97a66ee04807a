// The workload of every collective: its shape says what differs.
#pragma once

#include "bench/workloads/workload.hpp"

namespace ringside {

std::unique_ptr<Workload> make_collective_workload(const Case& c, const Team& team, Device& device);

}  // namespace ringside
