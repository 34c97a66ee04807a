#include <iostream>

#include "bench/cli/command.hpp"
#include "bench/model/environment.hpp"
#include "bench/results/tune_runs.hpp"

namespace ringside {
namespace {

double parse_least_gain(const std::string& text) {
  const double gain = parse_number(text);
  if (gain < 0 || gain >= 1) throw InputError("expected a share from 0 to below 100%, such as 2%");
  return gain;
}

class TuneCommand : public Command {
 public:
  TuneCommand()
      : Command("tune", "Pick the best settings from a sweep of environments, and write NCCL's tuner table") {
  }

  std::vector<Option> options() override {
    return {
        {"RUN", "", "a folder of launches, a run's folder or a report", &request_.runs, true},
        {"--out", "FILE", "the table, as NCCL's tuner CSV", &request_.table},
        {"--settings", "FILE", "the best single environment, for NCCL_CONF_FILE", &request_.settings},
        {"--full", "", "cover every call and give all channels, as NCCL's example plugin needs",
         &request_.options.full},
        {"--only", "AXIS=VALUES", "keep only the cases with one of these values; may repeat", &request_.only},
        {"--baseline", "ENV", "the environment to beat, as case ids name it [default]", &baseline_},
        {"--threshold", "PERCENT", "the least gain that is worth having [2%]", &threshold_},
        {"--json", "FILE", "also write the findings as JSON", &request_.json}};
  }

  ExitCode run() override {
    if (!request_.table && !request_.settings) throw InputError("--out or --settings is required");
    clear_outputs(request_);
    if (baseline_)
      request_.options.baseline = parse_option("--baseline", *baseline_, parse_environment).label;
    if (threshold_) request_.options.threshold = parse_option("--threshold", *threshold_, parse_least_gain);
    return tune_runs(request_, {std::cout, std::cerr});
  }

 private:
  TuneRequest request_;
  std::optional<std::string> baseline_, threshold_;
};

}  // namespace

std::unique_ptr<Command> make_tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace ringside
