#include "bench/cli/mpi_command.hpp"

namespace ringside {
namespace {

class StressCommand : public MpiCommand {
 public:
  StressCommand() : MpiCommand("stress", "Test that our kernels keep their data in order on this hardware") {}

  std::vector<Option> options() override {
    const StressOptions usual;
    return {
        {"--collectives", "N", fmt::format("calls of collectives [{}]", usual.collectives), &collectives_},
        {"--exchanges", "N",
         fmt::format("expert exchanges, in hosts and again across them [{}]", usual.exchanges), &exchanges_},
        {"--allow-skips", "", "exit 0 even where a part cannot run", &allow_skips_},
        timeout_flag("a few hundred calls"),
        nccl_option()};
  }

 private:
  void run_stages(MpiJob& job) override {
    constexpr int64_t kMostCalls = 1'000'000'000;
    StressOptions options{.allow_skips = allow_skips_};
    if (collectives_) options.collectives = whole_option("--collectives", *collectives_, 1, kMostCalls);
    if (exchanges_) options.exchanges = whole_option("--exchanges", *exchanges_, 1, kMostCalls);
    run_stress(job, options);
  }

  std::optional<std::string> collectives_;
  std::optional<std::string> exchanges_;
  bool allow_skips_ = false;
};

}  // namespace

std::unique_ptr<Command> make_stress_command() { return std::make_unique<StressCommand>(); }

}  // namespace ringside
