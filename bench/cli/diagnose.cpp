#include "bench/cli/diagnose.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/analysis/cluster/diagnose_jobs.hpp"
#include "bench/analysis/cluster/diagnose_links.hpp"
#include "bench/analysis/cluster/topology_checks.hpp"
#include "bench/cli/commands.hpp"
#include "bench/cli/diagnose_inputs.hpp"
#include "bench/cli/output_file.hpp"
#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/cluster/pairs_csv.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;
using Kind = FoundResult::Kind;

// Empty where the run is not one of `links`.
fs::path links_of(const fs::path& run) {
  if (!fs::is_directory(run) && !is_run_file(run)) return {};
  const fs::path file = (fs::is_directory(run) ? run : run.parent_path()) / kLinksFile;
  return fs::exists(file) ? file : fs::path();
}

Diagnosis diagnose_topology(const fs::path& file) {
  constexpr size_t kLargestBytes = size_t{1} << 30;
  const std::string text = read_file(file, kLargestBytes);
  const Topology topology = topology_from_json(text, file.string());
  std::vector<std::string> findings = topology_findings(topology);
  // Only the job that wrote the file could tell whether its ranks had usable GPUs.
  for (const std::string& stored : topology_findings_from_json(text, file.string())) {
    if (std::ranges::count(findings, stored) == 0) findings.push_back(stored);
  }
  Diagnosis diagnosis{.not_judged = topology_not_checked(topology)};
  if (findings.empty()) return diagnosis;
  diagnosis.verdict = Verdict::Suspects;
  diagnosis.suspects = {cluster_suspect("topology", std::move(findings))};
  return diagnosis;
}

class DiagnoseCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "diagnose"; }
  [[nodiscard]] std::string summary() const override {
    return "Name the slow host, NIC, rail or link, or the late rank";
  }

  std::vector<Option> options() override {
    const std::string group = "Columns of a CSV (a heading, or a number from 1)";
    return {
        {"RUN_OR_CSV", "", "a run, a folder of runs, or a table of pair results", &input_, true},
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
    if (fs::is_directory(input)) return diagnose_folder(input, slow_share);
    if (canonical_name(input.extension().string()) == ".json") {
      if (const fs::path table = links_of(input); !table.empty()) return diagnose_table(table, slow_share);
      refuse_columns(input);
      return diagnose_jobs(read_launches(input), slow_share, load_rank_lists);
    }
    return diagnose_table(input, slow_share);
  }

  [[nodiscard]] Diagnosis diagnose_folder(const fs::path& folder, double slow_share) const {
    const std::vector<FoundResult> results = find_results(folder);
    const auto any = [&](Kind kind) { return std::ranges::count(results, kind, &FoundResult::kind) > 0; };
    if (!any(Kind::Links) && !any(Kind::Run) && !any(Kind::Launches))
      throw InputError(
          fmt::format("{} holds no report.json, and nor does any folder in it", folder.string()));
    if (!any(Kind::Links)) refuse_columns(folder);
    Diagnosis whole;
    for (const FoundResult& result : results) {
      const fs::path label = result.path.lexically_relative(folder);
      add_part(whole, diagnose_result(result, slow_share),
               results.size() == 1 || label == "." ? "" : label.string());
    }
    return whole;
  }

  [[nodiscard]] Diagnosis diagnose_result(const FoundResult& result, double slow_share) const {
    if (result.kind == Kind::TopologyFile) return diagnose_topology(result.path);
    if (result.kind == Kind::Run)
      return diagnose_jobs(read_launches(result.path), slow_share, load_rank_lists);
    if (result.kind == Kind::Links) return diagnose_table(result.path / kLinksFile, slow_share);
    LaunchSet set{result.path.string()};
    for (const fs::path& launch : result.launches) set.launches.push_back(read_launch(launch));
    return diagnose_jobs(set, slow_share, load_rank_lists);
  }

  // The report beside a links.csv says how the run ended, and what its hosts hold.
  [[nodiscard]] Diagnosis diagnose_table(const fs::path& table, double slow_share) const {
    const PairResults results = read_pairs(table, columns_);
    if (results.rows.empty() && !columns_.only.empty()) throw InputError("--only: no row has those values");
    if (const fs::path file = fs::absolute(table).replace_filename("report.json");
        table.filename() == kLinksFile && fs::exists(file)) {
      const Report report = read_run(file);
      return diagnose_links(results, &report, slow_share);
    }
    if (results.rows.empty()) throw InputError(table.string() + " has a header but no pairs");
    return diagnose_links(results, nullptr, slow_share);
  }

  void refuse_columns(const fs::path& input) const {
    const ColumnChoice& c = columns_;
    if (c.from || c.to || c.hosts || c.bandwidth || c.latency || c.tests || !c.only.empty())
      throw InputError(
          fmt::format("{} is an ordinary run, and has no columns to choose or filter by", input.string()));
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
  run.diagnosis = diagnose_links(results, &run.report, kDefaultSlowShare);
  run.heat_maps = heat_maps(results);
}

std::unique_ptr<Command> make_diagnose_command() { return std::make_unique<DiagnoseCommand>(); }

}  // namespace ringside
