#include "bench/measure/measure_case.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "bench/analysis/statistics.hpp"
#include "bench/config/case_rules.hpp"
#include "bench/measure/figures.hpp"
#include "bench/measure/replay_case.hpp"
#include "bench/measure/sampler.hpp"
#include "bench/measure/timeline.hpp"
#include "bench/measure/validation.hpp"

namespace ringside {
namespace {

// Adds the longest time over the ranks for each of the samples from `first` on that no rank has spoiled.
void add_agreed_times(World& world, const RankSamples& own, size_t first, std::vector<double>& times_us) {
  std::vector<double> fresh;
  for (size_t i = first; i < own.samples.size(); ++i)
    fresh.push_back(own.samples[i].spoiled ? INFINITY : own.samples[i].time_us);
  for (const double time_us : world.max(std::move(fresh))) {
    if (std::isfinite(time_us)) times_us.push_back(time_us);
  }
}

// Teams of different sizes may differ in what they can run, and all must try the same.
std::vector<Algorithm> common_candidates(const Stage& stage) {
  std::vector<Algorithm> own = stage.operation.candidates();
  if (own.empty()) return own;
  std::vector<double> lacking(kNames<Algorithm>.size(), 1);
  for (const Algorithm algorithm : own) lacking[static_cast<size_t>(algorithm)] = 0;
  lacking = stage.machine.world().max(lacking);
  std::erase_if(own, [&](Algorithm algorithm) { return lacking[static_cast<size_t>(algorithm)] != 0; });
  if (own.empty()) throw Unsupported("the groups have no algorithm in common; name one with --algorithm");
  return own;
}

// Each is timed just as the case will be.
Algorithm fastest_of(const std::vector<Algorithm>& candidates, const Stage& stage, const SlotPlan& slots) {
  if (candidates.size() == 1) return candidates[0];
  own_progress.enter("choosing the algorithm");
  const int trial_samples = slots.timed.size() > 1 ? 3 : 9;
  std::vector<double> medians;
  for (const Algorithm candidate : candidates) {
    stage.operation.select(candidate);
    RankSamples trial;
    Sampler(stage, slots, reported_timer(stage.spec)).take(trial_samples, trial);
    std::vector<double> times_us;
    add_agreed_times(stage.machine.world(), trial, 0, times_us);
    medians.push_back(times_us.empty() ? INFINITY : median(times_us));
  }
  return candidates[std::min_element(medians.begin(), medians.end()) - medians.begin()];
}

struct Taken {
  RankSamples own;
  std::vector<double> times_us;  // the same on every rank
  bool precise = false;
};

Taken take_samples(const Stage& stage, const SlotPlan& slots, TimerKind timer) {
  const Case& c = stage.spec;
  World& world = stage.machine.world();
  own_progress.enter("warm-up");
  Sampler sampler(stage, slots, timer);
  sampler.warm_up(c.warmup);
  sampler.fill();
  own_progress.enter("sampling");
  Taken taken;
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed_s = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  do {
    // Later looks come further apart, so that deciding never costs more than sampling.
    const size_t first = taken.own.samples.size();
    sampler.take(std::max(c.iterations, static_cast<int>(first / 16)), taken.own);
    if (c.memory == Memory::Device) stage.machine.gpu_clocks().read();
    add_agreed_times(world, taken.own, first, taken.times_us);
    taken.precise = c.precision > 0 && median_precision(taken.times_us) <= c.precision;
  } while (c.precision > 0 && !taken.precise && world.max(elapsed_s()) < c.max_seconds);
  if (taken.times_us.empty())
    throw std::runtime_error("CUPTI lost records in every sample; --timer events needs none");
  return taken;
}

// Collective. A call among ranks that only copies, as on NCCL's copy engines, waits for its peers in stream
// operations. CUPTI has no record of those, and would read short.
bool waits_unseen(const Stage& stage, const RankSamples& own, bool has_peers) {
  const auto is_copy = [](const KernelTimes& each) { return each.key.grid[0] == 0; };
  const bool only_copies = !own.kernels.empty() && std::ranges::all_of(own.kernels, is_copy);
  return stage.machine.world().max(has_peers && only_copies ? 1 : 0) > 0;
}

// With no data or no peers, NCCL may launch nothing at all. Only the host's clock can time that.
Taken sample_case(const Stage& stage, const SlotPlan& slots, bool has_peers, CaseResult& result) {
  TimerKind timer = reported_timer(stage.spec);
  Taken taken = take_samples(stage, slots, timer);
  if (timer == TimerKind::Cupti && median(taken.times_us) == 0) {
    if (has_peers) throw std::runtime_error("CUPTI saw no GPU activity; --timer events does without it");
    timer = TimerKind::Host;
    result.resolved.emplace_back("timer", "host, since the call launches nothing");
    taken = take_samples(stage, slots, timer);
  } else if (timer == TimerKind::Cupti && waits_unseen(stage, taken.own, has_peers)) {
    timer = TimerKind::Events;
    result.resolved.emplace_back("timer", "events, since CUPTI cannot see a call wait without a kernel");
    taken = take_samples(stage, slots, timer);
  }
  result.timer = timer;
  if (stage.spec.precision > 0)
    result.resolved.emplace_back("stopped_by", taken.precise ? "precision" : "max_seconds");
  return taken;
}

void add_floor(CaseResult& result, const Gathered& gathered, const CopyFloor& floor) {
  std::vector<int64_t> bytes;
  for (const RankFacts& facts : gathered.facts) bytes.push_back(facts.volume.memory_bytes);
  const double floor_us = floor.floor_us(bytes);
  if (floor_us == 0 || !result.time_us) return;
  result.floor_us = floor_us;
  result.floor_share = floor_us / result.time_us->p50;
}

}  // namespace

void measure_case(const Case& c, Machine& machine, Backend& backend, const CopyFloor* floor,
                  CaseResult& result, Timeline* timeline) {
  World& world = machine.world();
  const Team team = team_of(c.group, machine.seats(), world.rank());
  if (const std::string problem = rank_count_problem(c, team.size()); !problem.empty())
    throw Unsupported(problem);
  if (c.op == Op::Replay) return measure_replay(c, machine, backend, result);
  Device& device = machine.device(c.memory);
  const std::unique_ptr<Workload> workload = make_workload(c, team, device);
  const SlotPlan slots = plan_slots(c, *workload, device.cache_bytes());
  const auto slots_bytes =
      static_cast<size_t>(world.max(static_cast<double>(slots.slots * workload->slot_bytes())));
  const std::unique_ptr<Operation> operation = backend.prepare({c, team, slots_bytes});
  const Stage stage{c, machine, device, *workload, *operation};
  Validator validator(stage, slots);

  if (const std::vector<Algorithm> candidates = common_candidates(stage); !candidates.empty()) {
    const Algorithm algorithm = fastest_of(candidates, stage, slots);
    operation->select(algorithm);
    result.resolved.emplace_back("algorithm", std::string(name_of(algorithm)));
  }
  const Volume volume = workload->volume();
  const auto clocks = [&] { return machine.spans_hosts() ? read_clocks(world) : ClockReadings(); };
  const ClockReadings before = clocks();
  const Taken taken = sample_case(stage, slots, volume.least_link_bytes > 0, result);
  const auto clock = result.timer == TimerKind::Cupti ? &ClockReadings::real_time : &ClockReadings::monotonic;
  const ClockOffset offset{before.*clock, clocks().*clock};
  for (auto& field : operation->resolved()) result.resolved.push_back(std::move(field));
  own_progress.enter("validation");
  std::optional<WrongData> wrong = validator.check_timed_output();
  if (!wrong) wrong = validator.check_burst();
  if (wrong) {
    result.status = CaseStatus::WrongData;
    result.wrong = wrong->elements;
    result.reason = wrong->reason;
    return;
  }

  own_progress.enter("gathering");
  const RankFacts facts{team.members.front(), world.host_leader(), volume,
                        operation->link_bytes().value_or(volume.least_link_bytes), offset};
  const Gathered gathered = gather_samples(world, facts, taken.own);
  if (timeline != nullptr) *timeline = gather_timeline(world, taken.own, workload->phases());
  if (world.rank() != 0) return;
  add_figures(result, gathered, workload->phases(), slots.timed.size());
  if (floor != nullptr) add_floor(result, gathered, *floor);
}

}  // namespace ringside
