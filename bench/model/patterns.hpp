// The written forms of the axes whose values have parts: `group`, `traffic`, `routing` and `model`.
#pragma once

#include <string>
#include <string_view>

#include "bench/model/axes.hpp"

namespace ringside {

// Each parser throws InputError.
Grouping parse_grouping(std::string_view text);
Traffic parse_traffic(std::string_view text, AxisFiles& files);
Routing parse_routing(std::string_view text, AxisFiles& files);
ModelShape parse_model(std::string_view text, AxisFiles& files);

std::string describe(const Grouping& grouping);
std::string describe(const Traffic& traffic);
std::string describe(const Routing& routing);

}  // namespace ringside
