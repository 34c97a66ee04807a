#include <iostream>

#include "bench/cli/command.hpp"
#include "bench/results/replay_logs.hpp"

namespace ringside {
namespace {

class ReplayCommand : public Command {
 public:
  ReplayCommand() : Command("replay", "Turn a job's NCCL log or PyTorch traces into a config of its calls") {}

  std::vector<Option> options() override {
    return {
        {"LOG", "", "the job's NCCL_DEBUG=INFO output, in one file or many; or its torch.profiler traces",
         &request_.logs, true},
        {"--out", "CONFIG", "the config to write; without it, only the profile is printed", &request_.config},
        {"--overwrite", "", "replace a file that is already there", &request_.overwrite},
        {"--ranks", "N", "the job's ranks, where the log is from only some of them", &ranks_},
        {"--round-sizes", "", "join calls whose sizes are within about 3% of a round one",
         &request_.options.round_sizes},
        {"--ordered", "", "reissue the calls in the log's order, rather than weight each",
         &request_.options.keep_order},
        {"--skip", "N", "ordered: leave out the first steps", &skip_},
        {"--steps", "N", "ordered: keep only this many", &steps_}};
  }

  ExitCode run() override {
    if ((skip_ || steps_) && !request_.options.keep_order)
      throw InputError("--skip and --steps need --ordered");
    request_.window = {static_cast<size_t>(whole_option("--skip", skip_.value_or("0"), 0, INT32_MAX))};
    if (steps_) request_.window.steps = whole_option("--steps", *steps_, 1, kMostSteps);
    if (ranks_) request_.ranks = static_cast<int>(whole_option("--ranks", *ranks_, 1, 1 << 24));
    replay_logs(request_, {std::cout, std::cerr});
    return ExitCode::Ok;
  }

 private:
  ReplayRequest request_;
  std::optional<std::string> ranks_, skip_, steps_;
};

}  // namespace

std::unique_ptr<Command> make_replay_command() { return std::make_unique<ReplayCommand>(); }

}  // namespace ringside
