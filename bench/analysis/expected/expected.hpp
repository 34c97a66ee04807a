// The figure that a case should reach on some hardware, and the link that bounds it. docs/expected.md
// outlines the model.
#pragma once

#include "bench/analysis/expected/cluster_facts.hpp"

namespace ringside {

struct Expected {
  // What the figure would be with some known fault.
  struct Fault {
    double value = 0;
    std::string as_if;
    bool or_less = false;    // any lower figure fits too
    bool is_mild = false;    // worth a note even where the figure passes
    bool by_design = false;  // sound machines are built so as well
  };

  double value = 0;  // 0 where there is none
  std::string limit;
  std::string why_none;
  std::string excuse;  // why a shortfall would prove no fault, such as a fact that was only assumed
  std::vector<Fault> faults;
  bool lacks_nics = false;        // there is no value for want of facts about the NICs
  double host_gb_s_per_unit = 0;  // across hosts: what each host sends for one GB/s of bus bandwidth

  double least_share = 0.8;      // a figure below this share of the value falls short
  double most_share = 1.4;       // one above this shows that the model is not of this machine
  std::string remark;            // what a figure that passes does not rule out
  double proves_nothing_to = 0;  // a badly broken machine can reach this, so such a pass is not judged

  [[nodiscard]] bool is_missed_by(double measured) const { return measured < least_share * value; }

  // The fault that explains the figure best, or null.
  [[nodiscard]] const Fault* fault_for(double measured) const;

  // "196 of 367 GB/s: as if four of eight NICs carry traffic"
  [[nodiscard]] std::string shortfall(double measured, std::string_view unit) const;
};

inline constexpr const char* kTooSmall = "the size cannot fill the link";

inline Expected no_expectation(std::string why) { return {.why_none = std::move(why)}; }

// Bus bandwidths, in GB/s, of NCCL on GPUs of their own.
Expected expect_within_host(const ClusterFacts& facts, Op op, int ranks, double bytes, bool may_multicast);
Expected expect_across_hosts(const ClusterFacts& facts, Op op, const Spread& spread, double bytes);

// One way between two hosts. Under load every rank of a host sends, and all its NICs should carry traffic.
Expected expect_transfer(const ClusterFacts& facts, BackendKind backend, bool under_load);

// For any case: a collective's bus bandwidth, a GEMM's TFLOP/s, or a copy's GB/s.
Expected expect_case(const ClusterFacts& facts, const CaseResult& result);

// The metric that `expect_case` is about.
Metric judged_metric(const CaseResult& result);

// Sets the metrics `expected_busbw_gb_s` and `expected_share`, where the case has a figure and a model.
void add_expected_metrics(const ClusterFacts& facts, CaseResult& result);

// The least that a host needs for this rate, in words.
std::string implied_nics(const ClusterFacts& facts, double host_gb_s, int ranks_per_host);

}  // namespace ringside
