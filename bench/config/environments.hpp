// The axis `env`: its values in a config, and the one environment that a process can measure.
#pragma once

#include "bench/config/plan.hpp"
#include "bench/formats/json.hpp"

namespace ringside {

// From text, an object of variables, or a list of those. An object stands for the product of its variables'
// values. Throws InputError.
std::vector<Setter> read_environments(const Json& given);

// From a flag. Throws InputError that names `place`.
AxisValues environments_from_flag(std::string_view list, const std::string& place);

// Throws InputError where there are too many, two with one label, or a label with no variables.
void check_environments(const std::vector<Case>& cases);

// Keeps the cases of the environment that this process was started for. Throws InputError where that is none
// of theirs, or a variable was not there from the start.
void keep_own_environment(std::vector<PlannedCase>& cases);

}  // namespace ringside
