// Reads the folder of `accept`: accept.json, topology.json, and a run for each later stage.
#pragma once

#include <filesystem>
#include <set>

#include "bench/analysis/accept/accept.hpp"

namespace ringside {

inline constexpr const char* kAcceptanceFile = "accept.json";
inline constexpr std::array kStagesWithRuns{AcceptStage::Gpus, AcceptStage::Hosts, AcceptStage::Links,
                                            AcceptStage::Load, AcceptStage::Job};

bool holds_acceptance(const std::filesystem::path& folder);
std::filesystem::path stage_folder(const std::filesystem::path& folder, AcceptStage stage);

// Whether `accept` made this subfolder of a folder that it holds.
bool is_stage_folder(const std::filesystem::path& folder);

// The rest throws InputError.
Acceptance read_acceptance(const std::filesystem::path& folder);

// It keeps what it has made of each finished stage, since a large cluster's pairs take a minute to judge.
class AcceptedResults {
 public:
  // The spec and the threshold are those of the job, unless others are given.
  explicit AcceptedResults(std::optional<Spec> spec = {}, std::optional<double> threshold = {})
      : spec_(std::move(spec)), threshold_(threshold) {}

  // `in_haste` leaves out a large table of pairs that has not been read yet, and says so.
  ShownAcceptance judge(const std::filesystem::path& folder, Acceptance record, bool in_haste = false);

 private:
  void read_stage(const std::filesystem::path& folder, AcceptStage stage, const Criteria& criteria,
                  bool in_haste);

  std::optional<Spec> spec_;
  std::optional<double> threshold_;
  StageResults results_;
  std::map<AcceptStage, std::vector<HeatMap>> heat_maps_;
  std::set<AcceptStage> finished_;
};

}  // namespace ringside
