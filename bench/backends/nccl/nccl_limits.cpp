#include "bench/backends/nccl/nccl_limits.hpp"

#include <bit>
#include <cstdlib>

#include "bench/backends/nccl/nccl_version.hpp"

namespace ringside {
namespace {

// The most that a call takes of the queue. NCCL makes all_gather and reduce_scatter of sends and receives too
// at some sizes, so only the operations that never are count as one piece of work.
size_t work_bytes(Op op, size_t ranks) {
  constexpr size_t kCollectiveBytes = 128;
  constexpr size_t kPeerBytes = 48;
  if (op == Op::AllReduce || op == Op::Broadcast || op == Op::Reduce || op == Op::Barrier ||
      op == Op::SendRecv) {
    return kCollectiveBytes;
  }
  const size_t exchanges = op == Op::ExpertParallel ? 3 : 1;  // counts, tokens and answers
  return kCollectiveBytes + exchanges * ranks * kPeerBytes;
}

}  // namespace

std::vector<std::pair<const char*, const char*>> nccl_default_settings(int version, bool shared_gpu) {
  std::vector<std::pair<const char*, const char*>> settings;
  if (shared_gpu) settings = {{"NCCL_MULTI_RANK_GPU_ENABLE", "1"}, {"NCCL_NVLS_ENABLE", "0"}};
  // These versions forget a network plugin's name when they unload it with the last communicator, and the
  // next communicator then gets another network.
  if (version >= nccl_version(28) && version < nccl_version(30))
    settings.emplace_back("NCCL_NET_PLUGIN_REF_COUNT", "1");
  return settings;
}

// NCCL takes back used room only now and then, so half of the queue is counted on.
size_t nccl_calls_ahead(const Case& c, int team_size, const std::string& queue_bytes) {
  constexpr size_t kDefaultQueueBytes = 1 << 20;
  if (c.sampling.graph) return SIZE_MAX;  // a graph keeps its work elsewhere
  const size_t asked = std::strtoull(queue_bytes.c_str(), nullptr, /*base=*/0);
  const size_t bytes = std::has_single_bit(asked) ? asked : kDefaultQueueBytes;  // as NCCL reads it
  return bytes / 2 / work_bytes(c.op, static_cast<size_t>(team_size));
}

}  // namespace ringside
