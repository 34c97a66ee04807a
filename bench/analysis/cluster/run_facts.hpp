// What a run's report says of its cluster: where the ranks were, what their hosts held, and their network.
#pragma once

#include <map>

#include "bench/model/pairs.hpp"
#include "bench/model/result.hpp"

namespace ringside {

using RankPlaces = std::map<int, Endpoint>;

// As in gemm and copy. No rank then waits for another.
bool ranks_work_alone(const CaseResult& result);

// Each rank's host, local rank and GPU.
RankPlaces places_of_ranks(const RunInfo& run);

// By a host's name, the host of its kind that the report describes. It points into `run`.
std::map<std::string, const HostTopology*> kinds_by_host(const RunInfo& run);

inline constexpr const char* kSocketNetwork = "Socket";  // NCCL's name for it
inline constexpr const char* kUnknownNicsGap = "NCCL used TCP sockets, and the hosts' NICs are not on record";

// The names of the host's NICs that can do RDMA, whether or not the job could open them.
std::vector<std::string> rdma_nics(const HostTopology& host);

// Whether the job's settings choose sockets. `environment` is a case's value of the axis `env`, if it has
// one.
bool asks_for_sockets(const RunInfo& run, const std::string& environment = "");

// Whether the job's settings keep NCCL off the NVLinks that join the hosts of a rack.
bool turns_off_rack_links(const RunInfo& run);

// The evidence against a host that was on sockets, which NCCL falls back on unasked. Absent with no RDMA NIC.
std::optional<std::string> idle_rdma_nics(const HostTopology& host);

}  // namespace ringside
