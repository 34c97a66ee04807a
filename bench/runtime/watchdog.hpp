// Ends the process when a step outlasts its time, whatever the main thread is stuck in.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace ringside {

class Watchdog {
 public:
  // At a deadline, `last_words` gets the name of the step, on the watchdog's thread. The process then
  // exits 4.
  Watchdog(double seconds_per_step, std::function<void(const std::string& step)> last_words);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // Starts the clock again.
  void begin(std::string step);

 private:
  void watch();

  std::chrono::steady_clock::duration allowance_;
  std::function<void(const std::string&)> last_words_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::string step_ = "start-up";
  std::chrono::steady_clock::time_point deadline_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace ringside
