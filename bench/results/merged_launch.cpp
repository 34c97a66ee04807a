#include "bench/results/launch_series.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/formats/rank_files.hpp"
#include "bench/model/limits.hpp"

namespace ringside {
namespace {

bool is_skipped(const CaseResult& result) { return result.status == CaseStatus::Skipped; }

RunStatus status_of(const JobEnd& job) {
  if (job.code == ExitCode::Ok || job.code == ExitCode::Finding) return RunStatus::Ok;
  if (job.code == ExitCode::WrongData) return RunStatus::WrongData;
  if (job.interrupted) return RunStatus::Incomplete;
  return job.code == ExitCode::Timeout ? RunStatus::Timeout : RunStatus::Error;
}

// Keeps the settings that all jobs share, and a job's versions where they are not the first job's.
void merge_run(RunInfo& merged, const RunInfo& run, const std::string& label) {
  if (merged.ranks == 0) {
    merged = run;
    return;
  }
  merged.started = std::min(merged.started, run.started);
  merged.planned_cases += run.planned_cases;
  merged.wall_s += run.wall_s;
  std::erase_if(merged.environment, [&](const auto& setting) {
    return std::ranges::find(run.environment, setting) == run.environment.end();
  });
  for (const auto& [name, version] : run.versions) {
    if (field_text(merged.versions, name) != to_text(version))
      merged.versions.emplace_back(environment_field(label) + "." + name, version);
  }
}

}  // namespace

MergedLaunch::MergedLaunch(const std::filesystem::path& folder, std::vector<Environment> environments)
    : folder_(folder, /*overwrite=*/false),
      environments_(std::move(environments)),
      reports_(environments_.size()) {
  folder_.start({});
}

std::filesystem::path MergedLaunch::job_folder(size_t environment) const {
  return folder_.path() / fmt::format("env-{}", environment + 1);
}

void MergedLaunch::add(size_t environment, const JobEnd& job) {
  Report& report = reports_[environment].emplace(job.report);
  report.status = status_of(job);
  report.reason = job.message;
  for (CaseResult& result : report.cases) {
    load_rank_lists(result);  // from the job's own folder
    result = folder_.append(result);
  }
}

RunStatus MergedLaunch::finish() {
  Report merged{RunStatus::Ok};
  Fields swept;
  for (size_t i = 0; i < environments_.size(); ++i) {
    const auto& [label, variables] = environments_[i];
    Report report = std::move(reports_[i]).value_or(Report{RunStatus::Incomplete, "its job was not started"});
    worsen(merged, report.status, fmt::format("env {}: {}", label, report.reason));
    if (report.run.ranks > 0) merge_run(merged.run, report.run, label);
    std::move(report.cases.begin(), report.cases.end(), std::back_inserter(merged.cases));
    swept.emplace_back(environment_field(label), std::string(name_of(report.status)));
    for (const auto& [name, value] : variables)
      swept.emplace_back(environment_field(label) + "." + name, value);
  }
  merged.run.environment.insert(merged.run.environment.end(), swept.begin(), swept.end());
  if (merged.status == RunStatus::Ok && std::ranges::all_of(merged.cases, is_skipped))
    worsen(merged, RunStatus::Error, "nothing ran: every case was skipped", Cause::NothingRan);
  folder_.finish(merged);
  return merged.status;
}

void excuse_skipped(JobEnd& job) {
  if (job.report.cause != Cause::NothingRan || job.report.cases.empty() || job.code == ExitCode::Timeout)
    return;
  Findings found = findings_of(job.report);
  found.push_back({"skipped", job.report.cases.front().reason, ExitCode::Ok});
  job.code = exit_code_for(RunStatus::Ok, found);
  job.message = summary_of(found);
}

}  // namespace ringside
