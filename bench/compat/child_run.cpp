#include "bench/compat/drop_in.hpp"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "bench/formats/files.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/system/host.hpp"
#include "bench/system/launcher.hpp"
#include "bench/system/process.hpp"

namespace ringside::compat {
namespace {

namespace fs = std::filesystem;

void allow_every_cpu() {
  cpu_set_t every;
  std::memset(&every, 0xff, sizeof every);
  sched_setaffinity(0, sizeof every, &every);
}

// Open MPI follows SIGTERM with SIGKILL as soon as any rank has gone. So a sweeper waits outside the process
// group, and removes the folder if this process and its children die first.
class ScratchFolder {
 public:
  ScratchFolder() {
    const std::string failed = "cannot make the folder " + path_;
    check_errno(mkdtemp(path_.data()) != nullptr, failed);
    sweeper_ = fork_child(/*signal_at_end=*/0, failed);
    if (sweeper_ != 0) return;
    setsid();
    lifeline_.close_write_end();
    if (lifeline_.read().empty()) remove();
    _exit(0);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  ~ScratchFolder() {
    remove();
    if (kill(sweeper_, SIGKILL) == 0) waitpid(sweeper_, nullptr, 0);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  void remove() const {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string path_ = fs::path(variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR")) / "ringside-XXXXXX";
  Pipe lifeline_{/*flags=*/0};  // the children inherit it
  pid_t sweeper_ = 0;
};

// Runs in the child, before the program starts.
void set_up_child(const Job& job) {
  const Launcher launcher = find_launcher();
  // Open MPI binds a process to one core unless told otherwise, and each rank has a thread of NCCL's beside
  // it. Slurm's CPUs are the job's allowance, and stay as they are.
  if (cpu_set_t own; launcher.kind == Launcher::Kind::OpenMpi && job.own_ranks > 1 &&
                     sched_getaffinity(0, sizeof own, &own) == 0 && CPU_COUNT(&own) < 2 * job.own_ranks)
    allow_every_cpu();
  // The only task of an srun has nobody to join, and srun may offer no interface that this MPI knows.
  if (launcher.kind == Launcher::Kind::Slurm && launcher.ranks == 1) leave_outer_job();
  if (job.through_mpirun) {
    setpgid(0, 0);  // a terminal's Ctrl-C and our own signal would make two, and mpirun then leaves its ranks
    prepare_for_local_mpirun();
  }
  // With no launcher Open MPI would start a daemon, which only costs time and is one more thing to fail.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", /*overwrite=*/0);
  // NCCL goes on without a plugin that does not load, and so do the originals.
  setenv("RINGSIDE_NCCL_PLUGINS", "optional", /*overwrite=*/0);
  const int forked_ranks = job.through_mpirun ? 1 : job.own_ranks;
  setenv(kRanksPerProcessVariable, std::to_string(forked_ranks).c_str(), /*overwrite=*/1);
  for (const auto& [name, value] : job.environment) setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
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

// Passes on what the child has printed, such as NCCL's log. Only whole lines go, so none breaks into a row.
void pass_on(const Pipe& output, std::string& unprinted) {
  while (output.await(0)) unprinted += output.read();
  const size_t whole = unprinted.rfind('\n') + 1;
  print(std::string_view(unprinted).substr(0, whole));
  unprinted.erase(0, whole);
}

// Reads a run's folder while it is being written. Until `started_file` exists, it may be another job's.
class Follower {
 public:
  Follower(fs::path folder, fs::path started_file, const ResultListener& listener)
      : folder_(std::move(folder)), started_file_(std::move(started_file)), listener_(listener) {}

  void catch_up() {
    if (!journal_.is_open()) {
      if (!fs::exists(started_file_)) return;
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
  fs::path started_file_;
  const ResultListener& listener_;
  std::ifstream journal_;
  std::string line_;  // as much of one as has been written
};

}  // namespace

void print(std::string_view text) {
  check_errno(std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0,
              "cannot write to stdout");
}

int run_child(const Job& job, const ResultListener* listener) {
  // One of these ends this process only on leaving here, when the child and the scratch folder have gone.
  const HeldSignals signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGUSR1, SIGUSR2};
  std::optional<ScratchFolder> scratch;
  std::optional<Follower> follower;
  std::string config = "/dev/null";
  std::string started_file;
  std::string out = job.out.empty() ? variable("RINGSIDE_OUT") : job.out;
  if (listener != nullptr) {
    config = scratch.emplace().path() + "/config.json";
    write_file(config, job.config);
    if (out.empty()) out = scratch->path() + "/run";
    started_file = scratch->path() + "/started";
    follower.emplace(out, started_file, *listener);
  }
  const Pipe output;
  Child child(command_of(job, config), [&] {
    set_up_child(job);
    setenv("RINGSIDE_OUT", out.c_str(), /*overwrite=*/1);
    setenv(kFollowerVariable, started_file.c_str(), /*overwrite=*/1);
    redirect(STDIN_FILENO, job.through_mpirun ? "/dev/null" : config, O_RDONLY);
    if (listener != nullptr) dup2(output.write_end(), STDOUT_FILENO);
  });
  allow_every_cpu();  // a rank may have one core, and should not share it with us while it measures
  for (std::string unprinted; !signals.any_came();) {
    const std::optional<int> exit_code = child.exit_code();
    pass_on(output, unprinted);
    if (follower) follower->catch_up();
    if (exit_code) return *exit_code;
    output.await(/*timeout_ms=*/50);
  }
  return 128 + SIGTERM;
}

}  // namespace ringside::compat
