#include <fmt/core.h>

#include "bench/cli/command.hpp"
#include "bench/results/anonymous_copy.hpp"

namespace ringside {
namespace {

class AnonymizeCommand : public Command {
 public:
  AnonymizeCommand() : Command("anonymize", "Copy results without their host names, commands and settings") {}

  std::vector<Option> options() override {
    return {{"RUN", "", "a report, or a folder with results in it or under it", &run_, true},
            {"--out", "DIR", "a new folder for the copy", &out_, true}};
  }

  ExitCode run() override {
    const std::string input = run_.value_or("");
    const std::string out = out_.value_or("");
    if (input.empty() || out.empty()) throw InputError("RUN and --out each need a path");
    fmt::print("{}: {}\n", out, counted(write_anonymous_copy(input, out), "run"));
    return ExitCode::Ok;
  }

 private:
  std::optional<std::string> run_, out_;
};

}  // namespace

std::unique_ptr<Command> make_anonymize_command() { return std::make_unique<AnonymizeCommand>(); }

}  // namespace ringside
