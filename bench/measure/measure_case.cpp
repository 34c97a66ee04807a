#include "bench/measure/measure_case.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "bench/analysis/statistics.hpp"
#include "bench/config/case_rules.hpp"
#include "bench/measure/figures.hpp"
#include "bench/measure/sampler.hpp"
#include "bench/measure/validation.hpp"
#include "bench/ops/gemm.hpp"

namespace ringside {
namespace {

// Each sample's longest time over the ranks, from the sample `first` on.
std::vector<double> agree_on_times(World& world, const RankSamples& own, size_t first) {
  std::vector<double> times_us;
  for (const Timing& sample : std::span(own.samples).subspan(first)) times_us.push_back(sample.time_us);
  return world.max(std::move(times_us));
}

std::vector<double> unspoiled(std::vector<double> times_us) {
  std::erase(times_us, kSpoiled);
  return times_us;
}

// Teams of different sizes may differ in what they can run, and all must try the same.
std::vector<Algorithm> common_candidates(const Operation& operation, World& world) {
  std::vector<Algorithm> common;
  const std::vector<Algorithm> own = operation.candidates();
  if (own.empty()) return common;
  std::vector<double> lacking(kNames<Algorithm>.size(), 1);
  for (const Algorithm algorithm : own) lacking[static_cast<size_t>(algorithm)] = 0;
  lacking = world.max(lacking);
  std::ranges::copy_if(own, std::back_inserter(common),
                       [&](Algorithm each) { return lacking[static_cast<size_t>(each)] == 0; });
  if (common.empty()) throw Unsupported("the groups have no algorithm in common; name one with --algorithm");
  return common;
}

// Each is timed on `lane` just as the case will be, with the other lanes at work.
Algorithm fastest_of(const std::vector<Algorithm>& candidates, const Lane& lane, std::span<const Lane> lanes,
                     World& world) {
  if (candidates.size() == 1) return candidates[0];
  own_progress.enter("choosing the algorithm");
  const int trial_samples = lane.slots.timed.size() > 1 ? 3 : 9;
  std::vector<double> medians;
  for (const Algorithm candidate : candidates) {
    lane.operation->select(candidate);
    if (lanes.size() > 1 && world.any(lane.operation->calls_ahead() == 0)) {
      medians.push_back(INFINITY);  // it waits for the host, so it cannot start together with them
      continue;
    }
    RankSamples trial;
    Sampler(lanes, world, reported_timer(lane.spec)).take(trial_samples, trial);
    const std::vector<double> times_us = unspoiled(agree_on_times(world, trial, 0));
    medians.push_back(times_us.empty() ? INFINITY : median(times_us));
  }
  return candidates[std::ranges::min_element(medians) - medians.begin()];
}

struct Taken {
  SampleForm form;
  RankSamples own;
  std::vector<double> agreed_us;  // the same on every rank
  bool precise = false;

  [[nodiscard]] double median_us() const { return median(unspoiled(agreed_us)); }
};

Taken take_samples(std::span<const Lane> lanes, Machine& machine, TimerKind timer) {
  const Sampling& how = lanes[0].spec.sampling;
  World& world = machine.world();
  own_progress.enter("warm-up");
  Sampler sampler(lanes, world, timer);
  sampler.warm_up(how.warmup);
  sampler.fill();

  own_progress.enter("sampling");
  Taken taken{sampler.form()};
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(how.max_seconds);
  do {
    // Later looks come further apart, so that deciding never costs more than sampling.
    const size_t first = taken.own.samples.size();
    sampler.take(std::max(how.iterations, static_cast<int>(first / 16)), taken.own);
    if (lanes[0].device.gpu() != nullptr) machine.gpu_clocks().read();
    std::ranges::copy(agree_on_times(world, taken.own, first), std::back_inserter(taken.agreed_us));
    taken.precise = how.precision > 0 && median_precision(unspoiled(taken.agreed_us)) <= how.precision;
  } while (how.precision > 0 && !taken.precise && !world.any(std::chrono::steady_clock::now() >= end));
  if (unspoiled(taken.agreed_us).empty())
    throw std::runtime_error("CUPTI lost records in every sample; --timer events needs none");
  return taken;
}

// Collective. A call among ranks that only copies, as on NCCL's copy engines, waits for its peers in stream
// operations. CUPTI has no record of those, and would read short.
bool waits_unseen(World& world, const RankSamples& own, bool has_peers) {
  const auto is_copy = [](const KernelTimes& each) { return each.key.grid[0] == 0; };
  return world.any(has_peers && !own.kernels.empty() && std::ranges::all_of(own.kernels, is_copy));
}

// Collective. Absent where no rank has a list of what it launched.
std::optional<int> widest_kernel(World& world, const RankSamples& own) {
  int blocks = -1;
  for (const KernelTimes& kernel : own.kernels) {
    const auto [x, y, z] = kernel.key.grid;
    blocks = std::max(blocks, x * y * z);
  }
  blocks = world.max(blocks);
  return blocks < 0 ? std::nullopt : std::optional(blocks);
}

// Collective. A library that is asked for the copy engines may launch a kernel all the same, without a word.
std::string path_taken(World& world, const RankSamples& own) {
  const std::optional<int> blocks = widest_kernel(world, own);
  if (!blocks) return "unknown";
  return *blocks == 0 ? "copy_engines" : "kernel";
}

// With no data or no peers, NCCL may launch nothing at all. Only the host's clock can time that.
Taken sample_case(std::span<const Lane> lanes, Machine& machine, CaseResult& result) {
  const bool has_peers = lanes[0].outline().volume.least_link_bytes > 0;
  TimerKind timer = reported_timer(lanes[0].spec);
  Taken taken = take_samples(lanes, machine, timer);
  if (timer == TimerKind::Cupti && taken.median_us() == 0) {
    if (has_peers) throw std::runtime_error("CUPTI saw no GPU activity; --timer events does without it");
    timer = TimerKind::Host;
    result.resolved.emplace_back("timer", "host, since the call launches nothing");
    taken = take_samples(lanes, machine, timer);
  } else if (timer == TimerKind::Cupti && waits_unseen(machine.world(), taken.own, has_peers)) {
    timer = TimerKind::Events;
    result.resolved.emplace_back("timer", "events, since CUPTI cannot see a call wait without a kernel");
    taken = take_samples(lanes, machine, timer);
  }
  result.timer = timer;
  if (lanes[0].spec.tuning.policy == Policy::CopyEngines)
    result.resolved.emplace_back("path", path_taken(machine.world(), taken.own));
  return taken;
}

// The last lane has the GEMMs. The call alone shows which timer can see all of it, and that one takes all
// three times. Both together come last, so theirs are the outputs that are checked.
Taken sample_beside(std::span<const Lane> lanes, Machine& machine, CaseResult& result) {
  const Taken alone = sample_case(lanes.first(lanes.size() - 1), machine, result);
  const TimerKind timer = result.timer.value_or(TimerKind::Host);
  if (timer == TimerKind::Host) throw Unsupported("the call launches nothing that GEMMs could run beside");
  const double compute_us = take_samples(lanes.last(1), machine, timer).median_us();
  Taken together = take_samples(lanes, machine, timer);
  result.beside = {.compute_us = compute_us,
                   .alone_us = alone.median_us(),
                   .together_us = together.median_us(),
                   .exposed_us = together.median_us() - compute_us,
                   .blocks = widest_kernel(machine.world(), alone.own)};
  return together;
}

// One case for each lane.
std::vector<Case> parts_of(const Case& c) {
  const auto split = op_type(c.op).lanes;
  std::vector<Case> parts = split == nullptr ? std::vector{c} : split(c);
  if (!c.beside) return parts;
  if (c.memory == Memory::Host) throw Unsupported("beside needs a GPU, and this case is on host memory");
  if (!runs_on_gpu(c))
    throw Unsupported("beside needs calls that are queued on a GPU's stream, and {}'s are not",
                      name_of(c.backend));
  if (c.sampling.timer == TimerKind::Host) throw Unsupported("beside needs the timer cupti or events");
  if (c.sampling.graph && c.sampling.mode == Mode::Throughput)
    throw Unsupported(
        "beside takes graphs only in latency mode, or the gaps between their launches would count as "
        "exposed");
  parts.push_back(gemms_beside(c, *c.beside));
  return parts;
}

// The first lane's, with the others' rates and memory added.
Volume volume_of(std::span<const Lane> lanes) {
  Volume volume = lanes[0].outline().volume;
  for (const Lane& lane : lanes.subspan(1)) {
    const Volume& more = lane.outline().volume;
    volume.rates.insert(volume.rates.end(), more.rates.begin(), more.rates.end());
    volume.memory_bytes += more.memory_bytes;
  }
  return volume;
}

void add_floor(CaseResult& result, const std::vector<RankReport>& reports, const CopyFloor& floor) {
  std::vector<int64_t> bytes;
  for (const RankReport& report : reports) bytes.push_back(report.volume.memory_bytes);
  const double floor_us = floor.floor_us(bytes);
  if (floor_us == 0 || !result.time_us) return;
  result.metrics.set("floor_us", floor_us);
  result.metrics.set("floor_share", floor_us / result.time_us->p50);
}

}  // namespace

void measure_case(const Case& c, Machine& machine, Device& device, Backend& backend, const CopyFloor* floor,
                  CaseResult& result, Timeline* timeline) {
  const Team team = machine.team(c.group);
  if (const Misfit misfit = misfit_among(c, team.size()); !misfit.reason.empty())
    throw Unsupported(misfit.reason);
  const std::unique_ptr<Backend> local = open_local_backend(machine, "");  // it holds nothing of its own
  std::vector<std::unique_ptr<Gpu>> more_streams;
  std::vector<Lane> lanes;
  for (const Case& part : parts_of(c)) {
    if (!lanes.empty() && device.gpu() == nullptr) throw Unsupported("work on several streams needs a GPU");
    Device& stream = lanes.empty() ? device : *more_streams.emplace_back(device.gpu()->another_stream());
    lanes.emplace_back(part, team, stream, part.backend == c.backend ? backend : *local, machine.world());
  }
  measure_lanes(lanes, team, machine, floor, result, timeline);
}

void measure_lanes(std::span<const Lane> lanes, const Team& team, Machine& machine, const CopyFloor* floor,
                   CaseResult& result, Timeline* timeline) {
  World& world = machine.world();
  std::vector<Validator> validators;
  for (const Lane& lane : lanes) {
    validators.emplace_back(lane, team, world);
    const std::vector<Algorithm> candidates = common_candidates(*lane.operation, world);
    if (candidates.empty()) continue;
    const Algorithm algorithm = fastest_of(candidates, lane, lanes, world);
    lane.operation->select(algorithm);
    result.resolved.emplace_back("algorithm", std::string(name_of(algorithm)));
  }

  const auto clocks = [&] { return machine.spans_hosts() ? read_clocks(world) : ClockReadings(); };
  const ClockReadings before = clocks();
  const Case& c = lanes[0].spec;
  Taken taken = c.beside ? sample_beside(lanes, machine, result) : sample_case(lanes, machine, result);
  if (c.sampling.precision > 0)
    result.resolved.emplace_back("stopped_by", taken.precise ? "precision" : "max_seconds");
  const auto clock = result.timer == TimerKind::Cupti ? &ClockReadings::real_time : &ClockReadings::monotonic;
  const ClockOffset offset{before.*clock, clocks().*clock};
  for (const Lane& lane : lanes)
    std::ranges::move(lane.operation->resolved(), std::back_inserter(result.resolved));

  own_progress.enter("validation");
  for (Validator& validator : validators) {
    std::optional<WrongData> wrong = validator.check_timed_output();
    if (!wrong) wrong = validator.check_burst();
    if (!wrong) continue;
    result.status = CaseStatus::WrongData;
    result.wrong = wrong->elements;
    result.reason = wrong->reason;
    result.failed_rank = wrong->rank;
    result.beside.reset();
    return;
  }

  own_progress.enter("gathering");
  if (timeline != nullptr) *timeline = gather_timeline(world, taken.own, taken.form);
  if (taken.form.lists_steps)
    result.steps = step_results(world, lanes[0].outline(), taken.own, taken.agreed_us);
  const Volume volume = volume_of(lanes);
  std::optional<RankLoad> load;
  if (const std::optional<LinkLoads> loads = lanes[0].operation->loads()) load = loads->own_load(team);
  const std::vector<RankReport> reports = gather_reports(world, {.team = team.members.front(),
                                                                 .host = world.host_leader(),
                                                                 .volume = volume,
                                                                 .load = load,
                                                                 .clock = offset,
                                                                 .taken = std::move(taken.own)});
  if (world.rank() != 0) return;
  add_figures(result, c, reports, taken.form);
  if (floor != nullptr && !c.beside) add_floor(result, reports, *floor);
}

}  // namespace ringside
