#include "bench/runtime/watchdog/emergency.hpp"

#include <sys/eventfd.h>

#include <mutex>

namespace ringside::emergency {
namespace {

std::mutex mutex;  // for all of these
std::string raised_reason;
int wake_descriptor = -1;
std::function<void()> chosen_action;

}  // namespace

void raise(const std::string& reason) {
  const std::lock_guard lock(mutex);
  if (raised_reason.empty()) raised_reason = reason;
  eventfd_write(wake_descriptor, 1);
}

std::string reason() {
  const std::lock_guard lock(mutex);
  return raised_reason;
}

void set_wake_descriptor(int descriptor) {
  const std::lock_guard lock(mutex);
  wake_descriptor = descriptor;
}

void set_last_action(std::function<void()> action) {
  const std::lock_guard lock(mutex);
  chosen_action = std::move(action);
}

std::function<void()> last_action() {
  const std::lock_guard lock(mutex);
  return chosen_action;
}

}  // namespace ringside::emergency
