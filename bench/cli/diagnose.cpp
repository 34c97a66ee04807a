#include "bench/cli/diagnose.hpp"

#include <fmt/core.h>

#include "bench/analysis/cluster/diagnose_jobs.hpp"
#include "bench/analysis/pool.hpp"
#include "bench/cli/commands.hpp"
#include "bench/cli/output_file.hpp"
#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/cluster/pairs_csv.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

// Empty where the run is not one of `links`.
fs::path links_of(const fs::path& run) {
  if (!fs::is_directory(run) && !is_run_file(run)) return {};
  const fs::path file = (fs::is_directory(run) ? run : run.parent_path()) / kLinksFile;
  return fs::exists(file) ? file : fs::path();
}

class DiagnoseCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "diagnose"; }
  [[nodiscard]] std::string summary() const override {
    return "Name the slow host or link, or the late rank";
  }

  std::vector<Option> options() override {
    const std::string group = "Columns of a CSV (a heading, or a number from 1)";
    return {
        {"RUN_OR_CSV", "", "a run of links, an ordinary run, or a table of pair results", &input_, true},
        {"--json", "FILE", "write the verdict, the suspects and their evidence", &json_},
        {"--threshold", "SHARE", kThresholdHelp, &threshold_},
        {"--only", "COLUMN=VALUE", "keep only these rows; may repeat", &columns_.only, false, group},
        {"--hosts-column", "COLUMN", "both hosts, as 'a,b' or 'node[1,3]'", &columns_.hosts, false, group},
        {"--from-column", "COLUMN", "the host that sends", &columns_.from, false, group},
        {"--to-column", "COLUMN", "the host that receives", &columns_.to, false, group},
        {"--bandwidth-column", "COLUMN", "a rate, in any one unit", &columns_.bandwidth, false, group},
        {"--latency-column", "COLUMN", "a time, in any one unit", &columns_.latency, false, group},
        {"--test-columns", "A,B", "rows are compared only where these agree", &columns_.tests, false, group}};
  }

  ExitCode run() override {
    const std::string input = input_.value_or("");
    check_output("--json", json_, std::array{input});
    const Diagnosis diagnosis = diagnose(input, parse_slow_share(threshold_));
    fmt::print("{}", diagnosis_to_text(diagnosis));
    if (json_) write_file(*json_, diagnosis_to_json(diagnosis));
    if (diagnosis.verdict == Verdict::Healthy) return ExitCode::Ok;
    return diagnosis.verdict == Verdict::Suspects ? ExitCode::Finding : ExitCode::Inconclusive;
  }

 private:
  [[nodiscard]] Diagnosis diagnose(const fs::path& input, double slow_share) const {
    const bool is_run = fs::is_directory(input) || canonical_name(input.extension().string()) == ".json";
    const fs::path table = is_run ? links_of(input) : input;
    if (is_run && table.empty()) {
      const ColumnChoice& c = columns_;
      if (c.from || c.to || c.hosts || c.bandwidth || c.latency || c.tests || !c.only.empty())
        throw InputError(
            fmt::format("{} is an ordinary run, and has no columns to choose or filter by", input.string()));
      return diagnose_jobs(pool_launches(read_launches(input)), slow_share);
    }
    const PairResults results = read_pairs(table, columns_);
    if (results.rows.empty() && !columns_.only.empty()) throw InputError("--only: no row has those values");
    if (results.rows.empty() && !is_run) throw InputError(table.string() + " has a header but no pairs");
    Diagnosis diagnosis = diagnose_pairs(results, slow_share);
    if (is_run) note_status(diagnosis, read_run(input));
    return diagnosis;
  }

  std::optional<std::string> input_;
  std::optional<std::string> json_;
  std::optional<std::string> threshold_;
  ColumnChoice columns_;
};

}  // namespace

double parse_slow_share(const std::optional<std::string>& threshold) {
  const double share = threshold ? parse_option("--threshold", *threshold, parse_number) : kDefaultSlowShare;
  if (share <= 0 || share >= 1)
    throw InputError("--threshold: expected a share between 0 and 100%, such as 10%");
  return share;
}

void add_links_of(const fs::path& path, ShownRun& run) {
  const fs::path table = links_of(path);
  if (table.empty()) return;
  const PairResults results = read_pairs(table);
  note_status(run.diagnosis.emplace(diagnose_pairs(results, kDefaultSlowShare)), run.report);
  run.heat_maps = heat_maps(results);
}

std::unique_ptr<Command> make_diagnose_command() { return std::make_unique<DiagnoseCommand>(); }

}  // namespace ringside
