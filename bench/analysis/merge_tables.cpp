#include "bench/analysis/merge_tables.hpp"

#include <unordered_map>

#include "bench/analysis/pool.hpp"

namespace ringside {
namespace {

std::vector<CaseResult> fold_repeats(const std::vector<CaseResult>& rows) {
  std::vector<CaseHistory> groups;
  std::unordered_map<std::string_view, size_t> positions;
  for (const CaseResult& row : rows) {
    const auto [entry, fresh] = positions.emplace(row.id, groups.size());
    if (fresh) groups.emplace_back();
    // Sizes too small to share out all come to 0 bytes. They are not cycles of one size.
    if (fresh || row.status != CaseStatus::Ok || field_text(row.params, "size_bytes") != "0")
      groups[entry->second].add(row);
  }
  std::vector<CaseResult> cases;
  for (const CaseHistory& group : groups) cases.push_back(pool_case(group));
  return cases;
}

}  // namespace

std::vector<Report> merge_tables(const std::vector<Report>& tables) {
  std::vector<Report> runs;
  std::unordered_map<std::string, size_t> next_run;  // for each id, the first run after those that have it
  for (const Report& table : tables) {
    const std::vector<CaseResult> cases = fold_repeats(table.cases);
    size_t position = 0;
    for (const CaseResult& result : cases) position = std::max(position, next_run[result.id]);
    for (const CaseResult& result : cases) next_run[result.id] = position + 1;
    if (position == runs.size()) runs.push_back({RunStatus::Ok, "", table.run});
    Report& run = runs[position];
    const bool shared_gpu = run.run.shared_gpu || table.run.shared_gpu;
    if (table.run.ranks > run.run.ranks) run.run = table.run;
    run.run.shared_gpu = shared_gpu;
    run.cases.insert(run.cases.end(), cases.begin(), cases.end());
    run.run.planned_cases = static_cast<int64_t>(run.cases.size());
    worsen(run, table.status, table.reason);
  }
  return runs;
}

}  // namespace ringside
