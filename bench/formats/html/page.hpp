// One HTML page that holds its data, styles and scripts.
#pragma once

#include <string>

#include "bench/model/shown_run.hpp"

namespace ringside {

std::string page_to_html(const Page& page);

// The section that opens the page. It needs no script, and is what a printer gets first.
std::string acceptance_to_html(const ShownAcceptance& acceptance);

}  // namespace ringside
