// A failure that the main thread cannot report, because it waits for work that will never end. The watchdog
// then ends the job. Any thread may call these.
#pragma once

#include <functional>
#include <string>

namespace ringside::emergency {

// Only the first reason is kept.
void raise(const std::string& reason);

// Empty until one is raised.
std::string reason();

// `raise` writes to this eventfd; -1 for none.
void set_wake_descriptor(int descriptor);

// What to do just before the watchdog ends this process, such as stopping kernels that wait for ever. The
// main thread has then been stopped for good. The action must take no more than a second or so.
void set_last_action(std::function<void()> action);
std::function<void()> last_action();

}  // namespace ringside::emergency
