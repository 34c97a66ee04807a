#include <iostream>

#include "bench/cli/criteria_options.hpp"
#include "bench/results/import_runs.hpp"

namespace ringside {
namespace {

class ImportCommand : public Command {
 public:
  ImportCommand()
      : Command("import", "Turn the output of nccl-tests, rccl-tests, OSU or mscclpp_ep_bench into a run") {}

  std::vector<Option> options() override {
    return {
        {"FILE", "", "the tool's output, or the JSON of nccl-tests -J: one file or several", &files_, true},
        {"--out", "DIR", "the run's folder; repeated runs go into DIR/1, DIR/2, ...", &out_, true},
        log_.op_option(),
        log_.ranks_option(),
        {"--mode", "MODE", "file the cases under latency or throughput, however the tool measured", &mode_},
        {"--overwrite", "", "replace results that the folder already holds", &overwrite_}};
  }

  ExitCode run() override {
    return import_runs(
        {.files = files_, .hints = hints(), .folder = out_.value_or(""), .overwrite = overwrite_},
        {std::cout, std::cerr});
  }

 private:
  [[nodiscard]] ImportHints hints() const {
    ImportHints hints = log_.hints();
    if (mode_) hints.mode = parse_enum<Mode>("mode", *mode_);
    return hints;
  }

  std::vector<std::string> files_;
  LogFlags log_;
  std::optional<std::string> out_, mode_;
  bool overwrite_ = false;
};

}  // namespace

std::unique_ptr<Command> make_import_command() { return std::make_unique<ImportCommand>(); }

}  // namespace ringside
