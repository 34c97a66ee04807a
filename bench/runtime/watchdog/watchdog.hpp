// Ends the job when a step outlasts its time, a rank has an emergency or a signal asks for it, whatever the
// main thread is stuck in.
//
// A rank at its deadline or in an emergency alarms the speakers: rank 0, rank 1 and the first rank on another
// host. Rank 0 then asks every rank where it is, names those that hold the job up, has that recorded, and
// tells all to exit. If it has not asked within a few seconds, the next speaker does so. Silence counts
// against a rank only if it answered the speaker's roll call at the start. While all is well nothing is sent.
#pragma once

#include <mutex>
#include <thread>

#include "bench/runtime/progress.hpp"
#include "bench/runtime/watchdog/emergency.hpp"
#include "bench/runtime/watchdog/side_channel.hpp"
#include "bench/runtime/watchdog/stall.hpp"

namespace ringside {

class Watchdog {
 public:
  using Record = std::function<void(const Outcome&)>;

  // On the main thread, before MPI starts. `record` is called on the speaker's watchdog thread.
  Watchdog(double timeout_s, Record record);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  [[nodiscard]] int ranks() const { return channel_.ranks(); }

  void connect(World& world);  // collective

  // Starts the clock again. It never returns once the job is ending.
  void begin(std::string step);

  // The job has failed and said why, so a signal only hastens its exit.
  void settle(ExitCode code) { settled_code_ = code; }

  // After MPI has ended: waits until it has on the other ranks too.
  void leave();

 private:
  using Clock = SideChannel::Clock;

  // What is known of another rank.
  struct Peer {
    std::atomic<bool> reachable = false;
    std::atomic<bool> left = false;
    bool lives = false;  // it has been heard from since a signal came
  };

  void watch();
  bool serve(Clock::time_point until);
  void serve_all(Clock::time_point until);
  int ping(const std::function<bool(const Peer&)>& is_awaited);
  void call_roll();
  [[nodiscard]] std::vector<int> speakers() const;
  const Whereabouts& whereabouts();
  void ask_all();
  void wait_for_speaker(Clock::time_point until);
  [[nodiscard]] ExitCode alarm_code() const;
  [[noreturn]] void inquire();
  std::optional<std::vector<StalledRank>> find_dead_ranks();
  [[noreturn]] void interrupt(int signal, int on_rank);
  [[noreturn]] void end_job(const Outcome& outcome);
  [[noreturn]] void tell_all_to_exit(ExitCode code);
  [[noreturn]] void end_process(ExitCode code);

  double timeout_s_;
  Record record_;
  Launcher launcher_ = find_launcher();
  MainThread main_thread_;
  SideChannel channel_{launcher_};
  StopSignals signals_;
  std::vector<Peer> peers_;  // once the channel is connected
  std::atomic<ExitCode> settled_code_ = ExitCode::Ok;
  std::atomic<bool> left_ = false;
  std::atomic<bool> released_ = false;
  std::atomic<Clock::time_point> heard_from_rank_0_{};

  std::mutex mutex_;  // for the next three
  std::string step_ = "start-up";
  Clock::time_point deadline_;
  bool stopping_ = false;

  // Only the watchdog's thread uses these.
  std::optional<uint64_t> progress_near_deadline_;
  std::optional<Note> alarm_;
  bool asked_ = false;
  bool calling_last_roll_ = false;
  std::optional<Whereabouts> whereabouts_;
  std::vector<Witness> witnesses_;

  std::thread thread_;
};

}  // namespace ringside
