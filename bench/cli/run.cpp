#include <map>

#include "bench/cli/criteria_options.hpp"
#include "bench/cli/mpi_command.hpp"
#include "bench/cli/sweep_options.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

// "90", "90s", "30m", "12h" or "2d", in seconds.
double parse_duration_s(const std::string& text) {
  const std::map<std::string, double> units{{"", 1},     {"s", 1},    {"m", 60},
                                            {"min", 60}, {"h", 3600}, {"d", 86400}};
  const size_t digits = text.find_last_of("0123456789") + 1;
  const auto unit = units.find(canonical_name(text.substr(digits)));
  const double seconds =
      digits == 0 || unit == units.end() ? 0 : parse_number(text.substr(0, digits)) * unit->second;
  if (seconds <= 0 || seconds > 365 * 86400)
    throw InputError("expected a time of up to a year, such as 90s, 30m or 12h, not '{}'", text);
  return seconds;
}

class RunCommand : public MpiCommand {
 public:
  RunCommand() : MpiCommand("run", "Measure a sweep, under mpirun or srun") {}

  std::vector<Option> options() override {
    return sweep_.options(shared_options(
        {"--out", "DIR", "the folder for the results [$RINGSIDE_OUT, or results/runs/NAME-TIME]"}, "a case",
        {
            {"--resume", "", "run only the cases that the folder lacks", &options_.resume},
            {"--soak", "TIME", "repeat the sweep for this long, as in 30m, and report drift and stalls",
             &soak_},
            {"--allow-skips", "", "exit 0 even where a backend that was named is not there",
             &options_.allow_skips},
            {"--trace", "FILE", "write each case's first samples as a trace for Perfetto",
             &options_.trace_path},
            criteria_.spec_option(),
            nccl_option(),
        }));
  }

 private:
  void run_stages(MpiJob& job) override {
    // From `launch`, through a wrapper script that does not pass its arguments on.
    options_.folder = out_ ? out_ : find_variable("RINGSIDE_OUT");
    options_.overwrite = overwrite_;
    if (soak_) options_.soak_s = parse_option("--soak", *soak_, parse_duration_s);
    options_.request = sweep_.request();
    options_.criteria = criteria_.request();
    run_sweep(job, options_);
  }

  SweepFlags sweep_;
  CriteriaFlags criteria_;
  SweepOptions options_;
  std::optional<std::string> soak_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace ringside
