// How far this rank has got. Its main thread writes it, and the watchdog's thread reads it.
#pragma once

#include <atomic>
#include <cstdint>

namespace ringside {

class Progress {
 public:
  // Lasts as long as a call that every rank makes, in the same order.
  class Meeting {
   public:
    explicit Meeting(Progress& progress) : progress_(progress) { step(progress_.meetings_); }
    Meeting(const Meeting&) = delete;
    Meeting& operator=(const Meeting&) = delete;
    ~Meeting() { step(progress_.meetings_); }

   private:
    Progress& progress_;
  };

  // Each text is a literal. A `part` is a phase of the workload, such as "dispatch", or empty.
  void enter(const char* phase) {
    phase_.store(phase, kOrder);
    part_.store("", kOrder);
  }
  void count_call(const char* part) {
    part_.store(part, kOrder);
    step(calls_);
  }

  // Counts arrivals and departures, so it is odd during a meeting.
  [[nodiscard]] uint64_t meetings() const { return meetings_.load(kOrder); }
  [[nodiscard]] uint64_t calls() const { return calls_.load(kOrder); }
  [[nodiscard]] const char* phase() const { return phase_.load(kOrder); }
  [[nodiscard]] const char* part() const { return part_.load(kOrder); }

 private:
  static constexpr auto kOrder = std::memory_order_relaxed;

  // With one writer this needs no locked instruction, so a timed call pays for a plain store.
  static void step(std::atomic<uint64_t>& count) { count.store(count.load(kOrder) + 1, kOrder); }

  std::atomic<uint64_t> meetings_ = 0;
  std::atomic<uint64_t> calls_ = 0;
  std::atomic<const char*> phase_ = "reading the arguments";
  std::atomic<const char*> part_ = "";
};

// A process is one rank.
inline Progress own_progress;

}  // namespace ringside
