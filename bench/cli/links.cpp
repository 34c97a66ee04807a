#include "bench/cli/criteria_options.hpp"
#include "bench/cli/mpi_command.hpp"
#include "bench/cli/pair_options.hpp"

namespace ringside {
namespace {

class LinksCommand : public MpiCommand {
 public:
  LinksCommand() : MpiCommand("links", "Measure every pair of hosts on every rail, under mpirun or srun") {}

  std::vector<Option> options() override {
    return pairs_.options(
        shared_options(
            {.names = "--out", .value_name = "DIR", .help = "the folder for the results", .required = true},
            "a round",
            {{"--quick", "", "measure about 2 log2 N rounds of N hosts, which can miss a single slow pair",
              &quick_},
             criteria_.spec_option(),
             criteria_.threshold_option(),
             nccl_option()}),
        /*fits_size=*/false);
  }

 private:
  // `links` exits 0 if it measured every pair. To fail on a slow pair, run `diagnose`.
  void run_stages(MpiJob& job) override {
    LinksOptions links = pairs_.chosen();
    links.folder = out_.value_or("");
    links.overwrite = overwrite_;
    links.schedule = quick_ ? Schedule::Sparse : Schedule::AllPairs;
    links.criteria = criteria_.request();
    links.judges = false;
    run_links(job, links);
  }

  PairFlags pairs_;
  CriteriaFlags criteria_;
  bool quick_ = false;
};

}  // namespace

std::unique_ptr<Command> make_links_command() { return std::make_unique<LinksCommand>(); }

}  // namespace ringside
