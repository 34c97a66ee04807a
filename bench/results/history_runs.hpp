// From a folder of nightly runs to a verdict, and its files.
#pragma once

#include "bench/model/history.hpp"
#include "bench/results/output.hpp"

namespace ringside {

struct HistoryRequest {
  std::string folder;
  double threshold = kDefaultSlowdown;
  std::vector<std::string> accept;  // "all", cases' ids, or the names of first nights
  std::optional<std::string> json, junit, markdown, prometheus, html;
};

// Before anything can fail, so that a command that does leaves no earlier verdict behind. Throws InputError.
void clear_outputs(const HistoryRequest& request);

// Returns the verdict's exit code. Throws InputError.
ExitCode report_history(const HistoryRequest& request, const Console& console);

}  // namespace ringside
