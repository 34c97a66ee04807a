#include "bench/analysis/tuning/calls.hpp"

#include <algorithm>

#include "bench/tuner/table.hpp"

namespace ringside {
namespace {

int64_t whole_field(const Fields& fields, std::string_view name) {
  const auto* value = std::get_if<int64_t>(find_field(fields, name));
  return value == nullptr ? 0 : *value;
}

}  // namespace

std::optional<Method> method_of(const CaseResult& result) {
  Method method{field_text(result.resolved, "algorithm"), field_text(result.resolved, "protocol"),
                static_cast<int>(
                    std::clamp<int64_t>(whole_field(result.resolved, "channels"), 0, tuner::kMostChannels))};
  if (std::ranges::count(tuner::kAlgorithms, method.algorithm) == 0 ||
      std::ranges::count(tuner::kProtocols, method.protocol) == 0)
    return std::nullopt;
  return method;
}

Method method_in(const Trial& trial, const std::string& environment) {
  return method_of(*trial.timed.at(environment).timed.front()).value_or(Method{});
}

std::optional<TunerCall> call_of(const CaseResult& result) {
  constexpr std::array kTuned{Op::AllReduce, Op::AllGather, Op::ReduceScatter, Op::Broadcast, Op::Reduce};
  const std::string name = field_text(result.params, "op");
  const auto* op = std::ranges::find_if(kTuned, [&](Op each) { return name_of(each) == name; });
  if (field_text(result.params, "backend") != name_of(BackendKind::Nccl) || op == kTuned.end() ||
      whole_field(result.params, "fused") > 1)
    return std::nullopt;
  TunerCall call{*op, job_ranks(result), static_cast<int>(whole_field(result.resolved, "nodes")),
                 whole_field(result.params, "size_bytes")};
  for (const GroupResult& group : result.groups) {
    if (group.ranks.size() != result.groups.front().ranks.size()) return std::nullopt;
    call.ranks = static_cast<int>(group.ranks.size());
    call.size_bytes = group.size_bytes;
  }
  return call.ranks > 1 && call.size_bytes > 0 ? std::optional(call) : std::nullopt;
}

int job_ranks(const CaseResult& result) { return static_cast<int>(whole_field(result.params, "ranks")); }

}  // namespace ringside
