// Does the work of the command by whose name it was started.
#include <fmt/core.h>
#include <unistd.h>

#include "bench/compat/drop_in.hpp"

namespace ringside::compat {
namespace {

// A launcher ends every rank when one fails, and takes that one's exit code. Rank 0 must get there first.
void let_rank_0_finish(const Launch& launch) {
  constexpr unsigned kGraceS = 5;
  if (launch.rank != 0) sleep(kGraceS);
}

int run(DropIn& command, const std::string& name, const Launch& launch, std::span<char*> command_line) {
  const bool speaks = launch.rank == 0;
  const std::vector<Flag> flags = command.flags();
  if (!read_flags(flags, command_line)) {
    if (speaks) {
      print(fmt::format("USAGE: {} [FLAGS]\nRingside's stand-in for this program of {}.\n\n{}", name,
                        command.original(), describe_flags(flags)));
    }
    return 0;
  }
  const Job job = command.plan(launch, speaks ? find_gpus() : Gpus());
  const int status = run_child(job, speaks ? &command : nullptr);
  const bool orderly = status <= static_cast<int>(ExitCode::Inconclusive);
  if (status > 128) fmt::print(stderr, "{}: signal {} ended rank {}\n", name, status - 128, launch.rank);
  const ExitCode code = orderly ? static_cast<ExitCode>(status) : ExitCode::Failure;
  if (command.started()) return command.finish(code);
  if (code == ExitCode::Ok && job.own_ranks > 1)
    throw std::runtime_error("the launcher ended without starting the ranks; check RINGSIDE_MPIEXEC");
  if (orderly && code != ExitCode::Ok) let_rank_0_finish(launch);
  return command.translate(code);
}

int dispatch(std::span<char*> command_line) {
  const std::string name(split(command_line[0], '/').back());
  const auto command = name == "mscclpp_ep_bench" ? make_ep_bench() : make_nccl_test(name);
  if (!command) {
    fmt::print(stderr, "{}: start it through one of the links beside it, such as all_reduce_perf\n", name);
    return static_cast<int>(ExitCode::BadInput);
  }
  const Launch launch = find_launch();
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
