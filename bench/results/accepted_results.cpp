#include "bench/results/accepted_results.hpp"

#include <algorithm>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/formats/cluster/acceptance_json.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/results/diagnosis.hpp"

namespace ringside {

namespace fs = std::filesystem;

bool holds_acceptance(const fs::path& folder) {
  std::error_code unreadable;
  return fs::exists(folder / kAcceptanceFile, unreadable);
}

fs::path stage_folder(const fs::path& folder, AcceptStage stage) { return folder / name_of(stage); }

bool is_stage_folder(const fs::path& folder) {
  const fs::path above = folder.parent_path();
  return holds_acceptance(above) && std::ranges::any_of(kStagesWithRuns, [&](AcceptStage stage) {
           return stage_folder(above, stage) == folder;
         });
}

Acceptance read_acceptance(const fs::path& folder) {
  const fs::path file = folder / kAcceptanceFile;
  return acceptance_from_json(read_file(file, size_t{1} << 30), file.string());
}

void AcceptedResults::read_stage(const fs::path& folder, AcceptStage stage, const Criteria& criteria,
                                 bool in_haste) {
  constexpr uintmax_t kMostBytesInHaste = 2 << 20;
  if (stage == AcceptStage::Survey) {
    if (fs::exists(folder / kTopologyFile)) results_.survey = read_survey(folder / kTopologyFile);
    return;
  }
  const fs::path run = stage_folder(folder, stage);
  if (!fs::exists(run / "report.json")) return;
  Report& report = results_.reports[stage] = read_run(run);
  for (CaseResult& result : report.cases) load_rank_lists(result);
  const fs::path table = links_of(run);
  if (table.empty()) return;
  if (in_haste && fs::file_size(table) > kMostBytesInHaste) {
    results_.of_pairs[stage] = {
        .verdict = Verdict::Inconclusive,
        .not_judged = {"there was no time to judge its pairs; 'ringside diagnose' on the folder does"}};
    return;
  }
  const PairResults pairs = read_pairs(table);
  results_.of_pairs[stage] = diagnose_links(pairs, &report, criteria, /*hosts_are_judged=*/true);
  heat_maps_[stage] = heat_maps(pairs);
}

ShownAcceptance AcceptedResults::judge(const fs::path& folder, Acceptance record, bool in_haste) {
  const Criteria criteria = read_criteria(
      {.threshold = threshold_ ? threshold_ : record.threshold, .spec = spec_.value_or(record.spec)});
  for (const StageRecord& each : record.stages) {
    if (!finished_.contains(each.stage)) read_stage(folder, each.stage, criteria, in_haste);
    const auto report = results_.reports.find(each.stage);
    if (each.finished || (report != results_.reports.end() && report->second.status == RunStatus::Ok))
      finished_.insert(each.stage);
  }
  Diagnosis diagnosis = diagnose_acceptance(record, results_, criteria);
  std::vector<SpecLine> lines = spec_lines(record.run, criteria);
  return {std::move(record), std::move(lines), std::move(diagnosis), heat_maps_};
}

}  // namespace ringside
