#include "bench/measure/validation.hpp"

#include <fmt/core.h>

namespace ringside {

Validator::Validator(const Stage& stage, const SlotPlan& slots)
    : stage_(stage), slots_(slots), memory_(stage.device.allocate(sizeof(kernels::Mismatch))) {
  stage.device.zero(mismatch(), sizeof(kernels::Mismatch));
}

std::optional<WrongData> Validator::check_timed_output() {
  for (const size_t slot : slots_.checked) stage_.workload.check(stage_.slot(slot), 0, mismatch());
  return verdict("the timed calls");
}

std::optional<WrongData> Validator::check_burst() {
  constexpr int kPasses = 2;
  const Sequence burst(stage_, slots_.burst);
  stage_.machine.world().agree();
  for (int pass = 0; pass < kPasses; ++pass) {
    const auto round = [&](size_t slot) { return static_cast<int>(1 + pass * slots_.burst.size() + slot); };
    for (const size_t slot : slots_.burst) stage_.workload.fill(stage_.slot(slot), round(slot));
    burst.run(round(0));
    for (const size_t slot : slots_.burst) stage_.workload.check(stage_.slot(slot), round(slot), mismatch());
  }
  return verdict("a burst of calls with changing data");
}

std::optional<WrongData> Validator::verdict(const char* when) {
  kernels::Mismatch own{};
  stage_.device.copy(&own, mismatch(), sizeof own);
  stage_.device.synchronize();
  const std::vector<kernels::Mismatch> all = stage_.machine.world().all_gather(own);
  WrongData wrong;
  for (size_t rank = 0; rank < all.size(); ++rank) {
    if (all[rank].count > 0 && wrong.elements == 0) {
      wrong.reason = fmt::format("rank {}, {}", rank, describe_mismatch(all[rank], stage_.workload));
    }
    wrong.elements += static_cast<int64_t>(all[rank].count);
  }
  if (wrong.elements == 0) return std::nullopt;
  wrong.reason += fmt::format("; {} wrong in all after {}", wrong.elements, when);
  return wrong;
}

}  // namespace ringside
