// Which of a table's rates or times is the measured one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ringside {

enum class Figure : uint8_t { Bandwidth, Latency };

// The column's place, or -1 where there is none. The figure's other columns, such as what was expected, are
// added to `others`. Throws InputError where the headings do not tell.
int find_figure_column(const std::vector<std::string>& headings, Figure figure, std::vector<int>& others);

}  // namespace ringside
