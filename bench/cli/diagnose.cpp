#include "bench/cli/criteria_options.hpp"
#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/files.hpp"
#include "bench/results/diagnosis.hpp"
#include "bench/results/job_traces.hpp"
#include "bench/results/output.hpp"

namespace ringside {
namespace {

class DiagnoseCommand : public Command {
 public:
  DiagnoseCommand()
      : Command("diagnose",
                "Say whether results or a log are as fast as they should be, and name the slow part") {}

  std::vector<Option> options() override {
    const std::string group = "Columns of a CSV (a heading, or a number from 1)";
    return {
        {"INPUT", "",
         "a run, a folder of runs or from accept, a log of nccl-tests or rccl-tests, a table of pairs, or "
         "PyTorch traces",
         &inputs_, true},
        {"--json", "FILE", "write the verdict, the suspects and their evidence", &json_},
        criteria_.spec_option(),
        criteria_.threshold_option(),
        log_.op_option(),
        log_.ranks_option(),
        {"--only", "COLUMN=VALUE", "keep only these rows; may repeat", &columns_.only, false, group},
        {"--hosts-column", "COLUMN", "both hosts, as 'a,b' or 'node[1,3]'", &columns_.hosts, false, group},
        {"--from-column", "COLUMN", "the host that sends", &columns_.from, false, group},
        {"--to-column", "COLUMN", "the host that receives", &columns_.to, false, group},
        {"--bandwidth-column", "COLUMN", "a rate, in any one unit", &columns_.bandwidth, false, group},
        {"--latency-column", "COLUMN", "a time, in any one unit", &columns_.latency, false, group},
        {"--test-columns", "A,B", "rows are compared only where these agree", &columns_.tests, false, group}};
  }

  ExitCode run() override {
    const CriteriaRequest criteria = criteria_.request();
    std::vector<std::string> others = inputs_;
    std::vector<std::string> files = take_traces(others);  // those in a folder too
    files.insert(files.end(), others.begin(), others.end());
    if (criteria.spec_path) files.push_back(*criteria.spec_path);
    check_output("--json", json_, files);
    const Diagnosis diagnosis =
        diagnose_paths(inputs_, {.criteria = criteria, .columns = columns_, .hints = log_.hints()});
    fmt::print("{}", diagnosis_to_text(diagnosis));
    if (json_) write_file(*json_, diagnosis_to_json(diagnosis));
    return exit_code_for(RunStatus::Ok, findings_of(diagnosis));
  }

 private:
  std::vector<std::string> inputs_;
  std::optional<std::string> json_;
  CriteriaFlags criteria_;
  LogFlags log_;
  ColumnChoice columns_;
};

}  // namespace

std::unique_ptr<Command> make_diagnose_command() { return std::make_unique<DiagnoseCommand>(); }

}  // namespace ringside
