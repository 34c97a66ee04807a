#include "bench/analysis/expected/expected.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/ops/op.hpp"

namespace ringside {
namespace {

Expected expect_gemm(const ClusterFacts& facts, const Fields& params) {
  constexpr int64_t kLeastSide = 4096;
  if (facts.gpu == nullptr || facts.gpu->gemm_tflop_s == 0)
    return no_expectation("the hardware's facts lack this GPU's rate of GEMMs");
  const std::string shape = field_text(params, "shape");
  const auto is_short = [](std::string_view side) { return parse_quantity(side) < kLeastSide; };
  if (std::ranges::any_of(split(shape, 'x'), is_short))
    return no_expectation("the shape cannot fill the GPU");
  if (field_text(params, "dtype").starts_with("fp8")) return no_expectation("there is no model for FP8");
  return {facts.gpu->gemm_tflop_s * facts.shares.gemm, "the tensor cores"};
}

Expected expect_copy(const ClusterFacts& facts, const Fields& params) {
  const std::string direction = field_text(params, "direction");
  const auto bytes = static_cast<double>(whole_field(params, "size_bytes"));
  if (direction == "both") return no_expectation("there is no model for both ways at once");
  if (direction == "device") {
    if (facts.gpu == nullptr || facts.gpu->memory_gb_s == 0)
      return no_expectation("the hardware's facts lack this GPU's memory");
    if (bytes < 256 * kMebibyte) return no_expectation("the size may fit in the cache");
    return {facts.gpu->memory_gb_s * facts.shares.memory / 2,
            fmt::format("memory of {:g} GB/s, read and written", facts.gpu->memory_gb_s)};
  }
  if (facts.pcie_generation == 0) return no_expectation("the hardware's facts lack this GPU's PCIe link");
  if (bytes < 16 * kMebibyte) return no_expectation(kTooSmall);
  const int generation =
      facts.gpu->host_pcie_generation > 0 ? facts.gpu->host_pcie_generation : facts.pcie_generation;
  Expected expected{pcie_gb_s(generation, 16) * facts.shares.pcie, fmt::format("PCIe {} x16", generation)};
  expected.faults = {{expected.value / 2, "the link has half of its lanes, or is a generation older"},
                     {expected.value / 4, "the link has a quarter of its lanes or rate"}};
  return expected;
}

// Why a call is not one that NCCL makes at its best.
std::string excuse_of(const Fields& params) {
  const std::string dtype = field_text(params, "dtype");
  const std::string environment = field_text(params, "env");
  if (field_text(params, "backend") != "nccl") return "the model is of NCCL's kernels";
  if (whole_field(params, "blocks") > 0) return "its blocks were limited";
  if (!environment.empty() && environment != "default") return "it ran under settings of its own";
  if (find_field(params, "reduce_op") != nullptr && (dtype.starts_with("fp8") || dtype.ends_with('8')))
    return "a reduction of single bytes may be bound by arithmetic";
  if (field_text(params, "op") == "all_to_all" && field_text(params, "in_place") == "true" &&
      field_text(params, "aliased") != "true")
    return "an exchange in place may first copy its input";
  return {};
}

// The GPUs of some racks share their links across hosts. Unless the spec or NCCL's log says whether these do,
// the figure decides which model it is set against.
Expected expect_in_racks(const ClusterFacts& facts, const CaseResult& result, Op op, const Spread& spread,
                         double bytes, bool may_multicast) {
  const int stated = facts.gpus_per_nvlink_domain;
  const int domain = stated > 0 ? stated : facts.gpu != nullptr ? facts.gpu->gpus_per_rack : 0;
  const int gpus_per_host = std::max(facts.gpus_per_host, spread.per_host);
  if (facts.link == nullptr || domain <= gpus_per_host) return expect_across_hosts(facts, op, spread, bytes);
  if (spread.hosts * gpus_per_host > domain) return no_expectation("there is no model across NVLink racks");
  Expected in_rack = expect_within_host(facts, op, spread.ranks, bytes, may_multicast);
  if (in_rack.value == 0) return in_rack;
  in_rack.limit += ", across hosts";
  const double measured = result.metrics.get("busbw_gb_s").value_or(0);
  Expected over_nics = expect_across_hosts(facts, op, spread, bytes);
  if (over_nics.value > 0) {
    in_rack.faults.insert(in_rack.faults.begin(),
                          {over_nics.value, "the NICs carry the traffic in place of the rack's links"});
  }
  if (stated > 0 || !in_rack.is_missed_by(measured)) return in_rack;
  if (over_nics.is_missed_by(measured)) return over_nics;
  in_rack.excuse = "the hosts may be in different racks; gpus_per_nvlink_domain in a spec settles that";
  return in_rack;
}

Expected expect_collective(const ClusterFacts& facts, const CaseResult& result) {
  const Fields& params = result.params;
  const std::string name = field_text(params, "op");
  constexpr std::array kModelled{Op::AllReduce, Op::AllGather, Op::ReduceScatter, Op::AllToAll};
  const auto op = std::ranges::find(kModelled, name, [](Op each) { return name_of(each); });
  if (op == kModelled.end()) return no_expectation("there is no model for " + name);
  if (field_text(params, "backend") == "mpi")
    return no_expectation("there is no model for MPI's collectives");
  if (std::ssize(facts.host_of_rank) != whole_field(params, "ranks") || facts.host_of_rank.empty())
    return no_expectation("the ranks' hosts are not known; a spec can give gpus_per_host");
  const std::string group = field_text(params, "group");
  if (group == "listed") return no_expectation("there is no model for these groups");
  const Spread spread = spread_of(facts, group.empty() ? Grouping() : parse_grouping(group));
  if (spread.ranks < 2) return no_expectation("one rank uses no link");

  const double time_us = result.time_us ? result.time_us->p50 : 0;
  const double bytes = find_field(params, "size_bytes") != nullptr
                           ? static_cast<double>(whole_field(params, "size_bytes"))
                           : result.metrics.get("algbw_gb_s").value_or(0) * time_us * 1000;
  const bool may_multicast = field_text(params, "reduce_op") == "sum";
  Expected expected = spread.hosts == 1 ? expect_within_host(facts, *op, spread.ranks, bytes, may_multicast)
                                        : expect_in_racks(facts, result, *op, spread, bytes, may_multicast);
  if (std::string excuse = excuse_of(params); !excuse.empty()) expected.excuse = std::move(excuse);
  return expected;
}

}  // namespace

const Expected::Fault* Expected::fault_for(double measured) const {
  constexpr double kFit = 0.12;
  const auto distance = [&](const Fault& fault) { return std::abs(measured / fault.value - 1); };
  const Fault* best = nullptr;
  for (const Fault& fault : faults) {
    if (fault.or_less ? measured <= fault.value : fault.by_design && distance(fault) < 2 * kFit)
      return &fault;
    // The likelier faults come first, and a later one must fit much better to win.
    if (!fault.or_less && distance(fault) < (best == nullptr ? kFit : distance(*best) - kFit / 3))
      best = &fault;
  }
  return best;
}

std::string Expected::shortfall(double measured, std::string_view unit) const {
  const Fault* fault = fault_for(measured);
  return fmt::format("{} of {} {}{} (the limit is {})", rate_text(measured), rate_text(value), unit,
                     fault == nullptr ? "" : ": as if " + fault->as_if, limit);
}

Expected expect_case(const ClusterFacts& facts, const CaseResult& result) {
  if (field_text(result.params, "memory") != "device")
    return no_expectation("there is no model for host memory");
  if (facts.shared_gpu) return no_expectation("ranks shared a GPU");
  if (result.beside) return no_expectation("its time includes the GEMMs that ran beside it");
  const std::string op = field_text(result.params, "op");
  if (op == "gemm") return expect_gemm(facts, result.params);
  if (op == "copy") return expect_copy(facts, result.params);
  return expect_collective(facts, result);
}

Metric judged_metric(const CaseResult& result) {
  if (result.metrics.get("tflop_s")) return "tflop_s";
  return result.metrics.get("busbw_gb_s") ? Metric("busbw_gb_s") : Metric("algbw_gb_s");
}

void add_expected_metrics(const ClusterFacts& facts, CaseResult& result) {
  const Metric metric = judged_metric(result);
  const std::optional<double> measured = result.metrics.get(metric);
  const double expected = measured ? expect_case(facts, result).value : 0;
  if (!measured || expected == 0) return;
  if (metric == Metric("busbw_gb_s")) result.metrics.set("expected_busbw_gb_s", expected);
  result.metrics.set("expected_share", *measured / expected);
}

}  // namespace ringside
