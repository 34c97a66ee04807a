#include <fmt/core.h>

#include <cstring>
#include <fstream>

#include "bench/analysis/replay/order.hpp"
#include "bench/analysis/replay/profile.hpp"
#include "bench/cli/commands.hpp"
#include "bench/cli/output_file.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/replay/log_reader.hpp"
#include "bench/formats/replay/order_file.hpp"
#include "bench/formats/replay/profile_output.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

class ReplayCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "replay"; }
  [[nodiscard]] std::string summary() const override {
    return "Turn a job's NCCL log into a config of its calls";
  }

  std::vector<Option> options() override {
    return {{"LOG", "", "the job's NCCL_DEBUG=INFO output: one file, or one for each process", &logs_, true},
            {"--out", "CONFIG", "the config to write; without it, only the profile is printed", &out_},
            {"--overwrite", "", "replace a file that is already there", &overwrite_},
            {"--ranks", "N", "the job's ranks, where the log is from only some of them", &ranks_},
            {"--round-sizes", "", "join calls whose sizes are within about 3% of a round one",
             &options_.round_sizes},
            {"--ordered", "", "reissue the calls in the log's order, rather than weight each",
             &options_.keep_order},
            {"--skip", "N", "ordered: leave out the first steps", &skip_},
            {"--steps", "N", "ordered: keep only this many", &steps_}};
  }

  ExitCode run() override {
    if ((skip_ || steps_) && !options_.keep_order) throw InputError("--skip and --steps need --ordered");
    StepWindow window{static_cast<size_t>(whole_option("--skip", skip_.value_or("0"), 0, INT32_MAX))};
    if (steps_) window.steps = whole_option("--steps", *steps_, 1, kMostSteps);
    const auto ranks = static_cast<int>(ranks_ ? whole_option("--ranks", *ranks_, 1, 1 << 24) : 0);
    const fs::path config = out_.value_or("");
    const fs::path order_file = fs::path(config).replace_extension(".order.json");
    if (out_) require_free(config);
    if (out_ && options_.keep_order) require_free(order_file);

    const JobLog log = read_logs();
    const JobRanks job = find_ranks(log, ranks);
    const JobProfile profile = profile_of(log, job);
    fmt::print("{}", profile_to_table(profile));
    std::fflush(stdout);
    if (options_.keep_order) write_order(order_of(log, job, window), order_file);
    if (!out_) return ExitCode::Ok;
    write_file(config, options_.keep_order ? ordered_config(profile, config.stem(), order_file.filename())
                                           : profile_to_config(profile, config.stem()));
    fmt::print("# {} is written; run it on {} ranks\n", config.string(), profile.ranks);
    return ExitCode::Ok;
  }

 private:
  void require_free(const fs::path& path) const {
    check_output("--out", path.string(), logs_);
    if (!overwrite_ && fs::is_regular_file(path))
      throw InputError(
          fmt::format("{} is already there; choose another --out, or pass --overwrite", path.string()));
  }

  [[nodiscard]] JobLog read_logs() const {
    LogReader reader(options_);
    for (const std::string& path : logs_) {
      std::ifstream file(path, std::ios::binary);
      if (!file) throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
      if (fs::is_directory(path)) throw InputError(fmt::format("{} is a folder; name the logs in it", path));
      reader.read(file, path);
    }
    return reader.finish();
  }

  void write_order(const OrderedJob& job, const fs::path& path) const {
    const CallOrder& order = job.order;
    if (job.moved_steps > 0)
      fmt::print(
          "# ranks use their communicators in different orders, so steps are moved ahead on some: {}\n",
          job.moved_steps);
    fmt::print("# the ranks' logs agree: {} steps on {} communicator{}\n", order.steps.size(),
               order.communicators.size(), order.communicators.size() == 1 ? "" : "s");
    if (!out_) return;
    const std::string text = order_to_json(order);
    if (text.size() > kLargestInputBytes)
      throw InputError(
          fmt::format("the order is larger than the limit of {}; --skip and --steps choose a part of it",
                      format_size(kLargestInputBytes)));
    write_file(path, text);
  }

  std::vector<std::string> logs_;
  std::optional<std::string> out_, ranks_, skip_, steps_;
  LogOptions options_;
  bool overwrite_ = false;
};

}  // namespace

std::unique_ptr<Command> make_replay_command() { return std::make_unique<ReplayCommand>(); }

}  // namespace ringside
