// A diagnosis and its heat maps, for people and for programs.
#pragma once

#include "bench/model/pairs.hpp"

namespace ringside {

std::string diagnosis_to_text(const Diagnosis& diagnosis);
std::string diagnosis_to_json(const Diagnosis& diagnosis);
std::string heat_maps_to_json(const std::vector<HeatMap>& maps);

}  // namespace ringside
