// expert_parallel: dispatch, stand-in experts, combine.
#pragma once

#include "bench/model/transformer.hpp"
#include "bench/ops/op.hpp"
#include "kernels/expert/shape.hpp"

namespace ringside {

inline constexpr int kMostExperts = kernels::kMaxExperts;
inline constexpr int kMostTokens = kernels::kMaxTokens;

enum ExpertPhase : size_t { kDispatch, kCombine };
enum class TokenSpread : uint8_t { Even, Ramp };

// How tokens choose their experts.
struct Routing {
  enum class Kind : uint8_t { Uniform, GroupLimited, Zipf, HotRank, Counts, Ids };
  Kind kind = Kind::Uniform;
  double strength = 0;  // Zipf: the exponent. HotRank: how much likelier each of rank 0's experts is.
  int groups = 0;       // GroupLimited; 0 until the model supplies it
  int top_groups = 0;
  bool sparse = false;                          // Counts: it may stop short of the last expert
  std::shared_ptr<const NumberTable> recorded;  // Counts: one row. Ids: a row for each token.
};

struct ExpertParams {
  ModelShape model;
  int tokens = 128;
  ExpertLayout layout = ExpertLayout::ExpertMajor;
  DispatchType dispatch_dtype = DispatchType::Bf16;
  ScaleRule scales = ScaleRule::Exact;
  CombineMode combine = CombineMode::RankLocalReduce;
  Routing routing;
  double masked = 0;
  TokenSpread token_spread = TokenSpread::Even;

  // What the sweep has named. A named model brings its own routing, unless that is named too.
  bool model_named = false;
  bool routing_named = false;
  bool combine_named = false;
  bool reshaped = false;  // `experts` or `top_k`
};

inline const ExpertParams& experts_of(const Case& c) { return c.get<ExpertParams>(); }

// The written forms of the axes `model` and `routing`, from names.cpp. The parsers throw InputError.
ModelShape parse_model(std::string_view text, AxisFiles& files);
Routing parse_routing(std::string_view text, AxisFiles& files);
std::string show_routing(const Routing& routing);

// The members of its OpType, from rules.cpp and workload.cpp.
void settle_experts(Case& c);
void check_experts(const Case& c);
Misfit experts_misfit(const Case& c, int ranks);
std::unique_ptr<Workload> make_expert_workload(const Case& c, const Team& team, Device& device);

}  // namespace ringside
