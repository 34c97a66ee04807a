// The kt_* functions, for programs written against MSCCL++'s kernel timer.
#include <unordered_map>
#include <utility>

#include "timers/library/failure.hpp"
#include "timers/library/recording.hpp"

using namespace ringside::timers;

namespace {

struct Total {
  long launches = 0;
  int64_t time_ns = 0;
};

struct State {
  std::unique_ptr<Recording> recording;
  std::unordered_map<const std::string*, Total> total_of_symbol;
};

// Never destroyed, so that a recording which is never stopped makes no call to CUPTI while the process exits.
State& state() {
  static auto* const only = new State;
  return *only;
}

Total total_matching(const char* part) {
  Total sum;
  guarded([&] {
    if (part == nullptr) throw misuse("a kernel's name cannot be NULL");
    for (const auto& [symbol, total] : state().total_of_symbol) {
      if (symbol->find(part) == std::string::npos) continue;
      sum.launches += total.launches;
      sum.time_ns += total.time_ns;
    }
  });
  return sum;
}

}  // namespace

int kt_start() {
  const auto start = [] {
    state() = {};
    state().recording = start_recording(Recording::Detail::Kernels);
  };
  return guarded(start).cupti_result;
}

int kt_stop() {
  const auto stop = [] {
    const std::unique_ptr<Recording> ended = std::move(state().recording);
    if (!ended) return;
    for (const Launched& kernel : ended->finish().activities) {
      if (kernel.kind != ActivityKind::Kernel || !has_times(kernel.activity)) continue;
      Total& total = state().total_of_symbol[kernel.symbol];
      ++total.launches;
      total.time_ns += kernel.activity.end_ns - kernel.activity.start_ns;
    }
  };
  return guarded(stop).cupti_result;
}

double kt_get_avg_us(const char* part) {
  const Total total = total_matching(part);
  return total.launches == 0
             ? 0
             : 1e-3 * static_cast<double>(total.time_ns) / static_cast<double>(total.launches);
}

long kt_get_count(const char* part) { return total_matching(part).launches; }
