// Collects a step's calls as sweeps, within the limits of their axes. A call that comes again gains weight.
#pragma once

#include "bench/model/gemms.hpp"
#include "bench/model/step.hpp"
#include "bench/model/transformer.hpp"

namespace ringside {

struct RankGroup {
  Parallelism parallelism = Parallelism::None;
  int64_t ranks = 1;
  int64_t stride = 1;
};

struct CollectiveCall {
  Op op = Op::AllReduce;
  double elements = 0;  // in the whole buffer
  double calls = 0;
  DataType dtype = DataType::Bf16;
  double beside_flop = 0;  // the arithmetic that a framework does meanwhile
};

// A call among fewer than two ranks, or with no weight, is left out.
class StepCalls {
 public:
  StepCalls(const ParallelPlan& plan, int64_t hidden) : plan_(plan), hidden_(hidden) {}

  // Throws InputError where the buffer is too large.
  void add(const RankGroup& group, const CollectiveCall& call);

  void add_exchange(const RankGroup& group, const ModelShape& shape, int64_t tokens, double calls);
  void add_gemm(int64_t m, int64_t n, int64_t k, double calls);

  [[nodiscard]] const std::vector<StepCall>& calls() const { return calls_; }

 private:
  void add_among(const RankGroup& group, StepCall call);
  void add_weight(StepCall call);
  [[nodiscard]] Gemms gemms_of(double flop) const;

  const ParallelPlan& plan_;
  int64_t hidden_;
  std::vector<StepCall> calls_;
};

}  // namespace ringside
