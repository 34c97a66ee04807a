// One step of a model under a parallel plan: what `ringside step` is asked, and the calls that it lists.
#pragma once

#include <string>
#include <vector>

#include "bench/model/enums.hpp"
#include "bench/model/fields.hpp"

namespace ringside {

enum class StepPhase : uint8_t { Train, Prefill, Decode };
template <>
inline constexpr auto kNames<StepPhase> = name_list("train", "prefill", "decode");

// What the data-parallel ranks divide among themselves.
enum class Sharding : uint8_t { Nothing, Optimizer, Everything };

inline DataType usual_gradients(Sharding sharding) {
  return sharding == Sharding::Everything ? DataType::Bf16 : DataType::F32;
}

// Ranks are numbered as Megatron does: tensor first, then context, data and pipeline. The experts' ranks are
// taken from among those of context and data.
struct ParallelPlan {
  StepPhase phase = StepPhase::Train;
  int64_t tensor = 1;
  int64_t context = 1;
  int64_t data = 1;
  int64_t pipeline = 1;
  int64_t expert = 1;
  bool sequence_parallel = false;
  bool keeps_gathered =
      false;  // with sequence parallelism, a block's whole input stays for the backward pass
  Sharding sharding = Sharding::Nothing;
  DataType gradients = DataType::F32;
  bool overlaps = true;
  int64_t sequence = 1;
  int64_t micro_batch = 1;
  int64_t micro_batches = 1;

  [[nodiscard]] bool trains() const { return phase == StepPhase::Train; }
  [[nodiscard]] int64_t ranks() const { return tensor * context * data * pipeline; }

  // The ranks that hold the same weights, experts apart.
  [[nodiscard]] int64_t replicas() const { return context * data; }

  // Of one micro-batch, on the ranks of one tensor group.
  [[nodiscard]] int64_t tokens() const {
    return micro_batch * (phase == StepPhase::Decode ? 1 : sequence / context);
  }
};

// What a config says of the step that its weighted cases add up to.
struct StepInfo {
  std::string model;
  std::string phase;
  std::string plan;
  int64_t parameters = 0;
  int64_t sequence = 0;
  int ranks = 0;
  int64_t tokens = 0;  // over all ranks
  double calls = 0;    // the sum of the cases' weights
  double bubble = 0;   // the time that a pipeline's stage waits, over the time that it works
  std::vector<std::string> left_out;
  std::string altered;  // in a run: why its cases are not those of the plan, where they are not
};

// A sweep of one case.
struct StepCall {
  Fields axes;
  double calls = 0;  // the mean over the ranks
  Parallelism parallelism = Parallelism::None;
  int64_t ranks = 1;  // in a group
  double bytes = 0;   // of one call
};

struct PlannedStep {
  StepInfo info;
  std::vector<StepCall> calls;
};

}  // namespace ringside
