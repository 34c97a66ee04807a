#include "bench/cli/help.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "bench/cli/install_tree.hpp"

namespace ringside {
namespace {

struct Guide {
  std::string_view job;
  std::string_view command;
  std::string_view page;
  std::string_view examples;  // one a line
};

constexpr std::string_view kMeasure = "Measure";
constexpr std::string_view kJudge = "Judge a cluster";
constexpr std::string_view kFollow = "Catch a slowdown";
constexpr std::string_view kModel = "Study a model's job";
constexpr std::string_view kResults = "Read and share results";

// In the order of the usage text.
constexpr std::array kGuides{
    Guide{
        kMeasure, "run", "config.md",
        "mpirun -np 8 ringside run smoke\n"
        "mpirun -np 8 ringside run --op all_reduce,all_gather --size 1KiB:1GiB:x4 --dtype bf16 --out today\n"
        "mpirun -np 8 ringside run --op expert_parallel --model deepseek-v3 --tokens 1,128"},
    Guide{kMeasure, "plan", "config.md", "ringside plan collectives --ranks 8 --only backend=mpi"},
    Guide{kMeasure, "schema", "config.md", "ringside schema > config.schema.json"},
    Guide{kJudge, "accept", "accept-a-cluster.md", "mpirun -np 8 ringside accept --quick --out accept"},
    Guide{kJudge, "diagnose", "diagnose.md", "ringside diagnose all_reduce.log --spec spec.json"},
    Guide{kJudge, "links", "diagnose.md", "mpirun -np 8 ringside links --out links"},
    Guide{kJudge, "topo", "topo.md", "mpirun -np 8 ringside topo"},
    Guide{kJudge, "stress", "faults.md", "mpirun -np 8 ringside stress"},
    Guide{kFollow, "launch", "compare.md",
          "ringside launch --repeat 10 --out before -- mpirun -np 8 ringside run smoke"},
    Guide{kFollow, "compare", "compare.md",
          "ringside compare before after\nringside compare --side-by-side cluster-a cluster-b"},
    Guide{kFollow, "history", "history.md", "ringside history nights --html history.html"},
    Guide{kModel, "step", "step.md",
          "ringside step --model llama-3-70b --tp 8 --pp 4 --dp 4 --sequence 8192 --out llama.json"},
    Guide{kModel, "replay", "replay.md", "ringside replay nccl.*.log --out job.json"},
    Guide{kModel, "tune", "tune-nccl.md", "ringside tune sweep --out tuned.csv"},
    Guide{kResults, "report", "html-report.md",
          "ringside report today\nringside report today --html today.html"},
    Guide{kResults, "import", "import.md", "ringside import all_reduce.log --out imported"},
    Guide{kResults, "anonymize", "html-report.md", "ringside anonymize today --out public"},
};

}  // namespace

std::string usage(const Commands& commands) {
  std::string text =
      "Ringside benchmarks collectives and expert-parallel exchanges across MPI ranks.\n"
      "Usage: ringside COMMAND [ARGUMENTS]\n";
  std::string_view job;
  for (const Guide& guide : kGuides) {
    if (std::exchange(job, guide.job) != guide.job) text += fmt::format("\n{}:\n", job);
    for (const auto& command : commands) {
      if (command->name == guide.command) text += fmt::format("  {:11}{}\n", command->name, command->summary);
    }
  }
  return text +
         fmt::format(
             "\n'ringside COMMAND --help' describes one, and 'ringside --version' this build.\n"
             "'ringside --completion bash|zsh|fish' prints a script that completes all this in a shell.\n"
             "The manual is in {}\n",
             manual_folder().string());
}

std::string introduction(const Command& command) {
  const auto* guide = std::ranges::find(kGuides, command.name, &Guide::command);
  if (guide == kGuides.end()) return command.summary;
  std::string text = command.summary + "\n\n";
  for (const std::string_view example : split(guide->examples, '\n')) text += fmt::format("  {}\n", example);
  return text + fmt::format("\nThe manual has more in {}\n", (manual_folder() / guide->page).string());
}

void refuse_nccl_tests_flag(std::string_view argument) {
  for (const std::string_view flag : {"-b", "-e", "-f", "--minbytes", "--maxbytes", "--stepfactor"}) {
    if (!argument.starts_with(flag)) continue;
    throw InputError(
        "{} is a flag of nccl-tests. For -b 8 -e 1G -f 2, write 'ringside run --size 8:1G:x2'. The drop-in "
        "commands, "
        "such as all_reduce_perf, take nccl-tests' own flags; see {}",
        flag, (manual_folder() / "drop-in.md").string());
  }
}

}  // namespace ringside
