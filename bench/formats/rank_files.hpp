// The figures of single ranks and groups in a large job. They are nearly all of its results and few commands
// need them, so each case keeps them in CSV files under the run's folder `ranks`, and names those files.
#pragma once

#include <filesystem>

#include "bench/model/result.hpp"

namespace ringside {

inline constexpr int kMostRanksInReport = 256;

std::string ranks_to_csv(const CaseResult& result);  // of the whole call, and then of each phase
std::string groups_to_csv(const CaseResult& result);

// Each adds to the case's lists and returns the number of rows. Throws InputError that names `source`.
int64_t ranks_from_csv(std::string_view text, std::string_view source, CaseResult& result);
int64_t groups_from_csv(std::string_view text, std::string_view source, CaseResult& result);

// Returns the case as a report holds it. With more ranks than the above, that is without its lists, which
// this writes under `folder`. Throws std::system_error.
CaseResult store_rank_lists(const std::filesystem::path& folder, CaseResult result);

// Says that the files which a case names are under `folder`.
void locate_rank_lists(const std::filesystem::path& folder, CaseResult& result);

// Brings back the lists of a case that names such files. Throws InputError.
void load_rank_lists(CaseResult& result);
void load_group_list(CaseResult& result);  // the groups alone

bool is_rank_list(const std::filesystem::path& file);  // by its name and its folder's

// Throws InputError where something else has the name of the folder that a job of `ranks` needs.
void require_room_for_rank_lists(const std::filesystem::path& folder, int ranks);

// Removes those files and no others.
void remove_rank_lists(const std::filesystem::path& folder);

}  // namespace ringside
