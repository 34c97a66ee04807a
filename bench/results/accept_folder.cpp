#include "bench/results/accept_folder.hpp"

#include <algorithm>

#include "bench/formats/cluster/acceptance_json.hpp"
#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/html/page.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/results/pages.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDiagnosisFile = "diagnosis.json";
constexpr const char* kPageFile = "report.html";

// The verdict comes first, so that none outlasts the results that it was for.
constexpr std::array kOwnFiles{kDiagnosisFile, kPageFile, kAcceptanceFile, kTopologyFile};

bool holds_results(const fs::path& folder) {
  std::error_code unreadable;
  return std::ranges::any_of(kOwnFiles,
                             [&](const char* name) { return fs::exists(folder / name, unreadable); }) ||
         std::ranges::any_of(kStagesWithRuns,
                             [&](AcceptStage stage) { return holds_run(stage_folder(folder, stage)); });
}

}  // namespace

void AcceptFolder::take() {
  const std::lock_guard lock(mutex_);
  take_unlocked();
}

void AcceptFolder::take_unlocked() {
  const bool has_results = holds_results(folder_);
  lock_.emplace(folder_, overwrite_ || has_results);
  if (has_results && !overwrite_) {
    lock_.reset();  // or a stall while the job shuts down would be written into those results
    throw InputError("{} already holds results; choose another --out, or pass --overwrite", folder_.string());
  }
  std::vector<std::unique_ptr<FolderLock>> stages;  // another job may be writing to one
  for (const AcceptStage stage : kStagesWithRuns) {
    if (fs::exists(stage_folder(folder_, stage)))
      stages.push_back(std::make_unique<FolderLock>(stage_folder(folder_, stage), overwrite_));
  }
  lock_->confirm();
  for (const char* name : kOwnFiles) fs::remove(folder_ / name);
  if (holds_early_end(folder_)) remove_run(folder_);
  for (const std::unique_ptr<FolderLock>& stage : stages) stage->confirm();
  for (const AcceptStage stage : kStagesWithRuns) remove_run(stage_folder(folder_, stage));
  stages.clear();
  std::error_code has_other_files;
  for (const AcceptStage stage : kStagesWithRuns) {
    if (!fs::is_symlink(stage_folder(folder_, stage)))
      fs::remove(stage_folder(folder_, stage), has_other_files);
  }
}

void AcceptFolder::announce(fs::path folder, std::string started) {
  const std::lock_guard lock(mutex_);
  folder_ = std::move(folder);
  started_ = std::move(started);
}

Diagnosis AcceptFolder::write(const Acceptance& acceptance) {
  const std::lock_guard lock(mutex_);
  return ended_ ? Diagnosis{Verdict::Inconclusive} : write_unlocked(acceptance);
}

// The verdict is made from the files, so that `diagnose` gives the same one.
Diagnosis AcceptFolder::write_unlocked(const Acceptance& acceptance) {
  if (lock_) lock_->confirm();
  write_file(folder_ / kAcceptanceFile, acceptance_to_json(acceptance));
  ShownAcceptance shown = results_.judge(folder_, read_acceptance(folder_), /*in_haste=*/ended_);
  Diagnosis diagnosis = shown.diagnosis;
  write_file(folder_ / kDiagnosisFile, diagnosis_to_json(diagnosis));
  write_file(folder_ / kPageFile, page_to_html(acceptance_page(folder_, std::move(shown))));
  return diagnosis;
}

// On another host the folder may be a different one, or none.
void AcceptFolder::end_suddenly(const Outcome& outcome, const RunInfo& run) {
  const std::unique_lock lock(mutex_, kWaitForWriter);
  if (!lock) return;
  ended_ = true;
  Acceptance acceptance{.run = run};
  if (started_.empty() && !lock_) take_unlocked();
  if (holds_acceptance(folder_)) acceptance = read_acceptance(folder_);
  if (!started_.empty() && acceptance.run.started != started_) return;
  acceptance.status = outcome.status;
  acceptance.reason = outcome.reason;
  acceptance.run.stall = outcome.stall;
  write_unlocked(acceptance);
  lock_.reset();  // the process exits with no destructors
}

}  // namespace ringside
