// One HTML page that holds its data, styles and scripts.
#pragma once

#include <span>
#include <string>

#include "bench/model/shown_run.hpp"

namespace ringside {

std::string runs_to_html(std::span<const ShownRun> runs);

}  // namespace ringside
