// Whatever a path holds, as a diagnosis or as what goes on one page.
#pragma once

#include <filesystem>

#include "bench/analysis/accept/accept.hpp"
#include "bench/config/criteria_files.hpp"
#include "bench/formats/cluster/pairs_csv.hpp"
#include "bench/formats/import/import.hpp"
#include "bench/model/outcome.hpp"

namespace ringside {

struct DiagnoseOptions {
  CriteriaRequest criteria;
  ColumnChoice columns;  // for tables of pairs
  ImportHints hints;     // for other tools' logs
};

// Each input is a run, a table of pairs, another tool's log, a rank's trace, or a folder, under which no
// result is passed over. Throws InputError.
Diagnosis diagnose_paths(const std::vector<std::string>& inputs, const DiagnoseOptions& options);

// Throws InputError.
Survey read_survey(const std::filesystem::path& file);

// The table of pairs of a run of `links`. Empty for any other path.
std::filesystem::path links_of(const std::filesystem::path& run);

// One for each suspect, or one where the verdict is inconclusive. None only where it is healthy.
Findings findings_of(const Diagnosis& diagnosis);

}  // namespace ringside
