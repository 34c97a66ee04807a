// Does the work of the command by whose name it was started.
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "bench/compat/drop_in.hpp"

namespace ringside::compat {
namespace {

// A launcher ends every rank when one fails, and takes that one's exit code. Rank 0 must get there first.
// Under a launcher that is not known every process takes itself for rank 0, and only PMIx knows better.
void let_rank_0_finish(const Launcher& launch) {
  constexpr unsigned kGraceS = 5;
  const bool later_by_pmix = launch.ranks_variable == nullptr && std::atoi(variable("PMIX_RANK").c_str()) > 0;
  if (launch.rank != 0 || later_by_pmix) sleep(kGraceS);
}

// Stands in for the command where rank 0 lacks its GPUs, so that no table begins.
class Refuser : public ResultListener {
 public:
  explicit Refuser(Shortage shortage) : shortage_(std::move(shortage)) {}
  void start(const RunInfo& /*run*/) override { throw Refusal(shortage_.exit_code, shortage_.reason); }
  void add(const CaseResult& /*result*/) override {}

 private:
  Shortage shortage_;
};

Gpus gpus_in_time(const DropIn& command) {
  const int timeout_s = command.start_up_timeout_s();
  if (const std::optional<Gpus> gpus = find_gpus(timeout_s)) return *gpus;
  throw Refusal(command.translate(ExitCode::Timeout),
                fmt::format("the NVIDIA driver on {} did not answer within {} s", host_name(), timeout_s));
}

Shortage shortage_of(const DropIn& command, const Launcher& launch, const Gpus& gpus) {
  if (named_backend() == BackendKind::Mpi) return {};
  if (gpus.problem.empty()) return command.too_few_gpus(launch, gpus);
  return {command.exit_code_without_gpu(),
          fmt::format("no usable GPU on {}: {}; RINGSIDE_BACKEND=mpi measures host memory instead",
                      host_name(), gpus.problem)};
}

// A process that lacks its GPUs still joins the others, which would otherwise wait for it under srun. Once
// they have failed together it leaves first, so that the launcher takes its exit code.
int run_job(DropIn& command, const std::string& name, const Launcher& launch) {
  const bool speaks = launch.rank == 0;
  const Gpus gpus = speaks || named_backend() != BackendKind::Mpi ? gpus_in_time(command) : Gpus();
  const Job job = command.plan(launch, gpus);
  const Shortage shortage = shortage_of(command, launch, gpus);
  const bool doomed = !shortage.reason.empty();
  if (doomed && launch.ranks == 1) throw Refusal(shortage.exit_code, shortage.reason);
  Refuser refuser(shortage);
  ResultListener* listener = doomed ? static_cast<ResultListener*>(&refuser) : &command;
  const int status = run_child(job, speaks ? listener : nullptr);
  const bool orderly = status <= static_cast<int>(ExitCode::Inconclusive);
  if (status > 128) {
    fmt::print(stderr, "{}: signal {} ended rank {}\n", name, status - 128, launch.rank * job.own_ranks);
  }
  const ExitCode code = orderly ? static_cast<ExitCode>(status) : ExitCode::Failure;
  if (command.started()) return command.finish(code);
  if (code == ExitCode::Ok && job.through_mpirun)
    throw std::runtime_error("the launcher ended without starting the ranks; check RINGSIDE_MPIEXEC");
  const bool refused = orderly && (code == ExitCode::Failure || code == ExitCode::BadInput);
  if (refused && shortage.exit_code != 0) {
    if (doomed) fmt::print(stderr, "{}: {}\n", name, shortage.reason);
    if (!doomed) sleep(1);  // if a table has begun, GPUs were not the cause, and rank 0 has the verdict
    return shortage.exit_code;
  }
  if (refused && launch.ranks > 1 && named_backend() != BackendKind::Mpi) sleep(2);  // for such a process
  if (orderly && code != ExitCode::Ok) let_rank_0_finish(launch);
  return command.translate(code);
}

int run(DropIn& command, const std::string& name, const Launcher& launch, std::span<char*> command_line) {
  const std::vector<Flag> flags = command.flags();
  if (read_flags(flags, command_line)) return run_job(command, name, launch);
  if (launch.rank == 0) {
    print(fmt::format("USAGE: {} [FLAGS]\nRingside's stand-in for this program of {}.\n\n{}", name,
                      command.original(), describe_flags(flags)));
  }
  return 0;
}

int dispatch(std::span<char*> command_line) {
  const std::string name(split(command_line[0], '/').back());
  const auto command = name == "mscclpp_ep_bench" ? make_ep_bench() : make_nccl_test(name);
  if (!command) {
    fmt::print(stderr, "{}: start it through one of the links beside it, such as all_reduce_perf\n", name);
    return static_cast<int>(ExitCode::BadInput);
  }
  const Launcher launch = find_launcher();
  try {
    return run(*command, name, launch, command_line);
  } catch (const std::exception& error) {
    let_rank_0_finish(launch);
    fmt::print(stderr, "{}: {}\n", name, error.what());
    if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return refusal->exit_code;
    return command->translate(dynamic_cast<const InputError*>(&error) != nullptr ? ExitCode::BadInput
                                                                                 : ExitCode::Failure);
  }
}

}  // namespace
}  // namespace ringside::compat

int main(int argc, char** argv) { return ringside::compat::dispatch({argv, argv + argc}); }
