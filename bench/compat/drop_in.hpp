// Another project's command, as a translation onto `ringside run` and back.
#pragma once

#include <functional>
#include <utility>

#include "bench/compat/flags.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/result.hpp"
#include "bench/ops/backend_table.hpp"
#include "bench/system/host.hpp"
#include "bench/system/launcher.hpp"

namespace ringside::compat {

// `ringside run` as a child of this process, with its results read as they are written.
struct Job {
  std::string config;           // only rank 0's is read
  int timeout_s = 0;            // for start-up, and for one case
  int own_ranks = 1;            // that this process stands for
  bool through_mpirun = false;  // the child is a launcher that starts those; otherwise it forks them
  std::string out;              // where the results stay; empty for $RINGSIDE_OUT, or else nowhere
  std::vector<std::pair<std::string, std::string>> environment;
};

// An exception from either call ends the child.
struct ResultListener {
  std::function<void(const RunInfo&)> start;
  std::function<void(const CaseResult&)> add;
};

// Returns the child's exit code, as a shell gives it. Only rank 0 has results, and so a listener. A signal is
// passed on, and ends this process once the child has gone.
int run_child(const Job& job, const ResultListener* listener);

// To stdout, at once. Throws std::system_error.
void print(std::string_view text);

// A failure for which the original has an exit code of its own.
struct Refusal : std::runtime_error {
  Refusal(int code, const std::string& message) : std::runtime_error(message), exit_code(code) {}
  int exit_code;
};

// For start-up, and the least for a case, where the user gives no limit.
inline constexpr int kDefaultTimeoutS = 600;

// What this process can tell without starting MPI. The first GPU stands for all.
struct Gpus {
  int count = 0;
  int sms = 0;
  int major = 0;
  int64_t memory_bytes = 0;
  std::string problem;  // why none can be used; empty where one can, or where nobody has looked
};

// The GPUs that a process lacks, by the original's rules.
struct Shortage {
  int exit_code = 0;   // the original's for it; 0 where nothing is lacking
  std::string reason;  // empty where Ringside may do without them; `exit_code` then counts only if it cannot
};

class DropIn {
 public:
  virtual ~DropIn() = default;

  [[nodiscard]] virtual std::string original() const = 0;
  virtual std::vector<Flag> flags() = 0;

  // Called on every rank, so that all refuse the same input. On MPI, only rank 0 has looked for GPUs.
  virtual Job plan(const Launcher& launch, const Gpus& gpus) = 0;

  [[nodiscard]] virtual int start_up_timeout_s() const { return kDefaultTimeoutS; }
  [[nodiscard]] virtual int exit_code_without_gpu() const = 0;

  // Called after `plan`, where the run needs GPUs and this process has some.
  [[nodiscard]] virtual Shortage too_few_gpus(const Launcher& /*launch*/, const Gpus& /*gpus*/) const {
    return {};
  }

  // The original's exit code for one of `ringside run`'s.
  [[nodiscard]] virtual int translate(ExitCode code) const = 0;

  // On rank 0, as the run begins, and as each case ends. An exception from either ends the run.
  virtual void start(const RunInfo& run) = 0;
  virtual void add(const CaseResult& result) = 0;

  // Called once the child has ended, if it got as far as `start`. Returns the exit code.
  virtual int finish(ExitCode code) = 0;
};

// Null where nccl-tests has no such program.
std::unique_ptr<DropIn> make_nccl_test(const std::string& program);
std::unique_ptr<DropIn> make_ep_bench();

// $RINGSIDE_BACKEND, where it is set. Throws InputError.
std::optional<BackendKind> named_backend();

// A case on that, or else on `by_default`. Only MPI does without a GPU. Throws InputError.
Case case_on_backend(const Gpus& gpus, BackendKind by_default);

// The members of a config's sweep that give these axes the case's values, each with a comma after it. Axes
// that do not apply are left out, and so are values that it would inherit.
std::string settings_of(const Case& c, std::initializer_list<std::string_view> axis_names,
                        const Case* inherited = nullptr);

}  // namespace ringside::compat
