#include "bench/measure/sampler.hpp"

#include <algorithm>
#include <utility>

namespace ringside {
namespace {

// Keeps queued work from starting until every rank has queued its own.
class Gate {
 public:
  Gate(Gpu* gpu, World& world) : gpu_(gpu), world_(world) {
    if (gpu_ != nullptr) {
      gpu_->hold();
    } else {
      world_.align();
    }
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    if (gpu_ != nullptr) gpu_->release();
  }

  void open() {
    if (gpu_ == nullptr) return;
    world_.align();
    std::exchange(gpu_, nullptr)->release();
  }

 private:
  Gpu* gpu_;  // null once open; a gate with no GPU is only a barrier
  World& world_;
};

// A held stream must not fill up, and nor must the library's own queue, or the host would wait for it.
size_t calls_to_queue_ahead(const Operation& operation, TimerKind timer) {
  constexpr size_t kRoomOnStream = 32;
  if (timer == TimerKind::Host || operation.blocks_host()) return 0;
  return std::min(kRoomOnStream, operation.calls_ahead());
}

}  // namespace

TimerKind reported_timer(const Case& c) { return runs_on_gpu(c) ? c.timer : TimerKind::Host; }

bool uses_cupti(const Case& c) { return c.timer == TimerKind::Cupti && c.memory == Memory::Device; }

std::unique_ptr<timers::Timer> make_timer(const Case& c, Machine& machine, TimerKind kind) {
  std::unique_ptr<timers::Timer> timer =
      kind == TimerKind::Host
          ? timers::make_host_timer([&device = machine.device(c.memory)] { device.synchronize(); })
          : machine.gpu()->make_timer(kind);
  if (kind == TimerKind::Cupti || !uses_cupti(c)) return timer;
  return timers::make_listing_timer(std::move(timer), machine.gpu()->make_timer(TimerKind::Cupti));
}

Sampler::Sampler(const Stage& stage, const SlotPlan& slots, TimerKind timer)
    : stage_(stage),
      slots_(slots),
      timer_(make_timer(stage.spec, stage.machine, timer)),
      calls_ahead_(calls_to_queue_ahead(stage.operation, timer)) {
  fill();
  stage.machine.world().agree();
  for (size_t phase = 0; phase < stage.workload.phases().size(); ++phase) {
    if (phase > 0) stage.workload.between_phases(stage.slot(0), 0);
    stage.operation.enqueue(phase, 0);
  }
  stage.device.synchronize();
  sequence_.emplace(stage, slots.timed);
  if (stage.spec.graph) warm_up(1);
  form_ = {.calls = sequence_->calls(),
           .back_to_back = stage.spec.mode == Mode::Throughput,
           .from_activities = timer == TimerKind::Cupti,
           .shared_clock = timer_->shares_clock()};
  for (const Sequence::Step& step : sequence_->steps()) form_.phases.push_back(step.phase);
}

void Sampler::warm_up(int calls) {
  stage_.machine.world().agree();
  for (size_t done = 0; done < static_cast<size_t>(calls); done += sequence_->calls()) sequence_->run(0);
  stage_.device.synchronize();
}

void Sampler::fill() {
  for (size_t slot = slots_.timed_slots(); slot-- > 0;) stage_.workload.fill(stage_.slot(slot), 0);
}

void Sampler::take(int samples, RankSamples& into) {
  constexpr size_t kCallsBetweenCollections = 2048;  // bounds the records that wait in memory
  const auto at_once = static_cast<int>(std::max<size_t>(2, kCallsBetweenCollections / sequence_->calls()));
  for (int left = samples; left > 0; left -= at_once) {
    for (int i = 0; i < std::min(left, at_once); ++i) take_one();
    into.add(timer_->collect(), form_);
  }
}

void Sampler::take_one() {
  if (stage_.workload.destroys_input()) fill();
  const std::vector<Sequence::Step>& steps = sequence_->steps();
  if (form_.back_to_back) return time_steps(steps);
  for (const Sequence::Step& step : steps) {
    if (step.phase > 0) stage_.workload.between_phases(stage_.slot(0), 0);
    time_steps({&step, 1});
  }
}

void Sampler::time_steps(std::span<const Sequence::Step> steps) {
  if (stage_.spec.cache == Cache::Cold) stage_.device.evict_cache();
  stage_.device.synchronize();
  Gate gate(calls_ahead_ > 0 ? stage_.machine.gpu() : nullptr, stage_.machine.world());
  for (const Sequence::Step& step : steps) {
    if (step.graph && step.first_call > 0)
      gate.open();  // launching a graph again may wait for its last launch
    timer_->begin(stage_.workload.phases()[step.phase]);
    sequence_->enqueue(step, [&](size_t call) {
      const bool ends_call = step.phase + 1 == stage_.workload.phases().size();
      if (ends_call && call + 1 >= calls_ahead_) gate.open();
    });
    timer_->end();
  }
  gate.open();
  stage_.device.synchronize();
  // A rank that went on to prepare its next sample would slow a peer that shares its memory.
  stage_.machine.world().agree();
}

}  // namespace ringside
