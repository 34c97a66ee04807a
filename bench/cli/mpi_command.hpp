// The base of the commands that run under MPI, with the options that they share.
#pragma once

#include "bench/cli/command.hpp"
#include "bench/job/stages.hpp"

namespace ringside {

class MpiCommand : public Command {
 public:
  using Command::Command;

  bool speaks() override;
  ExitCode run() override;

 protected:
  // Parses the arguments, on every rank and before MPI starts, and runs the stages.
  virtual void run_stages(MpiJob& job) = 0;

  [[nodiscard]] virtual bool has_one_stage() const { return true; }

  // --out, --overwrite and --timeout, and then `own`.
  std::vector<Option> shared_options(Option out, std::string_view timed_step, std::vector<Option> own);
  Option timeout_flag(std::string_view timed_step);
  Option nccl_option() {
    return {"--nccl", "PATH", "the NCCL library to load [$RINGSIDE_NCCL, or libnccl.so.2]", &nccl_};
  }

  std::optional<std::string> out_;
  bool overwrite_ = false;

 private:
  std::optional<std::string> timeout_;
  std::optional<std::string> nccl_;
  std::optional<MpiJob>
      job_;  // it outlasts `speaks`, since the launcher may end this rank once MPI has ended
};

}  // namespace ringside
