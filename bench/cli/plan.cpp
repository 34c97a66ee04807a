#include <fmt/core.h>

#include "bench/cli/command.hpp"
#include "bench/cli/sweep_options.hpp"
#include "bench/config/case_rules.hpp"
#include "bench/formats/files.hpp"
#include "bench/model/build.hpp"
#include "bench/ops/backend_table.hpp"

namespace ringside {
namespace {

class PlanCommand : public Command {
 public:
  PlanCommand() : Command("plan", "List a sweep's cases, one id a line, without probing any hardware") {}

  std::vector<Option> options() override {
    return sweep_.options({{"--ranks", "N", "the number of ranks to plan for", &ranks_, true}});
  }

  ExitCode run() override {
    constexpr int64_t kMostRanks = 1 << 24;
    const int64_t ranks = whole_option("--ranks", ranks_.value_or(""), 1, kMostRanks);
    const bool gpus = built_with_cuda();
    const Platform platform{static_cast<int>(ranks), backends_for(gpus),
                            gpus ? Memory::Device : Memory::Host};
    SweepRequest request = sweep_.request();
    request.every_environment = true;
    const Plan plan = make_plan(request, platform, [](const auto& path) { return read_file(path); });
    for (const PlannedCase& planned : plan.cases) fmt::print("{}\n", planned.id);
    std::fflush(stdout);
    for (const PlannedCase& planned : plan.cases) {
      if (const std::string skip = foreseen_misfit(planned.spec).reason; !skip.empty())
        fmt::print(stderr, "ringside: {} will be skipped: {}\n", planned.id, skip);
    }
    return ExitCode::Ok;
  }

 private:
  SweepFlags sweep_;
  std::optional<std::string> ranks_;
};

}  // namespace

std::unique_ptr<Command> make_plan_command() { return std::make_unique<PlanCommand>(); }

}  // namespace ringside
