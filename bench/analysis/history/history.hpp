// From nightly runs to what changed, when, and whether it still stands.
#pragma once

#include "bench/model/history.hpp"

namespace ringside {

// What a history keeps of a run or its launches, with no name. Throws InputError.
Night night_of(const LaunchSet& set);

// `history` has its path, threshold and nights, and any notes on reading them. This adds the rest.
void judge_history(History& history, const std::vector<AcceptedLevel>& accepted);

// Marks the changes that are accepted, and gives the verdict again.
void apply_accepted(History& history, const std::vector<AcceptedLevel>& accepted);

// Adds to `accepted` the standing slowdowns and vanished cases that `which` names: "all", a case's id, or
// the name of their first night. Throws InputError where an id or a night names none.
void accept_changes(const History& history, const std::string& which, std::vector<AcceptedLevel>& accepted);

}  // namespace ringside
