// The axis `env`: its values in a config or a flag.
#pragma once

#include "bench/config/config.hpp"
#include "bench/formats/json.hpp"

namespace ringside {

// From text, an object of variables, or a list of those. An object stands for the product of its variables'
// values. Throws InputError.
std::vector<Setter> read_environments(const Json& given);

// From a flag. Throws InputError that names `place`.
AxisValues environments_from_flag(std::string_view list, const std::string& place);

// Throws InputError where there are too many, two with one label, or a label with no variables.
void check_environments(const std::vector<Case>& cases);

}  // namespace ringside
