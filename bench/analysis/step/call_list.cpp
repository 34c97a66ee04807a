#include "bench/analysis/step/call_list.hpp"

#include <algorithm>
#include <cmath>

#include "bench/model/errors.hpp"
#include "bench/ops/collective/collective.hpp"
#include "bench/ops/expert/expert.hpp"
#include "bench/ops/gemm.hpp"

namespace ringside {
namespace {

// Cuts `size` into equal pieces of at most `most`, and multiplies `calls` by their number.
int64_t piece_of(int64_t size, int64_t most, double& calls) {
  const int64_t pieces = (size + most - 1) / most;
  calls *= static_cast<double>(pieces);
  return (size + pieces - 1) / pieces;
}

}  // namespace

void StepCalls::add(const RankGroup& group, const CollectiveCall& call) {
  if (group.ranks < 2 || call.calls <= 0) return;
  // Frameworks pad a buffer that is shared out, and the axis `size` would round it down.
  const auto element_bytes = static_cast<double>(size_of(call.dtype));
  const double grain = counts_per_rank(call.op) ? 16 * static_cast<double>(group.ranks) : element_bytes;
  const double bytes = std::ceil(call.elements * element_bytes / grain) * grain;
  if (bytes > kLargestBufferBytes) {
    throw InputError("the plan needs {} of {:.3g} bytes, which is more than the limit of {}",
                     name_of(call.op), bytes, format_size(kLargestBufferBytes));
  }
  StepCall listed{.axes = {{"op", std::string(name_of(call.op))},
                           {"size", static_cast<int64_t>(bytes)},
                           {"dtype", std::string(name_of(call.dtype))}},
                  .calls = call.calls,
                  .bytes = bytes};
  if (plan_.overlaps && call.beside_flop > 0)
    listed.axes.emplace_back("beside", show_beside(gemms_of(call.beside_flop)));
  add_among(group, std::move(listed));
}

void StepCalls::add_exchange(const RankGroup& group, const ModelShape& shape, int64_t tokens, double calls) {
  if (group.ranks < 2) return;
  tokens = piece_of(tokens, kMostTokens, calls);
  const ExpertLayout layout =
      plan_.phase == StepPhase::Decode ? ExpertLayout::ExpertMajor : ExpertLayout::Flat;
  StepCall listed{
      .axes = {{"op", std::string(name_of(Op::ExpertParallel))},
               {"tokens", tokens},
               {"hidden", int64_t{shape.hidden}},
               {"experts", int64_t{shape.experts}},
               {"top_k", int64_t{shape.top_k}},
               {"layout", std::string(name_of(layout))}},
      .calls = calls,
      // A row for each choice of an expert, there and back.
      .bytes = 2.0 * static_cast<double>(tokens * size_of(DataType::Bf16)) * shape.hidden * shape.top_k};
  if (shape.top_groups > 0 && shape.top_groups < shape.groups) {
    listed.axes.emplace_back("routing", show_routing({.kind = Routing::Kind::GroupLimited,
                                                      .groups = shape.groups,
                                                      .top_groups = shape.top_groups}));
  }
  add_among(group, std::move(listed));
}

void StepCalls::add_gemm(int64_t m, int64_t n, int64_t k, double calls) {
  const auto side = [&](int64_t size) {
    return static_cast<size_t>(piece_of(size, kLargestGemmSide, calls));
  };
  const GemmShape shape{side(m), side(n), side(k)};
  add_weight(
      {.axes = {{"op", std::string(name_of(Op::Gemm))}, {"shape", show_gemm_shape(shape)}}, .calls = calls});
}

void StepCalls::add_among(const RankGroup& group, StepCall call) {
  const Grouping grouping = Grouping::of(static_cast<int>(group.ranks), static_cast<int>(group.stride),
                                         static_cast<int>(plan_.ranks()));
  if (grouping != Grouping()) call.axes.emplace_back("group", show_grouping(grouping));
  call.axes.emplace_back("parallelism", std::string(name_of(group.parallelism)));
  call.parallelism = group.parallelism;
  call.ranks = group.ranks;
  add_weight(std::move(call));
}

void StepCalls::add_weight(StepCall call) {
  const auto known = std::ranges::find(calls_, call.axes, &StepCall::axes);
  if (known == calls_.end()) {
    calls_.push_back(std::move(call));
  } else {
    known->calls += call.calls;
  }
}

// Products of a micro-batch's hidden states, as a layer's are, that add up to about so much arithmetic.
Gemms StepCalls::gemms_of(double flop) const {
  constexpr double kMostColumns = 16384;
  constexpr double kColumnGrain = 16;
  const int64_t rows = std::min<int64_t>(plan_.tokens(), 32768);
  const int64_t depth = std::min(hidden_, kLargestGemmSide);
  const double columns = flop / 2 / static_cast<double>(rows * depth);
  const double repeats = std::clamp<double>(std::ceil(columns / kMostColumns), 1, kMostGemmRepeats);
  const double each = std::clamp<double>(std::round(columns / repeats / kColumnGrain) * kColumnGrain,
                                         kColumnGrain, kLargestGemmSide);
  return {{static_cast<size_t>(rows), static_cast<size_t>(each), static_cast<size_t>(depth)},
          static_cast<int>(repeats)};
}

}  // namespace ringside
