#include "bench/results/launch.hpp"

#include <iostream>

#include "bench/cli/command.hpp"
#include "bench/formats/launch_folder.hpp"

namespace ringside {
namespace {

class LaunchCommand : public Command {
 public:
  LaunchCommand()
      : Command("launch", "Repeat a launcher command, and interleave its environments or two sides") {}

  std::vector<Option> options() override {
    return {
        {"COMMAND", "", "after --; it gains '--out FOLDER', unless {out} in it stands for the folder",
         &options_.words},
        {"--repeat", "N", "launches, of each side where there are two", &repeat_, true},
        {"--out", "DIR", "the folder that takes them", &out_, true},
        {"--append", "", "add to the launches that the folder already holds", &options_.append},
        {"--timeout", "SECONDS", "end a job that takes longer, and go on with the next", &timeout_},
        {"--baseline", "'COMMAND'", "the baseline's command, for the shell", &options_.baseline.script},
        {"--candidate", "'COMMAND'", "the candidate's command, for the shell", &options_.candidate.script},
        {"--baseline-env", "NAME=VALUE", "set for the baseline alone; may repeat",
         &options_.baseline.settings},
        {"--candidate-env", "NAME=VALUE", "set for the candidate alone; may repeat",
         &options_.candidate.settings}};
  }

  ExitCode run() override {
    options_.folder = out_.value_or("");
    options_.rounds = whole_option("--repeat", repeat_.value_or(""), 1, kMostLaunches);
    if (timeout_) options_.timeout_s = timeout_option(*timeout_);
    return launch(options_, {std::cout, std::cerr});
  }

 private:
  LaunchOptions options_;
  std::optional<std::string> repeat_, out_, timeout_;
};

}  // namespace

std::unique_ptr<Command> make_launch_command() { return std::make_unique<LaunchCommand>(); }

}  // namespace ringside
