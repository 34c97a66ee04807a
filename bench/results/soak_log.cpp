#include "bench/results/soak_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bench/formats/files.hpp"
#include "bench/formats/report_csv.hpp"
#include "bench/formats/run_table.hpp"
#include "bench/model/limits.hpp"

namespace ringside {
namespace {

// Hardware throttling outranks the power cap, which outranks none.
int gravity(const ClockResult& clocks) {
  if (std::ranges::any_of(clocks.throttled, is_hardware_throttling)) return 2;
  return clocks.throttled.empty() ? 0 : 1;
}

void add_clocks(std::optional<ClockResult>& so_far, const ClockResult& pass) {
  std::set<int> unknown(pass.throttling_unknown.begin(), pass.throttling_unknown.end());
  if (so_far) unknown.insert(so_far->throttling_unknown.begin(), so_far->throttling_unknown.end());
  if (!so_far || gravity(pass) > gravity(*so_far)) so_far = pass;
  so_far->throttling_unknown.assign(unknown.begin(), unknown.end());
}

}  // namespace

SoakLog::SoakLog(std::filesystem::path file, size_t cases) : file_(std::move(file)), entries_(cases) {
  write_file(file_, kSoakHeader);
}

std::string SoakLog::add(const CaseResult& result, double at_s, std::vector<CaseResult>& cases) {
  constexpr int64_t kMostStallsPrinted = 3;
  const size_t index = results_ % entries_.size();
  const auto pass = static_cast<int64_t>(results_++ / entries_.size()) + 1;
  Entry& entry = entries_[index];
  CaseResult& kept = cases[index];
  const bool throttled = result.clocks && !result.clocks->throttled.empty();
  const bool stalled = result.time_us && entry.history.add(*result.time_us, throttled, at_s);
  const bool failed = has_failed(result);
  std::string lines;
  if (pass > 1 && (failed || (kept.missed.empty() && !result.missed.empty()))) {
    kept = result;
    lines = fmt::format("# in pass {}, after {:.0f} s:\n{}", pass, at_s, case_row(result, {}));
  }
  const bool was_throttled =
      entry.clocks && std::ranges::any_of(entry.clocks->throttled, is_hardware_throttling);
  const bool newly_throttled = !was_throttled && has_hardware_throttling(result);
  if (result.clocks) add_clocks(entry.clocks, *result.clocks);
  kept.clocks = entry.clocks;
  if (newly_throttled && pass > 1)
    lines +=
        fmt::format("# in pass {}, after {:.0f} s, {}:\n{}", pass, at_s, result.id, throttling_lines(result));
  const SoakResult& so_far = entry.history.result();
  if (so_far.passes > 0) kept.soak = so_far;
  if (stalled && result.time_us && so_far.stalls <= kMostStallsPrinted) {
    lines += fmt::format("# stall after {:.0f} s: a sample of {} took {:.0f} us\n", at_s, result.id,
                         result.time_us->max);
  }
  if (stalled || failed || newly_throttled || at_s - entry.logged_at_s >= 1) {
    entry.logged_at_s = at_s;
    append_to_file(file_, soak_row(result, pass, at_s, stalled));
  }
  return lines;
}

std::string soak_summary(const Report& report) {
  if (!report.run.soak) return {};
  std::string lines;
  int64_t stalls = 0;
  int64_t drifted = 0;
  int64_t unjudged = 0;
  for (const CaseResult& result : report.cases) {
    if (!result.soak) continue;
    const SoakResult& soak = *result.soak;
    stalls += soak.stalls;
    drifted += soak.drifted ? 1 : 0;
    unjudged += soak.drift ? 0 : 1;
    if (soak.drifted) {
      lines += fmt::format("# drift: {} went from {:.2f} to {:.2f} us ({:+.0f}%)\n", result.id, soak.first_us,
                           soak.last_us, 100 * soak.drift.value_or(0));
    }
    if (soak.throttled_passes > 0)
      lines +=
          fmt::format("# throttled: {} in {} of {} passes\n", result.id, soak.throttled_passes, soak.passes);
  }
  const SoakInfo& soak = *report.run.soak;
  return lines + fmt::format(
                     "# soak: passes {}, stalls {}, cases that drifted {}{}; a rank's memory went from {} to "
                     "{} MiB\n",
                     soak.passes, stalls, drifted, unjudged > 0 ? " (too few passes to tell)" : "",
                     soak.first_resident_bytes >> 20, soak.last_resident_bytes >> 20);
}

}  // namespace ringside
