// How errors cross the C interface.
#pragma once

#include <ringside/timer.h>

#include <functional>
#include <stdexcept>
#include <string>

namespace ringside::timers {

// CUptiResult's numbers, which a build without CUDA needs too.
inline constexpr int kCuptiInvalidOperation = 7;
inline constexpr int kCuptiNotInitialized = 15;
inline constexpr int kCuptiUnknown = 999;

struct Outcome {
  ringside_timer_status status = RINGSIDE_TIMER_OK;
  int cupti_result = 0;
};

struct Failure : std::runtime_error {
  Failure(Outcome outcome_, const std::string& text) : std::runtime_error(text), outcome(outcome_) {}
  Outcome outcome;
};

inline Failure misuse(const std::string& text) {
  return {{RINGSIDE_TIMER_MISUSE, kCuptiInvalidOperation}, text};
}

inline Failure no_gpu(const std::string& reason) {
  return {{RINGSIDE_TIMER_NO_GPU, kCuptiNotInitialized}, "there is no GPU to time: " + reason};
}

// Runs one call of the interface at a time, and keeps the text of what it throws for ringside_timer_error.
Outcome guarded(const std::function<void()>& call) noexcept;

}  // namespace ringside::timers
