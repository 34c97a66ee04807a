#include "bench/measure/validation.hpp"

#include <fmt/core.h>

#include <chrono>
#include <thread>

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
  if (stage_.spec.op == Op::Barrier) return check_barrier(burst);
  stage_.machine.world().agree();
  for (int pass = 0; pass < kPasses; ++pass) {
    const auto round = [&](size_t slot) { return static_cast<int>(1 + pass * slots_.burst.size() + slot); };
    for (const size_t slot : slots_.burst) stage_.workload.fill(stage_.slot(slot), round(slot));
    burst.run(round(0));
    for (const size_t slot : slots_.burst) stage_.workload.check(stage_.slot(slot), round(slot), mismatch());
  }
  return verdict("a burst of calls with changing data");
}

// A barrier has no data. Each team's last rank comes late, and nobody may leave before it does.
std::optional<WrongData> Validator::check_barrier(const Sequence& calls) {
  constexpr std::chrono::milliseconds kDelay(20);
  World& world = stage_.machine.world();
  const int late_rank = team_of(stage_.spec.group, stage_.machine.seats(), world.rank()).members.back();
  const auto start = std::chrono::steady_clock::now();
  world.agree();
  if (world.rank() == late_rank) std::this_thread::sleep_for(kDelay);
  calls.run(0);
  stage_.device.synchronize();
  const bool early =
      std::chrono::steady_clock::now() - start < kDelay * 0.9;  // hosts' clocks run at their own rates
  const auto rank = static_cast<int>(world.max(early ? world.rank() : -1));
  if (rank < 0) return std::nullopt;
  return WrongData{1, fmt::format("rank {} left the barrier before every rank had come", rank)};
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
