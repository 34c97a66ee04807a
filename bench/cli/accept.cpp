#include "bench/job/accept/accept.hpp"

#include "bench/cli/criteria_options.hpp"
#include "bench/cli/mpi_command.hpp"
#include "bench/cli/pair_options.hpp"

namespace ringside {
namespace {

class AcceptCommand : public MpiCommand {
 public:
  AcceptCommand()
      : MpiCommand("accept",
                   "Say whether a cluster is as fast as its hardware should be, under mpirun or srun") {}

  std::vector<Option> options() override {
    return pairs_.options(
        shared_options(
            {.names = "--out",
             .value_name = "DIR",
             .help = "the folder for the results and the page to sign",
             .required = true},
            "a case, a round",
            {criteria_.spec_option(),
             {"--quick", "", "a check before a job: every GPU and NIC, in about 2 log2 N rounds of N hosts",
              &quick_},
             criteria_.threshold_option(),
             nccl_option()}),
        /*fits_size=*/true);
  }

 private:
  [[nodiscard]] bool has_one_stage() const override { return false; }

  void run_stages(MpiJob& job) override {
    if (out_.value_or("").empty()) throw InputError("--out: expected the name of a folder");
    run_accept(job, {.folder = out_.value_or(""),
                     .overwrite = overwrite_,
                     .quick = quick_,
                     .criteria = criteria_.request(),
                     .pairs = pairs_.chosen()});
  }

  PairFlags pairs_;
  CriteriaFlags criteria_;
  bool quick_ = false;
};

}  // namespace

std::unique_ptr<Command> make_accept_command() { return std::make_unique<AcceptCommand>(); }

}  // namespace ringside
