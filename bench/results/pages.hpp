// What goes on one page, with the findings of `diagnose`, `compare` and `history`. Each throws InputError.
#pragma once

#include <filesystem>

#include "bench/config/criteria_files.hpp"
#include "bench/model/shown_run.hpp"

namespace ringside {

// Each path is a report, a run's folder, a folder from `accept`, or a folder of launches or of runs.
Page read_page(const std::vector<std::string>& paths, const CriteriaRequest& request);

// The history, and in full the few of its nights that matter most.
Page history_page(History history, const CriteriaRequest& request = {});

// The acceptance, and then its stages' runs.
Page acceptance_page(const std::filesystem::path& folder, ShownAcceptance acceptance);

}  // namespace ringside
