#include "bench/measure/sampler.hpp"

namespace ringside {
namespace {

// Keeps the lanes' queued work from starting until every rank has queued its own. With no lanes to hold, it
// is only a barrier.
class Gate {
 public:
  Gate(std::span<const Lane> held, World& world) : held_(held), world_(world) {
    if (held.empty()) world_.align();
    for (const Lane& lane : held) lane.device.gpu()->hold();
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { release(); }

  void open() {
    if (!held_.empty()) world_.align();
    release();
  }

 private:
  void release() {
    for (const Lane& lane : held_) lane.device.gpu()->release();
    held_ = {};
  }

  std::span<const Lane> held_;
  World& world_;
};

// A held stream must not fill up, and nor must the library's own queue, or the host would wait for it.
size_t calls_to_queue_ahead(std::span<const Lane> lanes, TimerKind timer) {
  constexpr size_t kRoomOnStream = 32;
  size_t calls = timer == TimerKind::Host ? 0 : kRoomOnStream;
  for (const Lane& lane : lanes) calls = std::min(calls, lane.operation->calls_ahead());
  if (calls == 0 && lanes.size() > 1)
    throw Unsupported(
        "work on several streams cannot wait for the host, so it needs the timer cupti or events");
  return calls;
}

std::unique_ptr<timers::Timer> make_timer(const Lane& lane, TimerKind kind) {
  Device& device = lane.device;
  std::unique_ptr<timers::Timer> timer = kind == TimerKind::Host
                                             ? timers::make_host_timer([&device] { device.synchronize(); })
                                             : device.gpu()->make_timer(kind);
  if (kind == TimerKind::Cupti || !uses_cupti(lane.spec)) return timer;
  return timers::make_listing_timer(std::move(timer), device.gpu()->make_timer(TimerKind::Cupti));
}

}  // namespace

TimerKind reported_timer(const Case& c) { return runs_on_gpu(c) ? c.sampling.timer : TimerKind::Host; }

bool uses_cupti(const Case& c) { return c.sampling.timer == TimerKind::Cupti && c.memory == Memory::Device; }

Sampler::Sampler(std::span<const Lane> lanes, World& world, TimerKind timer)
    : lanes_(lanes),
      how_(lanes[0].spec.sampling),
      world_(world),
      timer_(make_timer(lanes[0], timer)),
      calls_ahead_(calls_to_queue_ahead(lanes, timer)) {
  fill();
  world.agree();
  for (const Lane& lane : lanes) {
    for (size_t step = 0; step < lane.outline().steps.size(); ++step) {
      own_progress.count_call("");
      lane.workload->before_step(step, lane.slot(0), 0);
      lane.operation->enqueue(step, 0);
    }
    lane.device.synchronize();
  }
  for (const Lane& lane : lanes) sequences_.emplace_back(lane, lane.slots.timed, /*apart=*/lanes.size() > 1);
  if (how_.graph) warm_up(1);

  const Outline& outline = lanes[0].outline();
  form_ = {.calls = sequences_[0].calls(),
           .back_to_back = how_.mode == Mode::Throughput || lanes.size() > 1 || outline.unbroken,
           .from_activities = timer == TimerKind::Cupti,
           .shared_clock = timer_->shares_clock(),
           .has_skew = outline.has_skew,
           .lists_steps = !outline.listed.empty()};
  lay_out_steps();
}

// The lanes take turns call by call, so that none is left behind when the gate opens.
void Sampler::lay_out_steps() {
  for (const Sequence& sequence : sequences_) {
    const Outline& outline = sequence.lane().outline();
    for (const Sequence::Step& step : sequence.steps()) {
      steps_.push_back(
          {.sequence = &sequence,
           .own = &step,
           .phase = form_.phases.size() + outline.steps[step.index].phase,
           .ends_call = &sequence == &sequences_.back() && step.index + 1 == outline.steps.size()});
    }
    form_.phases.insert(form_.phases.end(), outline.phases.begin(), outline.phases.end());
  }
  std::ranges::stable_sort(steps_, {}, [](const Step& step) { return step.own->first_call; });
  for (const Step& step : steps_) form_.phase_of_region.push_back(step.phase);
}

void Sampler::warm_up(int calls) {
  world_.agree();
  for (size_t done = 0; done < static_cast<size_t>(calls); done += sequences_[0].calls()) {
    for (const Sequence& sequence : sequences_) sequence.run(0);
  }
  synchronize();
}

void Sampler::fill() {
  for (const Lane& lane : lanes_) {
    for (size_t slot = lane.slots.timed_slots(); slot-- > 0;) lane.workload->fill(lane.slot(slot), 0);
  }
}

void Sampler::take(int samples, RankSamples& into) {
  constexpr size_t kCallsBetweenCollections = 2048;  // bounds the records that wait in memory
  const size_t calls = std::max(form_.calls, steps_.size());
  const auto at_once = static_cast<int>(std::max<size_t>(2, kCallsBetweenCollections / calls));
  for (int left = samples; left > 0; left -= at_once) {
    const int now = std::min(left, at_once);
    for (int i = 0; i < now; ++i) take_one();
    into.add(now, timer_->collect(), form_);
  }
}

void Sampler::take_one() {
  if (std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.outline().destroys_input; })) fill();
  if (form_.back_to_back) return time_steps(steps_);
  for (const Step& step : steps_) {
    lanes_[0].workload->before_step(step.own->index, lanes_[0].slot(0), 0);
    time_steps({&step, 1});
  }
}

void Sampler::time_steps(std::span<const Step> steps) {
  if (how_.cache == Cache::Cold) lanes_[0].device.evict_cache();
  synchronize();
  Gate gate(calls_ahead_ > 0 ? lanes_ : std::span<const Lane>(), world_);
  for (const Step& step : steps) {
    const Lane& lane = step.sequence->lane();
    // Launching a graph again may wait for its last launch.
    if (step.own->graph && step.own->first_call > 0) gate.open();
    timer_->begin(lane.outline().steps[step.own->index].label, lane.device.stream());
    step.sequence->enqueue(*step.own, [&](size_t call) {
      if (step.ends_call && call + 1 >= calls_ahead_) gate.open();
    });
    timer_->end();
  }
  gate.open();
  synchronize();
  // A rank that went on to prepare its next sample would slow a peer that shares its memory.
  world_.agree();
}

void Sampler::synchronize() {
  for (const Lane& lane : lanes_) lane.device.synchronize();
}

}  // namespace ringside
