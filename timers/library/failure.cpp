#include "timers/library/failure.hpp"

#include <array>
#include <cstdio>
#include <mutex>

namespace ringside::timers {
namespace {

std::mutex one_call;
thread_local std::array<char, 512> last_error{};

}  // namespace

Outcome guarded(const std::function<void()>& call) noexcept {
  try {
    const std::lock_guard lock(one_call);
    call();
    return {};
  } catch (const std::exception& error) {
    std::snprintf(last_error.data(), last_error.size(), "%s", error.what());
    const auto* failure = dynamic_cast<const Failure*>(&error);
    return failure != nullptr ? failure->outcome : Outcome{RINGSIDE_TIMER_FAILED, kCuptiUnknown};
  }
}

}  // namespace ringside::timers

const char* ringside_timer_error() { return ringside::timers::last_error.data(); }
