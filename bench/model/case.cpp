#include "bench/model/case.hpp"

#include <algorithm>

namespace ringside {
namespace {

// Whether the call's count is that of one rank's part rather than of the whole buffer.
bool counts_per_rank(Op op) {
  return op == Op::AllGather || op == Op::ReduceScatter || op == Op::AllToAll || op == Op::AllToAllV ||
         op == Op::Gather || op == Op::Scatter;
}

// The most that any rank sends or receives.
int64_t busiest_rank_bytes(const NumberTable& matrix) {
  int64_t most = 0;
  for (size_t rank = 0; rank < matrix.columns; ++rank) {
    int64_t sent = 0;
    int64_t received = 0;
    for (size_t other = 0; other < matrix.columns; ++other) {
      sent += matrix.at(rank, other);
      received += matrix.at(other, rank);
    }
    most = std::max({most, sent, received});
  }
  return most;
}

}  // namespace

bool reduces(Op op) { return op == Op::AllReduce || op == Op::ReduceScatter || op == Op::Reduce; }

bool has_root(Op op) {
  return op == Op::Broadcast || op == Op::Reduce || op == Op::Gather || op == Op::Scatter;
}

bool takes_host_memory(BackendKind backend) {
  return backend == BackendKind::Mpi || backend == BackendKind::Plugin;
}

bool can_be_aliased(const Case& c) {
  return (c.op == Op::AllToAll || c.op == Op::SendRecv) &&
         (c.backend == BackendKind::Nccl || c.backend == BackendKind::Peer);
}

bool runs_on_gpu(const Case& c) {
  return c.backend == BackendKind::Plugin ? c.memory == Memory::Device : c.backend != BackendKind::Mpi;
}

std::string plugin_name(const std::string& path) {
  std::string name = path.substr(path.rfind('/') + 1);
  name = name.substr(0, std::min(name.find(".so."), name.ends_with(".so") ? name.size() - 3 : name.size()));
  return name.starts_with("lib") && name.size() > 3 ? name.substr(3) : name;
}

Extent extent_of(const Case& c, int ranks) {
  if (c.op == Op::Barrier || c.op == Op::ExpertParallel || c.op == Op::Replay) return {};
  if (c.traffic.matrix) return {0, busiest_rank_bytes(*c.traffic.matrix)};
  const auto element_bytes = static_cast<int64_t>(size_of(c.dtype));
  const int64_t parts = counts_per_rank(c.op) ? ranks : 1;
  int64_t count = c.size_bytes / element_bytes / parts;
  if (counts_per_rank(c.op)) count -= count % (16 / element_bytes);
  count = c.count.value_or(count);
  return {count, count * parts * element_bytes};
}

double bus_factor(Op op, int ranks) {
  const double others = static_cast<double>(ranks - 1) / ranks;
  if (op == Op::AllReduce) return 2 * others;
  return counts_per_rank(op) ? others : 1;
}

}  // namespace ringside
