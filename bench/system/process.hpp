// Child processes.
#pragma once

#include <fcntl.h>

#include <array>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace ringside {

// Returns the child's id, and 0 in the child. The child gets `signal_at_end` when the calling thread ends,
// however that happens; with 0 it lives on. Throws std::system_error with the text `what`.
pid_t fork_child(int signal_at_end, const std::string& what);

// Makes `stream`, such as STDIN_FILENO, the file opened with these flags. Throws std::system_error.
void redirect(int stream, const std::filesystem::path& file, int flags);

class Pipe {
 public:
  explicit Pipe(int flags = O_CLOEXEC);
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe();

  [[nodiscard]] int write_end() const { return ends_[1]; }
  void close_write_end();

  // `read` waits for up to a page of bytes, and gives none once every write end is closed. `await` says
  // whether it can return at once, after waiting no longer than this.
  [[nodiscard]] std::string read() const;
  bool await(int timeout_ms) const;  // NOLINT(modernize-use-nodiscard)

 private:
  std::array<int, 2> ends_{};
};

// Holds these signals back while it lives. One that is ignored, as under nohup, stays ignored.
class HeldSignals {
 public:
  HeldSignals(std::initializer_list<int> signals);
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();  // delivers those that came and were not taken

  [[nodiscard]] bool any_came() const;
  // Waits up to a tenth of a second for one, and returns it.
  std::optional<int> take();

 private:
  sigset_t held_{};
  sigset_t before_{};
};

// Another program. It is stopped when this object goes, and gets SIGTERM if this process is killed.
class Child {
 public:
  // `prepare` runs in the child, before the program is looked up on its PATH. Throws std::runtime_error
  // where either fails.
  Child(std::vector<std::string> arguments, const std::function<void()>& prepare);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // As a shell gives it: 128 and the number, for a signal. Absent while it runs.
  std::optional<int> exit_code();

  // If the child leads a process group, all of it gets the signal, such as a launcher that a script started.
  void send(int signal) const;
  // The first call sends SIGTERM. Calls from 10 s later, time for a launcher to end its ranks, send SIGKILL.
  void press_to_stop();

 private:
  pid_t id_ = 0;
  std::optional<int> exit_code_;
  std::optional<std::chrono::steady_clock::time_point> kill_from_;
};

struct ProcessSpec {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;  // NAME=VALUE, over this process's own
  std::filesystem::path log;             // takes its stdout and stderr
  std::optional<double> timeout_s;       // after which it is pressed to stop
};

struct ProcessEnd {
  int exit_code = 0;         // as Child gives it
  bool interrupted = false;  // this process was asked to stop, and passed that on
  bool timed_out = false;
};

// Runs a child to its end, in a process group of its own. Throws InputError where it cannot be started.
ProcessEnd run_process(const ProcessSpec& spec);

}  // namespace ringside
