// Another project's command, as a translation onto `ringside run` and back.
#pragma once

#include <memory>
#include <set>
#include <stdexcept>

#include "bench/compat/child_run.hpp"
#include "bench/compat/flags.hpp"
#include "bench/compat/site.hpp"
#include "bench/model/errors.hpp"

namespace ringside::compat {

// A failure for which the original has an exit code of its own.
struct Refusal : std::runtime_error {
  Refusal(int code, const std::string& message) : std::runtime_error(message), exit_code(code) {}
  int exit_code;
};

// For start-up, and the least for a case, where the user gives no limit.
inline constexpr int kDefaultTimeoutS = 600;

// What a process lacks, by the original's rules.
struct Shortage {
  int exit_code = 0;   // 0 for nothing
  std::string reason;  // empty where the run may do without it
};

class DropIn : public ResultListener {
 public:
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

  // Called once the child has ended, if it got as far as `start`. Returns the exit code.
  virtual int finish(ExitCode code) = 0;

  [[nodiscard]] virtual bool started() const = 0;
};

// Null where nccl-tests has no such program.
std::unique_ptr<DropIn> make_nccl_test(const std::string& program);
std::unique_ptr<DropIn> make_ep_bench();

// Prints the sentence that a case has in `resolved.warning` as a comment, once for each sentence.
class Warnings {
 public:
  void print_new(const CaseResult& result);

 private:
  std::set<std::string> printed_;
};

// The members of a config's sweep that give these axes the case's values, each with a comma after it. Axes
// that do not apply are left out, and so are values that it would inherit.
std::string settings_of(const Case& c, std::initializer_list<std::string_view> axis_names,
                        const Case* inherited = nullptr);

}  // namespace ringside::compat
