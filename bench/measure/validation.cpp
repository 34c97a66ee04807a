#include "bench/measure/validation.hpp"

#include <fmt/core.h>

#include <chrono>
#include <thread>

namespace ringside {

Validator::Validator(const Lane& lane, const Team& team, World& world)
    : lane_(lane),
      team_(team),
      world_(world),
      places_(std::max<size_t>(lane.outline().steps.size(), 1)),
      memory_(lane.device.allocate(places_ * sizeof(kernels::Mismatch))) {
  lane.device.zero(found(), places_ * sizeof(kernels::Mismatch));
}

std::optional<WrongData> Validator::check_timed_output() {
  for (const size_t slot : lane_.slots.checked) lane_.workload->check(lane_.slot(slot), 0, found());
  return verdict("the timed calls");
}

std::optional<WrongData> Validator::check_burst() {
  constexpr int kPasses = 2;
  const std::vector<size_t>& slots = lane_.slots.burst;
  const Sequence burst(lane_, slots);
  if (lane_.outline().only_waits) return check_barrier(burst);
  world_.agree();
  for (int pass = 0; pass < kPasses; ++pass) {
    const auto round = [&](size_t slot) { return static_cast<int>(1 + pass * slots.size() + slot); };
    for (const size_t slot : slots) lane_.workload->fill(lane_.slot(slot), round(slot));
    burst.run(round(0), found());
    for (const size_t slot : slots) lane_.workload->check(lane_.slot(slot), round(slot), found());
  }
  return verdict("a burst of calls with changing data");
}

// A barrier has no data. Each team's last rank comes late, and nobody may leave before it does.
std::optional<WrongData> Validator::check_barrier(const Sequence& calls) {
  constexpr std::chrono::milliseconds kDelay(20);
  const auto start = std::chrono::steady_clock::now();
  world_.agree();
  if (world_.rank() == team_.members.back()) std::this_thread::sleep_for(kDelay);
  calls.run(0);
  lane_.device.synchronize();
  // Hosts' clocks run at their own rates.
  const bool early = std::chrono::steady_clock::now() - start < kDelay * 0.9;
  const int rank = world_.max(early ? world_.rank() : -1);
  if (rank < 0) return std::nullopt;
  return WrongData{1, fmt::format("rank {} left the barrier before every rank had come", rank)};
}

// It describes the earliest wrong step, on the lowest rank that has it.
std::optional<WrongData> Validator::verdict(const char* when) {
  std::vector<kernels::Mismatch> by_step(places_);
  lane_.device.copy(by_step.data(), found(), places_ * sizeof(kernels::Mismatch));
  lane_.device.synchronize();

  const Outline& outline = lane_.outline();
  struct Tally {
    size_t first_step = SIZE_MAX;
    int64_t wrong = 0;
  } own;
  std::string text;
  for (size_t step = 0; step < places_; ++step) {
    const kernels::Mismatch& mismatch = by_step[step];
    if (mismatch.count > 0 && own.wrong == 0) {
      own.first_step = outline.steps[step].listed;
      if (!outline.listed.empty())
        text = fmt::format("step {} ({}), ", own.first_step, outline.steps[step].label);
      text += fmt::format("rank {}, {}{}", world_.rank(), lane_.workload->tensor_name(step, mismatch.tensor),
                          describe_mismatch(mismatch));
    }
    own.wrong += static_cast<int64_t>(mismatch.count);
  }

  const std::vector<Tally> all = world_.all_gather(own);
  int64_t wrong = 0;
  for (const Tally& each : all) wrong += each.wrong;
  if (wrong == 0) return std::nullopt;
  const auto first = static_cast<int>(std::ranges::min_element(all, {}, &Tally::first_step) - all.begin());
  return WrongData{
      wrong, fmt::format("{}; {} wrong in all after {}", world_.broadcast(text, first), wrong, when), first};
}

}  // namespace ringside
