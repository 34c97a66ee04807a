#include "bench/backends/nccl_ep/nccl_ep_limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "bench/backends/nccl/nccl_version.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr int kHighThroughputBlocks = 16;  // its default, and the most that it has contexts for across hosts

template <class... Args>
void needs(bool holds, fmt::format_string<Args...> what, Args&&... args) {
  if (!holds) throw Unsupported("NCCL EP {}", fmt::format(what, std::forward<Args>(args)...));
}

void check_low_latency(const kernels::ExpertShape& shape, int blocks) {
  constexpr std::array kHiddenSizes{2048, 2560, 4096, 5120, 6144, 7168, 8192};
  constexpr int kMostTopK = 9;
  constexpr int kExpertsForABlock = 14;
  needs(!shape.by_expert() || shape.sends_every_row(),
        "returns every expert's row, so its combine is direct_send");
  needs(std::ranges::count(kHiddenSizes, shape.hidden) > 0,
        "has low-latency kernels only for a hidden size of {}", fmt::join(kHiddenSizes, ", "));
  needs(shape.top_k <= kMostTopK, "takes a top_k of at most {} in its low-latency mode", kMostTopK);
  needs(shape.capacity * shape.local_experts % 4 == 0,
        "needs a multiple of 4 for tokens times a rank's experts");
  needs(shape.experts > 1, "needs at least 2 experts");
  const int fewest = std::max(2, kernels::ceil_div(shape.experts, kExpertsForABlock));
  needs(blocks >= fewest, "needs {} blocks for {} experts, and a rank has {}", fewest, shape.experts, blocks);
}

}  // namespace

void check_nccl_ep_version(int version) {
  constexpr int kFirstUnknown = 200;
  needs(version < kFirstUnknown, "{} is newer than 0.1, whose interface Ringside knows",
        nccl_version_text(version));
}

void check_nccl_ep_shape(const kernels::ExpertShape& shape, int blocks) {
  constexpr int kLargestStagedHidden = 8192;
  needs(!shape.fp8(), "0.1 does not support FP8");
  if (!is_high_throughput(shape)) return check_low_latency(shape, blocks);
  needs(shape.hidden % 256 == 0 && shape.hidden <= kLargestStagedHidden,
        "is run in its high-throughput mode only for a hidden size in multiples of 256 up to {}",
        kLargestStagedHidden);
}

void check_nccl_ep_domains(const kernels::ExpertShape& shape, int blocks, int domain_ranks) {
  constexpr int kMostDomains = 33;
  if (!is_high_throughput(shape)) return;
  needs(shape.local_experts * domain_ranks % 4 == 0,
        "needs a multiple of 4 experts on a host in its high-throughput mode");
  needs(shape.capacity * domain_ranks % 4 == 0,
        "needs a multiple of 4 tokens on a host in its high-throughput mode");
  needs(shape.ranks / domain_ranks <= kMostDomains, "takes at most {} hosts in its high-throughput mode",
        kMostDomains);
  needs(domain_ranks == shape.ranks || blocks <= kHighThroughputBlocks,
        "takes at most {} blocks across hosts in its high-throughput mode", kHighThroughputBlocks);
}

int nccl_ep_default_blocks(const kernels::ExpertShape& shape, int sms_per_rank) {
  return is_high_throughput(shape) ? std::min(sms_per_rank, kHighThroughputBlocks) : sms_per_rank;
}

}  // namespace ringside
