#include "bench/results/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/pool.hpp"
#include "bench/analysis/traces/traced_job.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/import/importer.hpp"
#include "bench/formats/launch_folder.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/model/text.hpp"
#include "bench/results/accepted_results.hpp"
#include "bench/results/job_traces.hpp"
#include "bench/results/named_runs.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

struct FoundResult {
  enum class Kind : uint8_t { Links, Run, Launches, TopologyFile, Acceptance };

  Kind kind = Kind::Run;
  fs::path path;                   // a folder, or a topology's file
  std::vector<fs::path> launches;  // of Launches: the numbered folders, dead ones included
};
using Kind = FoundResult::Kind;

// A run with several environments has merged the folders of their jobs into its own report, and an acceptance
// answers for its stages.
std::vector<fs::path> subfolders(const fs::path& folder) {
  const bool is_run = holds_run(folder);
  std::vector<fs::path> found;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename().string();
    std::error_code dangling;
    if (entry.is_directory(dangling) && !name.starts_with('.') && !is_stage_folder(entry) &&
        !(is_run && name.starts_with("env-")))
      found.push_back(entry);
  }
  if (error) throw InputError("cannot list {}: {}", folder.string(), error.message());
  std::ranges::sort(found);
  return found;
}

// Finds every result under a folder, in the order of their paths.
class Finder {
 public:
  void search(const fs::path& folder) {
    if (!visited_.insert(fs::canonical(folder)).second) return;  // links may lead to a folder twice
    if (holds_acceptance(folder)) {
      found.push_back({Kind::Acceptance, folder});
    } else if (fs::exists(folder / kTopologyFile)) {
      found.push_back({Kind::TopologyFile, folder / kTopologyFile});
    }
    if (fs::exists(folder / kLinksFile)) {
      found.push_back({Kind::Links, folder});
    } else if (holds_run(folder)) {
      found.push_back({Kind::Run, folder});
    }
    FoundResult numbered{Kind::Launches, folder};
    for (const fs::path& inner : subfolders(folder)) {
      const size_t before = found.size();
      search(inner);
      if (!is_launch_number(inner)) continue;
      // A numbered folder with nothing under it is a launch that died.
      const bool is_launch =
          found.size() == before + 1 && found.back().kind == Kind::Run && found.back().path == inner;
      if (is_launch) found.pop_back();
      if (is_launch || (found.size() == before && !holds_run(inner))) numbered.launches.push_back(inner);
    }
    if (!numbered.launches.empty()) found.push_back(std::move(numbered));
  }

  std::vector<FoundResult> found;

 private:
  std::set<fs::path> visited_;
};

bool chooses_columns(const ColumnChoice& c) {
  return c.from || c.to || c.hosts || c.bandwidth || c.latency || c.tests || !c.only.empty();
}

// Words that only the tools' logs have. A table of pairs may well have a column `busbw`.
bool is_log(std::string_view text) {
  constexpr auto kSigns = name_list("nThread ", "out-of-place", "Collective test ", "Out of bounds values",
                                    "Avg bus bandwidth", "Using devices", "Test NCCL failure",
                                    "Test CUDA failure", "# OSU ", "\"nccl_version\"", "(GB/s)  (GB/s)");
  return std::ranges::any_of(kSigns, [&](std::string_view sign) { return contains(text, sign); });
}

class Diagnoser {
 public:
  Diagnoser(const DiagnoseOptions& options, bool several)
      : options_(options),
        criteria_(read_criteria(options.criteria)),
        several_(several),
        logs_(options.hints, several) {}

  void add(const fs::path& input) {
    const std::string label = several_ ? input.string() : "";
    if (fs::is_directory(input)) return add_part(whole_, of_folder(input), label);
    if (const fs::path folder = fs::absolute(input).parent_path();
        input.filename() == kAcceptanceFile && holds_acceptance(folder))
      return add_part(whole_, of_result({Kind::Acceptance, folder}), label);
    if (const fs::path table = links_of(input);
        !table.empty() && (table.filename() == input.filename() || input.extension() == ".json"))
      return add_part(whole_, of_links(table), label);
    const std::string extension = canonical_name(input.extension().string());
    if (extension == ".json" && !(fs::is_regular_file(input) && is_json_log(input))) {
      refuse_columns(input, "an ordinary run");
      return add_part(whole_, of_launches(read_launches(input)), label);
    }
    // It may be a pipe, which can be read only once.
    const std::string text = read_file(input, kLargestTableBytes);
    if (extension == ".csv" || chooses_columns(options_.columns) ||
        !(has_hints() || is_log(text) || starts_with_row(text)))
      return add_part(
          whole_, of_table(pairs_from_csv(text, input.string(), options_.columns), input, nullptr), label);
    logs_.read(text, input.string());
    has_logs_ = true;
  }

  // Any of the `others` that is a run may be that of the job's replay.
  void add_traces(const std::vector<std::string>& traces, const std::vector<std::string>& others) {
    if (others.empty()) refuse_columns(traces[0], "a trace");
    std::vector<CaseResult> alone;
    for (const fs::path other : others) {
      const bool is_run =
          fs::is_directory(other) ? has_results(other) : is_run_file(other) && links_of(other).empty();
      if (!is_run) continue;
      for (CaseResult& result : pool_launches(read_launches(other)).cases) {
        load_group_list(result);
        alone.push_back(std::move(result));
      }
    }
    add_part(whole_, diagnose_traces(read_traces(traces), alone, criteria_.threshold));
  }

  Diagnosis finish() {
    if (!has_logs_ && has_hints()) throw InputError("--op and --ranks are only for another tool's log");
    if (!has_logs_) return std::move(whole_);
    Imported imported = logs_.finish();
    Diagnosis logs = diagnose_tables(imported.tables, criteria_);
    logs.notes.insert(logs.notes.end(), imported.notes.begin(), imported.notes.end());
    add_part(whole_, std::move(logs));
    return std::move(whole_);
  }

 private:
  [[nodiscard]] bool has_hints() const { return !options_.hints.ops.empty() || options_.hints.ranks; }

  // A report may be far too large to read twice, and begins with its schema.
  static bool is_json_log(const fs::path& file) {
    FileReader reader(file, kLargestReportBytes);
    const std::string_view start = reader.next();
    return !contains(start, "\"schema\"") && is_log(start);
  }

  // People paste a few rows without their heading: a size, a count, and the name of a type.
  static bool starts_with_row(std::string_view text) {
    const std::vector<std::string_view> words = words_of(up_to(trim(text), "\n").substr(0, 200));
    return words.size() > 5 && whole_in(words[0]) && whole_in(words[1]) && !number_in(words[2]);
  }

  void refuse_columns(const fs::path& input, const char* what) const {
    if (chooses_columns(options_.columns))
      throw InputError("{} is {}, and has no columns to choose or filter by", input.string(), what);
  }

  [[nodiscard]] Diagnosis of_launches(LaunchSet set) const {
    return diagnose_jobs(std::move(set), criteria_, load_rank_lists);
  }

  [[nodiscard]] Diagnosis of_table(const PairResults& results, const fs::path& table,
                                   const Report* report) const {
    if (results.rows.empty() && !options_.columns.only.empty())
      throw InputError("--only: no row has those values");
    if (results.rows.empty() && report == nullptr)
      throw InputError(table.string() + " has a header but no pairs");
    return diagnose_links(results, report, criteria_);
  }

  // The report beside a links.csv says how the run ended, and what its hosts hold.
  [[nodiscard]] Diagnosis of_links(const fs::path& table) const {
    const PairResults results = read_pairs(table, options_.columns);
    const fs::path file = fs::absolute(table).replace_filename("report.json");
    if (!fs::exists(file)) return of_table(results, table, nullptr);
    const Report report = read_run(file);
    return of_table(results, table, &report);
  }

  [[nodiscard]] Diagnosis of_result(const FoundResult& result) const {
    if (result.kind == Kind::TopologyFile) return diagnose_survey(read_survey(result.path));
    if (result.kind == Kind::Run) return of_launches(read_launches(result.path));
    if (result.kind == Kind::Links) return of_links(result.path / kLinksFile);
    if (result.kind == Kind::Acceptance) {
      refuse_columns(result.path, "a folder from accept");
      const bool has_spec = options_.criteria.spec_path.has_value();
      AcceptedResults results(has_spec ? std::optional(criteria_.spec) : std::nullopt,
                              options_.criteria.threshold);
      return results.judge(result.path, read_acceptance(result.path)).diagnosis;
    }
    LaunchSet set{result.path.string()};
    for (const fs::path& launch : result.launches) set.launches.push_back(read_launch(launch));
    return of_launches(std::move(set));
  }

  [[nodiscard]] Diagnosis of_folder(const fs::path& folder) const {
    Finder finder;
    finder.search(folder);
    const std::vector<FoundResult>& results = finder.found;
    const auto count = [&](Kind kind) { return std::ranges::count(results, kind, &FoundResult::kind); };
    if (count(Kind::TopologyFile) == std::ssize(results))
      throw InputError("{} holds no report.json, and nor does any folder in it", folder.string());
    if (count(Kind::Links) + count(Kind::Acceptance) == 0) refuse_columns(folder, "an ordinary run");
    Diagnosis whole;
    for (const FoundResult& result : results) {
      const fs::path label = result.path.lexically_relative(folder);
      add_part(whole, of_result(result), results.size() == 1 || label == "." ? "" : label.string());
    }
    return whole;
  }

  const DiagnoseOptions& options_;
  Criteria criteria_;
  bool several_;
  Importer logs_;
  bool has_logs_ = false;
  Diagnosis whole_;
};

}  // namespace

Diagnosis diagnose_paths(const std::vector<std::string>& inputs, const DiagnoseOptions& options) {
  std::vector<std::string> others = inputs;
  const std::vector<std::string> traces = take_traces(others);
  Diagnoser diagnoser(options, inputs.size() > 1);
  for (const std::string& input : others) diagnoser.add(input);
  if (!traces.empty()) diagnoser.add_traces(traces, others);
  return diagnoser.finish();
}

Survey read_survey(const fs::path& file) {
  const std::string text = read_file(file, size_t{1} << 30);
  return {topology_from_json(text, file.string()), topology_findings_from_json(text, file.string())};
}

fs::path links_of(const fs::path& run) {
  if (!fs::is_directory(run) && !is_run_file(run)) return {};
  const fs::path file = (fs::is_directory(run) ? run : run.parent_path()) / kLinksFile;
  return fs::exists(file) ? file : fs::path();
}

Findings findings_of(const Diagnosis& diagnosis) {
  Findings findings;
  for (const Suspect& suspect : diagnosis.suspects)
    findings.push_back({suspect.name(), fmt::format("{}", fmt::join(suspect.evidence, "; "))});
  if (findings.empty() && diagnosis.verdict != Verdict::Healthy)
    findings.push_back({.message = "the diagnosis is inconclusive", .exit_code = ExitCode::Inconclusive});
  return findings;
}

}  // namespace ringside
