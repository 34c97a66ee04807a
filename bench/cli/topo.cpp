#include <algorithm>
#include <iostream>

#include "bench/cli/mpi_command.hpp"

namespace ringside {
namespace {

class TopoCommand : public MpiCommand {
 public:
  TopoCommand() : MpiCommand("topo", "Map the hosts' devices and point out what is odd") {}

  std::vector<Option> options() override {
    return shared_options(
        {"--out", "DIR", "the folder for topology.json"}, "probing the hosts",
        {{"--from", "FILE", "read XML of hwloc, NCCL or RCCL, a topology or a run, without MPI; may repeat",
          &from_},
         {"--diff", "FILE", "print only what has changed since this earlier topology", &diff_}});
  }

  // The arguments may not have been parsed.
  bool speaks() override {
    const auto is_from = [](const std::string& word) {
      return word == "--from" || word.starts_with("--from=");
    };
    return std::ranges::any_of(command_line, is_from) || MpiCommand::speaks();
  }

  ExitCode run() override {
    if (from_.empty()) return MpiCommand::run();
    return exit_code_for(RunStatus::Ok, survey_files(from_, survey_options(), std::cout));
  }

 private:
  void run_stages(MpiJob& job) override { run_survey(job, survey_options()); }

  [[nodiscard]] SurveyOptions survey_options() const {
    return {.folder = out_, .overwrite = overwrite_, .earlier = diff_};
  }

  std::optional<std::string> diff_;
  std::vector<std::string> from_;
};

}  // namespace

std::unique_ptr<Command> make_topo_command() { return std::make_unique<TopoCommand>(); }

}  // namespace ringside
