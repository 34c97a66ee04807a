// A diagnosis and its heat maps, for people and for programs.
#pragma once

#include "bench/model/pairs.hpp"

namespace ringside {

// A sentence for each end that is one known rank of its host.
std::vector<std::string> places_of(const Suspect& suspect);

std::string diagnosis_to_text(const Diagnosis& diagnosis);
std::string diagnosis_to_json(const Diagnosis& diagnosis);
std::string heat_maps_to_json(const std::vector<HeatMap>& maps);

}  // namespace ringside
