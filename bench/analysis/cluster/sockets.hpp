// NCCL falls back on TCP sockets without a warning where it cannot use the RDMA NICs.
#pragma once

#include <optional>

#include "bench/model/pairs.hpp"
#include "bench/model/result.hpp"

namespace ringside {

inline constexpr const char* kSocketNetwork = "Socket";  // NCCL's name for it
inline constexpr const char* kUnknownNicsGap = "NCCL used TCP sockets, and the hosts' NICs are not on record";

// The names of the host's NICs that can do RDMA, whether or not the job could open them.
std::vector<std::string> rdma_nics(const HostTopology& host);

// Whether the job's settings choose sockets. `environment` is a case's value of the axis `env`, if it has
// one.
bool asks_for_sockets(const RunInfo& run, const std::string& environment = "");

// The evidence against a host that was on sockets. Absent where it has no RDMA NIC.
std::optional<std::string> idle_rdma_nics(const HostTopology& host);

}  // namespace ringside
