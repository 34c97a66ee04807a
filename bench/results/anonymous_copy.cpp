#include "bench/results/anonymous_copy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/analysis/cluster/topology_checks.hpp"
#include "bench/formats/cluster/acceptance_json.hpp"
#include "bench/formats/csv.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/history/accepted_file.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/results/accepted_results.hpp"
#include "bench/results/diagnosis.hpp"
#include "bench/results/nights.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

// A night or a launch that cannot be read is copied as one that died, which `history` takes in the same way.
bool is_readable(const fs::path& run) {
  try {
    read_run(run);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

class Copier {
 public:
  void copy(const fs::path& from, const fs::path& to) {
    visited_.clear();
    copy_all(from, to);
  }

  size_t runs = 0;

 private:
  void copy_all(const fs::path& from, const fs::path& to) {
    if (!fs::is_directory(from)) return copy_run(from, to);
    if (!visited_.insert(fs::canonical(from)).second) return;  // links may lead to a folder twice
    fs::create_directories(to);
    if (fs::exists(report_file(from)) && (visited_.size() == 1 || is_readable(from))) copy_run(from, to);
    if (holds_acceptance(from)) copy_acceptance(from, to);
    if (fs::exists(from / kTopologyFile)) copy_survey(from / kTopologyFile, to / kTopologyFile);
    if (fs::exists(from / kAcceptedFile)) copy_accepted(from, to);
    // A run has merged its environments' folders into its report. Elsewhere an empty folder may be a night
    // or a launch that died, which a verdict must not lose.
    for (const NamedRun& inner : named_subfolders(from)) {
      if (!holds_run(from) || !links_of(inner.path).empty()) copy_all(inner.path, to / inner.name);
    }
  }

  void copy_run(const fs::path& from, const fs::path& to) {
    Report report = read_run(from);
    aliases_.apply(report.run);
    leave_out(report.reason);
    const RunFolder folder(to, /*overwrite=*/false);
    for (CaseResult& result : report.cases) {
      load_rank_lists(result);
      aliases_.apply(result);
      result = store_rank_lists(to, std::move(result));
    }
    folder.replace_journal(report.cases);
    folder.finish(report);
    if (const fs::path table = links_of(from); !table.empty()) copy_pairs(table, to / kLinksFile);
    ++runs;
  }

  void copy_acceptance(const fs::path& from, const fs::path& to) {
    Acceptance acceptance = read_acceptance(from);
    aliases_.apply(acceptance);
    write_file(to / kAcceptanceFile, acceptance_to_json(std::move(acceptance)));
  }

  // Findings name hosts, so they are made again. One that the topology alone does not give is only counted.
  void copy_survey(const fs::path& from, const fs::path& to) {
    Survey survey = read_survey(from);
    for (const std::string& known : texts_of(topology_findings(survey.topology)))
      std::erase(survey.stored_findings, known);
    aliases_.apply(survey.topology);
    std::vector<std::string> findings = texts_of(topology_findings(survey.topology));
    findings.insert(findings.end(), survey.stored_findings.size(), kLeftOut);
    write_file(to, topology_to_json(survey.topology, findings));
  }

  void copy_accepted(const fs::path& from, const fs::path& to) {
    std::vector<AcceptedLevel> accepted = read_accepted(from);
    for (AcceptedLevel& level : accepted) level.id = aliases_.case_id(level.id);
    write_file(to / kAcceptedFile, accepted_to_json(accepted));
  }

  // A column that `links` does not write could hold anything, so such a table is refused.
  void copy_pairs(const fs::path& from, const fs::path& to) {
    const std::vector<std::string_view> known = split(trim(kLinksHeader), ',');
    std::vector<std::string> headings;
    std::string text;
    for_each_csv_row(read_file(from, kLargestLinksBytes), from.string(), [&](CsvRow row) {
      if (headings.empty()) {
        for (const std::string& cell : row.cells) {
          if (std::ranges::count(known, headings.emplace_back(canonical_name(cell))) == 0)
            throw InputError("{}: '{}' is not a column that links writes, so it cannot be made anonymous",
                             from.string(), cell.substr(0, 60));
        }
        text = fmt::format("{}\n", fmt::join(headings, ","));
        return;
      }
      row.cells.resize(headings.size());
      for (size_t i = 0; i < headings.size(); ++i) {
        if (headings[i] == "from" || headings[i] == "to") row.cells[i] = aliases_.host(row.cells[i]);
        if (headings[i] == "reason") leave_out(row.cells[i]);
        text += csv_text(row.cells[i]) + (i + 1 < headings.size() ? ',' : '\n');
      }
    });
    write_file(to, text);
  }

  Aliases aliases_;
  std::set<fs::path> visited_;
};

}  // namespace

ScratchFolder::ScratchFolder(const fs::path& stem) : path(make_fresh_folder(stem)) {}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

size_t write_anonymous_copy(const fs::path& input, const fs::path& out) {
  const fs::path place = fs::weakly_canonical(fs::absolute(out) / "").parent_path();
  if (fs::exists(place) && (!fs::is_directory(place) || !fs::is_empty(place)))
    throw InputError("--out {}: it is there already, and is not an empty folder", out.string());
  if (const fs::path within = place.lexically_relative(fs::weakly_canonical(fs::absolute(input)));
      *within.begin() != "..")
    throw InputError("--out {}: it lies inside {}", out.string(), input.string());
  const ScratchFolder scratch(place.string() + kPartial);
  Copier copier;
  copier.copy(input, scratch.path / "copy");
  if (copier.runs == 0 && !fs::exists(input / kTopologyFile))
    throw InputError("{} holds no report.json, and nor does any folder in it", input.string());
  fs::rename(scratch.path / "copy", place);
  return copier.runs;
}

std::vector<std::string> copy_anonymously(const std::vector<std::string>& inputs,
                                          const ScratchFolder& scratch) {
  Copier copier;
  std::vector<std::string> copies;
  for (const std::string& input : inputs) {
    copies.push_back(make_fresh_folder(scratch.path / name_of_run(input)).string());
    copier.copy(input, copies.back());
  }
  return copies;
}

}  // namespace ringside
