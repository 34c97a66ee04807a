#include "bench/cli/mpi_command.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>

#include "bench/system/host.hpp"

namespace ringside {
namespace {

// Open MPI gives every rank a terminal of its own, even where the launcher writes to a log. It has the size
// of the launcher's, and so none in that case.
bool user_has_terminal() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
}

}  // namespace

std::vector<Option> MpiCommand::shared_options(Option out, std::string_view timed_step,
                                               std::vector<Option> own) {
  out.target = &out_;
  own.insert(own.begin(), {std::move(out),
                           {"--overwrite", "", "replace results that are already in the folder", &overwrite_},
                           timeout_flag(timed_step)});
  return own;
}

Option MpiCommand::timeout_flag(std::string_view timed_step) {
  return {"--timeout", "SECONDS",
          fmt::format("end the job when start-up, {} or shutdown takes longer [{}]", timed_step,
                      kDefaultTimeoutS),
          &timeout_};
}

bool MpiCommand::speaks() {
  return job_.emplace(JobOptions{.command_line = command_line}, Console{std::cout, std::cerr}).speaks();
}

ExitCode MpiCommand::run() {
  MpiJob job({.name = name,
              .command_line = command_line,
              .timeout_s = timeout_ ? timeout_option(*timeout_) : kDefaultTimeoutS,
              .nccl_path = nccl_.value_or(variable("RINGSIDE_NCCL")),
              .has_one_stage = has_one_stage()},
             {std::cout, std::cerr, user_has_terminal()});
  return job.run([&] { run_stages(job); });
}

}  // namespace ringside
