// Runs stages in turn in one job, the Nth into the folder OUT/N. After each, every rank writes what it got
// to OUT/rank-R, with the status that the stage's folder has at that moment.
// usage: several_stages OUT TIMEOUT_S STAGE...
// A stage is survey, links, a sweep's config, or one of the two that are made up below: hang and give_up.
#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

#include "bench/formats/files.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/job/stages.hpp"

namespace ringside {
namespace {

// Rank 1 never gets as far as the stage's report.
class Hang : public Stage {
 public:
  explicit Hang(World& world) : world_(world) {}

  StageResult measure() override {
    while (world_.rank() == 1) sleep(1);
    return {};
  }

 private:
  World& world_;
};

// As where a kernel has given up waiting.
class GiveUp : public Stage {
  StageResult measure() override { return {{RunStatus::Timeout, "a kernel gave up"}}; }
};

StageResult run_named(MpiJob& job, const std::string& stage, const std::string& folder) {
  if (stage == "survey") return run_survey(job, {.folder = folder});
  if (stage == "hang") return job.run_stage(std::make_unique<Hang>(job.world()), {folder});
  if (stage == "give_up") return job.run_stage(std::make_unique<GiveUp>(), {folder});
  if (stage != "links") return run_sweep(job, {.request = {.config_path = stage}, .folder = folder});
  LinksOptions links{.folder = folder, .criteria = {.threshold = 0.6}};  // the test machine is busy
  links.axes["memory"] = "host";
  links.axes["size"] = "64KiB";
  links.axes["batch"] = "1";
  return run_links(job, links);
}

ExitCode run_stages(const std::vector<std::string>& words) {
  MpiJob job({.name = "stages", .command_line = words, .timeout_s = std::stod(words.at(2))},
             {std::cout, std::cerr});
  return job.run([&] {
    std::string lines;
    for (size_t i = 3; i < words.size(); ++i) {
      const std::string folder = fmt::format("{}/{}", words[1], i - 2);
      const StageResult result = run_named(job, words[i], folder);
      lines += fmt::format(
          "{}|{}|{}|{}\n", name_of(result.outcome.status), static_cast<int>(result.exit_code),
          holds_run(folder) ? name_of(read_run(folder).status) : "none", summary_of(result.findings));
      write_file(fmt::format("{}/rank-{}", words[1], job.world().rank()), lines);
    }
  });
}

}  // namespace
}  // namespace ringside

int main(int argc, char** argv) { return static_cast<int>(ringside::run_stages({argv, argv + argc})); }
