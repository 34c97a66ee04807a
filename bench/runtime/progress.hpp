// How far this rank has got. Its main thread writes it, and the watchdog's thread reads it.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace ringside {

class Progress {
 public:
  // Each text is a literal. A `part` is a phase of the workload, such as "dispatch", or empty.
  void enter(const char* phase) {
    phase_.store(phase, kOrder);
    part_.store("", kOrder);
    dozes_.store(false, kOrder);
  }
  // A phase in which a rank that waits for others may sleep, as it does while MPI starts or ends.
  void enter_dozing(const char* phase) {
    enter(phase);
    dozes_.store(true, kOrder);
  }
  void count_call(const char* part) {
    part_.store(part, kOrder);
    step(calls_);
  }
  void arrive_or_depart() { step(meetings_); }

  // Counts arrivals and departures, so it is odd during a meeting.
  [[nodiscard]] uint64_t meetings() const { return meetings_.load(kOrder); }
  [[nodiscard]] uint64_t calls() const { return calls_.load(kOrder); }
  [[nodiscard]] bool dozes() const { return dozes_.load(kOrder); }
  [[nodiscard]] std::string phase_text() const {
    const std::string part = part_.load(kOrder);
    return phase_.load(kOrder) + (part.empty() ? "" : " (" + part + ")");
  }

 private:
  static constexpr auto kOrder = std::memory_order_relaxed;

  // With one writer this needs no locked instruction, so a timed call pays for a plain store.
  static void step(std::atomic<uint64_t>& count) { count.store(count.load(kOrder) + 1, kOrder); }

  std::atomic<uint64_t> meetings_ = 0;
  std::atomic<uint64_t> calls_ = 0;
  std::atomic<const char*> phase_ = "reading the arguments";
  std::atomic<const char*> part_ = "";
  std::atomic<bool> dozes_ = false;
};

// A process is one rank.
inline Progress own_progress;

// Lasts as long as a call that every rank makes, in the same order.
struct Meeting {
  Meeting() { own_progress.arrive_or_depart(); }
  Meeting(const Meeting&) = delete;
  Meeting& operator=(const Meeting&) = delete;
  ~Meeting() { own_progress.arrive_or_depart(); }
};

}  // namespace ringside
