// The file of hardware facts, and a spec. Each function throws InputError that names the file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bench/model/criteria.hpp"

namespace ringside {

Hardware built_in_hardware();

// Adds a user's entries. One that has the name of a known entry changes only the keys that it gives.
void add_hardware(Hardware& hardware, std::string_view text, std::string_view source);

Spec spec_from_json(std::string_view text, std::string_view source, const Hardware& hardware);

// What a command's flags and $RINGSIDE_HARDWARE ask for.
struct CriteriaRequest {
  std::optional<std::string> spec_path;
  std::optional<double> threshold;
  Spec spec;  // one that has been read already, for where there is no path
};

// Reads the files, so under MPI only rank 0 calls it.
Criteria read_criteria(const CriteriaRequest& request);

}  // namespace ringside
