#include <iostream>

#include "bench/cli/command.hpp"
#include "bench/results/history_runs.hpp"

namespace ringside {
namespace {

class HistoryCommand : public Command {
 public:
  HistoryCommand() : Command("history", "Find and date the slowdowns in a folder of nightly runs") {}

  std::vector<Option> options() override {
    return {
        {"FOLDER", "", "it has a subfolder for each night: a run, or a folder of launches", &folder_, true},
        {"--threshold", "PERCENT", "the least change that matters [5%]", &threshold_},
        {"--accept", "WHICH",
         "take standing changes as the new normal: all, a first run or a case; may repeat", &request_.accept},
        {"--json", "FILE", "also write the findings as JSON", &request_.json},
        {"--junit", "FILE", "also write them as JUnit XML", &request_.junit},
        {"--markdown", "FILE", "also write them as Markdown", &request_.markdown},
        {"--prometheus", "FILE", "also write them in Prometheus' text format", &request_.prometheus},
        {"--html", "FILE", "also write the page", &request_.html}};
  }

  ExitCode run() override {
    request_.folder = folder_.value_or("");
    if (request_.folder.empty()) throw InputError("FOLDER: expected the name of a folder");
    clear_outputs(request_);
    if (threshold_) request_.threshold = slowdown_option(*threshold_);
    return report_history(request_, {std::cout, std::cerr});
  }

 private:
  HistoryRequest request_;
  std::optional<std::string> folder_, threshold_;
};

}  // namespace

std::unique_ptr<Command> make_history_command() { return std::make_unique<HistoryCommand>(); }

}  // namespace ringside
