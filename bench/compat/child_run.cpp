#include "bench/compat/child_run.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>

#include "bench/compat/site.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/formats/run_folder.hpp"

namespace ringside::compat {
namespace {

namespace fs = std::filesystem;

constexpr int kCannotStart = 127;

void check(bool worked, const std::string& what) {
  if (!worked) throw std::system_error(errno, std::generic_category(), what);
}

void allow_every_cpu() {
  cpu_set_t every;
  std::memset(&every, 0xff, sizeof every);
  sched_setaffinity(0, sizeof every, &every);
}

// Open MPI binds a process to one core unless told otherwise, and each rank has a thread of NCCL's beside it.
// Slurm's CPUs are the job's allowance, and stay as they are.
void make_room_for(int ranks) {
  cpu_set_t own;
  if (ranks > 1 && !variable("OMPI_COMM_WORLD_SIZE").empty() && sched_getaffinity(0, sizeof own, &own) == 0 &&
      CPU_COUNT(&own) < 2 * ranks) {
    allow_every_cpu();
  }
}

// Keeps the signals that would end this process waiting until everything is tidied away.
class DeferredSignals {
 public:
  DeferredSignals() {
    std::signal(SIGCHLD, SIG_DFL);
    sigemptyset(&deferred_);
    for (const int signal : kSignals) {
      struct sigaction action {};
      if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaddset(&deferred_, signal);
    }
    sigprocmask(SIG_BLOCK, &deferred_, nullptr);
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals() { deliver(); }

  void deliver() const { sigprocmask(SIG_UNBLOCK, &deferred_, nullptr); }

  [[nodiscard]] static bool any_came() {
    sigset_t pending;
    sigpending(&pending);
    return std::any_of(kSignals.begin(), kSignals.end(),
                       [&](int signal) { return sigismember(&pending, signal); });
  }

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGUSR1, SIGUSR2};
  sigset_t deferred_{};
};

// Open MPI follows SIGTERM with SIGKILL as soon as any rank has gone. So a sweeper waits outside the process
// group, and removes the folder if this process and its children die first.
class ScratchFolder {
 public:
  ScratchFolder() {
    check(pipe(lifeline_.data()) == 0 && mkdtemp(path_.data()) != nullptr, "cannot make the folder " + path_);
    sweeper_ = fork();
    if (sweeper_ != 0) return;
    setsid();
    close(lifeline_[1]);
    if (char none = 0; read(lifeline_[0], &none, 1) == 0) remove();
    _exit(0);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  ~ScratchFolder() {
    remove();
    if (sweeper_ > 0 && kill(sweeper_, SIGKILL) == 0) waitpid(sweeper_, nullptr, 0);
    for (const int end : lifeline_) close(end);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  void remove() const {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string path_ = fs::path(variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR")) / "ringside-XXXXXX";
  std::array<int, 2> lifeline_{};
  pid_t sweeper_ = 0;
};

class Child {
 public:
  // `prepare` runs in the child.
  Child(std::vector<std::string> words, const std::function<void()>& prepare) : id_(fork()) {
    check(id_ >= 0, "cannot start " + words[0]);
    if (id_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    prepare();
    std::vector<char*> pointers(words.size() + 1);
    std::transform(words.begin(), words.end(), pointers.begin(),
                   [](std::string& word) { return word.data(); });
    execvp(pointers[0], pointers.data());
    fmt::print(stderr, "ringside: cannot start {}: {}\n", words[0], std::strerror(errno));
    _exit(kCannotStart);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    constexpr int kGraceMs = 10'000;
    if (!exit_code()) kill(id_, SIGTERM);
    for (int waited_ms = 0; !exit_code(); ++waited_ms) {
      if (waited_ms == kGraceMs) kill(id_, SIGKILL);
      usleep(1000);
    }
  }

  // Absent while it runs.
  std::optional<int> exit_code() {
    if (int status = 0; !exit_code_ && waitpid(id_, &status, WNOHANG) == id_)
      exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return exit_code_;
  }

 private:
  pid_t id_;
  std::optional<int> exit_code_;
};

void leave_outer_job() {
  constexpr auto kOfOuterJob =
      name_list("SLURM_", "PBS_", "LSB_", "PMI_", "PMIX_", "OMPI_COMM_WORLD_", "OMPI_UNIVERSE_SIZE",
                "OMPI_MCA_orte_", "OMPI_MCA_ess", "OMPI_MCA_pmix", "PRTE_LAUNCHED");
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry)
    names.emplace_back(*entry, std::strcspn(*entry, "="));
  for (const std::string& name : names) {
    const auto begins = [&](std::string_view prefix) { return name.starts_with(prefix); };
    if (std::any_of(kOfOuterJob.begin(), kOfOuterJob.end(), begins)) unsetenv(name.c_str());
  }
}

// It has nobody to join, and srun may offer no interface that this MPI knows.
bool is_sruns_only_task() {
  const Launcher launcher = find_launcher();
  return launcher.ranks == 1 && launcher.ranks_variable != nullptr &&
         std::string_view(launcher.ranks_variable).starts_with("SLURM_");
}

// Makes this process fit to be a launcher of local ranks, though it may be a rank or a batch job itself.
void become_launcher() {
  setpgid(0, 0);  // a terminal's Ctrl-C and our own signal would make two, and mpirun then leaves its ranks
  leave_outer_job();
  for (const auto& [name, value] : {std::pair{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                                    {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                                    {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
                                    {"OMPI_MCA_hwloc_base_binding_policy", "none"},
                                    {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
                                    {"PRTE_MCA_hwloc_default_binding_policy", "none"}}) {
    setenv(name, value, /*overwrite=*/0);
  }
}

// Every rank must have the same arguments, so where others start the ranks, the config is rank 0's stdin.
std::vector<std::string> command_of(const Job& job, const std::string& config) {
  const fs::path program =
      fs::read_symlink("/proc/self/exe").parent_path() / RINGSIDE_LIBEXEC_TO_BIN / "ringside";
  std::vector<std::string> words{program.lexically_normal(), "run",
                                 job.through_mpirun ? config : "/dev/stdin", "--timeout",
                                 std::to_string(job.timeout_s)};
  if (!job.through_mpirun) return words;
  const std::string launcher = variable("RINGSIDE_MPIEXEC");
  words.insert(words.begin(), {launcher.empty() ? "mpirun" : launcher, "-host", "localhost", "-n",
                               std::to_string(job.own_ranks)});
  return words;
}

// The child's stdout. Its own table is dropped, and the rest, such as NCCL's log, is passed on.
class Output {
 public:
  Output() {
    check(pipe2(ends_.data(), O_CLOEXEC) == 0, "cannot make a pipe");
    fcntl(ends_[0], F_SETFL, O_NONBLOCK);
  }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() {
    for (const int end : ends_) close(end);
  }

  void become_stdout() const { dup2(ends_[1], STDOUT_FILENO); }

  void wait() const {
    constexpr int kLookAgainMs = 50;
    pollfd readable{ends_[0], POLLIN, 0};
    poll(&readable, 1, kLookAgainMs);
  }

  void pass_on() {
    std::array<char, 4096> block{};
    for (ssize_t got = 0; (got = read(ends_[0], block.data(), block.size())) > 0;)
      text_.append(block.data(), got);
    const std::string lines = text_.substr(0, text_.rfind('\n') + 1);
    text_.erase(0, lines.size());
    for (const std::string_view line : split(lines, '\n')) {
      has_table_ |= line.starts_with("op ");
      if (!line.empty() && !is_table(line)) print(fmt::format("{}\n", line));
    }
  }

  // The child prints its column headings once the folder is its own and has its report.
  [[nodiscard]] bool has_table() const { return has_table_; }

 private:
  static bool is_table(std::string_view line) {
    const std::string_view word = line.substr(0, line.find(' '));
    if (word == "#") return !line.starts_with("# warning:");
    return word.empty() || word == "op" || std::count(kNames<Op>.begin(), kNames<Op>.end(), word) > 0;
  }

  std::array<int, 2> ends_{};
  std::string text_;
  bool has_table_ = false;
};

// Reads a run's folder while it is being written.
class Follower {
 public:
  Follower(fs::path folder, ResultListener& listener) : folder_(std::move(folder)), listener_(listener) {}

  void catch_up() {
    if (!journal_.is_open()) {
      listener_.start(read_run(folder_).run);
      journal_.open(folder_ / "cases.jsonl");
    }
    journal_.clear();
    for (std::string part; std::getline(journal_, part);) {
      line_ += part;
      if (journal_.eof()) break;
      CaseResult result = case_from_json(std::exchange(line_, {}), "cases.jsonl");
      locate_rank_lists(folder_, result);
      load_rank_lists(result);
      listener_.add(result);
    }
  }

 private:
  fs::path folder_;
  ResultListener& listener_;
  std::ifstream journal_;
  std::string line_;  // as much of one as has been written
};

}  // namespace

void print(std::string_view text) {
  check(std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0,
        "cannot write to stdout");
}

int run_child(const Job& job, ResultListener* listener) {
  const DeferredSignals signals;
  std::optional<ScratchFolder> scratch;
  std::optional<Follower> follower;
  std::string config = "/dev/null";
  std::string out = job.out.empty() ? variable("RINGSIDE_OUT") : job.out;
  if (listener != nullptr) {
    config = scratch.emplace().path() + "/config.json";
    write_file(config, job.config);
    if (out.empty()) out = scratch->path() + "/run";
    follower.emplace(out, *listener);
  }
  Output output;
  Child child(command_of(job, config), [&] {
    make_room_for(job.own_ranks);
    if (is_sruns_only_task()) leave_outer_job();
    if (job.through_mpirun) become_launcher();
    // With no launcher Open MPI would start a daemon, which only costs time and is one more thing to fail.
    setenv("OMPI_MCA_ess_singleton_isolated", "1", /*overwrite=*/0);
    setenv(kRanksPerProcessVariable, std::to_string(job.through_mpirun ? 1 : job.own_ranks).c_str(),
           /*overwrite=*/1);
    setenv("RINGSIDE_NCCL_PLUGINS", "optional",
           /*overwrite=*/0);  // NCCL goes on without one, as do the originals
    setenv("RINGSIDE_OUT", out.c_str(), /*overwrite=*/1);
    for (const auto& [name, value] : job.environment) setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
    dup2(open(job.through_mpirun ? "/dev/null" : config.c_str(), O_RDONLY), STDIN_FILENO);
    if (listener != nullptr) output.become_stdout();
    signals.deliver();
  });
  allow_every_cpu();  // a rank may have one core, and should not share it with us while it measures
  while (!DeferredSignals::any_came()) {
    const std::optional<int> exit_code = child.exit_code();
    output.pass_on();
    if (follower && output.has_table()) follower->catch_up();
    if (exit_code) return *exit_code;
    output.wait();
  }
  return 128 + SIGTERM;
}

}  // namespace ringside::compat
