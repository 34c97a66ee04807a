#include "bench/measure/replay_case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/analysis/statistics.hpp"
#include "bench/measure/figures.hpp"
#include "bench/measure/replay_calls.hpp"
#include "bench/measure/sampler.hpp"

namespace ringside {
namespace {

constexpr std::array<const char*, 1> kPhases{"replay"};

// The timed calls overwrite each other's output, so the order is played once more with new data for every
// step.
void check_every_step(const Case& c, World& world, Device& device, const ReplayCalls& calls,
                      CaseResult& result) {
  std::vector<kernels::Mismatch> found(calls.steps().size() + 1);
  const size_t bytes = found.size() * sizeof(kernels::Mismatch);
  const Buffer memory = device.allocate(bytes);
  device.zero(memory.get(), bytes);
  world.agree();
  kernels::Mismatch* mismatch = kernels::as<kernels::Mismatch>(memory.get());
  for (const auto& [number, call] : calls.steps()) {
    own_progress.count_call("");
    call->workload->fill(calls.memory(), static_cast<int>(number));
    call->enqueue();
    call->workload->check(calls.memory(), static_cast<int>(number), mismatch++);
  }
  device.copy(found.data(), memory.get(), bytes);
  device.synchronize();

  struct Verdict {
    size_t first_step = SIZE_MAX;
    int64_t wrong = 0;
  } own;
  std::string reason;
  for (size_t i = 0; i < calls.steps().size(); ++i) {
    const auto& [number, call] = calls.steps()[i];
    if (found[i].count > 0 && own.wrong == 0) {
      own.first_step = number;
      reason = fmt::format("step {} ({}), rank {}, {}", number, name_of(c.order->steps[number].op),
                           world.rank(), describe_mismatch(found[i], *call->workload));
    }
    own.wrong += static_cast<int64_t>(found[i].count);
  }
  const std::vector<Verdict> all = world.all_gather(own);
  for (const Verdict& each : all) result.wrong += each.wrong;
  if (result.wrong == 0) return;
  const auto first = std::min_element(
      all.begin(), all.end(), [](const Verdict& a, const Verdict& b) { return a.first_step < b.first_step; });
  result.status = CaseStatus::WrongData;
  result.reason = fmt::format("{}; {} wrong in all",
                              world.broadcast(reason, static_cast<int>(first - all.begin())), result.wrong);
}

// Each step's longest and shortest time among its ranks, for every sample that no rank spoiled.
class StepTimes {
 public:
  StepTimes(World& world, const CallOrder& order)
      : world_(world), order_(order), times_us_(world.rank() == 0 ? 2 * order.steps.size() : 0) {}

  // Collective. Returns whether the sample counts.
  bool add(const ReplayCalls& calls, const std::vector<timers::Region>& regions, bool spoiled) {
    if (world_.max(spoiled ? 1 : 0) > 0) return false;
    std::vector<double> extremes(2 * order_.steps.size(), -INFINITY);
    for (size_t i = 0; i < regions.size(); ++i) {
      const double time_us = static_cast<double>(regions[i].end_ns - regions[i].start_ns) / 1000;
      extremes[2 * calls.steps()[i].number] = time_us;
      extremes[2 * calls.steps()[i].number + 1] = -time_us;
    }
    extremes = world_.max(std::move(extremes));
    for (size_t i = 0; i < times_us_.size(); ++i) times_us_[i].push_back(std::abs(extremes[i]));
    return true;
  }

  // On rank 0.
  [[nodiscard]] std::vector<StepResult> results() const {
    std::vector<StepResult> results;
    for (const OrderStep& step : order_.steps) {
      const size_t number = results.size();
      auto ranks = static_cast<int>(order_.communicators[step.communicator].size());
      int64_t size_bytes = extent_of(case_of_step(step, ranks), ranks).size_bytes;
      std::set<int> ends;
      for (const Transfer& transfer : step.transfers) {
        ends.insert({transfer.from, transfer.to});
        ranks = static_cast<int>(ends.size());
        size_bytes += transfer.bytes;
      }
      results.push_back({static_cast<int64_t>(number), std::string(name_of(step.op)), ranks, size_bytes,
                         median(times_us_[2 * number]), median(times_us_[2 * number + 1])});
    }
    return results;
  }

 private:
  World& world_;
  const CallOrder& order_;
  std::vector<std::vector<double>> times_us_;
};

}  // namespace

void measure_replay(const Case& c, Machine& machine, Backend& backend, CaseResult& result) {
  if (c.graph || c.cache == Cache::Cold || c.mode == Mode::Throughput || c.precision > 0) {
    throw Unsupported(
        "a replay issues its calls back to back as they are, so graph, cache, mode and precision do not "
        "apply");
  }
  World& world = machine.world();
  Device& device = machine.device(c.memory);
  const ReplayCalls calls(c, machine, backend);
  result.resolved = calls.resolved();
  own_progress.enter("validation");
  check_every_step(c, world, device, calls, result);
  if (result.status != CaseStatus::Ok) return;
  own_progress.enter("warm-up");
  for (int pass = 0; pass < c.warmup; ++pass) {
    for (const ReplayCalls::Step& step : calls.steps()) {
      own_progress.count_call("");
      step.call->enqueue();
    }
    device.synchronize();
  }

  own_progress.enter("sampling");
  const TimerKind kind = reported_timer(c);
  const std::unique_ptr<timers::Timer> timer = make_timer(c, machine, kind);
  const SampleForm form{std::vector<size_t>(calls.steps().size()), 1, true, kind == TimerKind::Cupti, false};
  RankSamples own;
  StepTimes step_times(world, *c.order);
  bool any_counts = false;
  for (int sample = 0; sample < c.iterations; ++sample) {
    world.align();
    for (const ReplayCalls::Step& step : calls.steps()) {
      own_progress.count_call("");
      timer->begin(step.call->workload->phases()[0]);
      step.call->enqueue();
      timer->end();
    }
    device.synchronize();
    const std::vector<timers::Region> regions = timer->collect();
    regions.empty() ? own.samples.push_back({}) : own.add(regions, form);
    any_counts |= step_times.add(calls, regions, own.samples.back().spoiled);
  }
  if (c.memory == Memory::Device) machine.gpu_clocks().read();
  if (!any_counts) throw std::runtime_error("CUPTI lost records in every sample; --timer events needs none");

  own_progress.enter("gathering");
  const Gathered gathered = gather_samples(world, {.host = world.host_leader()}, own);
  if (world.rank() != 0) return;
  result.timer = kind;
  add_figures(result, gathered, kPhases, 1);
  result.steps = step_times.results();
  // A mix of calls has no one rate.
  result.algbw_gb_s = result.busbw_gb_s = std::nullopt;
  result.link_bytes.reset();
  result.groups.clear();
}

}  // namespace ringside
