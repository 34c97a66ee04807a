#include "bench/formats/cluster/figure_columns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/formats/cluster/heading.hpp"
#include "bench/model/enums.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

// Words that do not change which traffic a column is about.
constexpr auto kPlainWords =
    name_list("bandwidth", "bw", "busbw", "algbw", "bus", "alg", "algo", "latency", "lat", "avg", "average",
              "mean", "median", "p50", "gb", "gi", "mb", "mi", "b", "s", "gbs", "gbps", "mbps", "bps", "gbit",
              "gib", "sec", "us", "usec", "ms", "ns");
constexpr auto kExtremeWords = name_list("peak", "max", "maximum", "best", "min", "minimum", "worst", "p90",
                                         "p95", "p99", "p999", "tail");

struct Candidate {
  int place = 0;
  bool measured = false;  // it says so
  bool extreme = false;
  std::vector<std::string> subject;  // its other words, such as "send"
};

bool names_figure(const Heading& heading, Figure figure) {
  return figure == Figure::Latency ? heading.contains({"latency", "latus"})
                                   : heading.contains({"bandwidth", "bw", "gbps", "gbs"});
}

// What the figure should be, or something that was worked out from it.
bool is_no_measurement(const Heading& heading) {
  return heading.contains({"expect", "target", "threshold", "nominal", "theoretical", "baseline", "reference",
                           "required", "ideal", "capacity", "previous", "stddev", "percent", "efficiency"}) ||
         heading.has_word({"exp",   "ref",    "spec",  "rated", "limit",    "goal",  "sla", "slo",
                           "prev",  "std",    "stdev", "var",   "variance", "ratio", "pct", "diff",
                           "delta", "status", "ok",    "pass",  "passed",   "error", "err", "unit"});
}

Candidate candidate_for(int place, const Heading& heading) {
  Candidate candidate{place, heading.contains({"measured", "actual", "observed", "achieved"})};
  for (const std::string& word : heading.words()) {
    if (std::ranges::count(kExtremeWords, word) > 0) {
      candidate.extreme = true;
    } else if (std::ranges::count(kPlainWords, word) == 0) {
      candidate.subject.push_back(word);
    }
  }
  return candidate;
}

}  // namespace

int find_figure_column(const std::vector<std::string>& headings, Figure figure, std::vector<int>& others) {
  const char* flag = figure == Figure::Latency ? "--latency-column" : "--bandwidth-column";
  std::vector<int> places;
  std::vector<Candidate> candidates;
  for (int place = 0; place < std::ssize(headings); ++place) {
    const Heading heading(headings[place]);
    if (!names_figure(heading, figure)) continue;
    places.push_back(place);
    if (!is_no_measurement(heading)) candidates.push_back(candidate_for(place, heading));
  }
  // Going on without a bandwidth would judge the table by its latencies alone.
  if (candidates.empty() && !places.empty() && figure == Figure::Bandwidth)
    throw InputError(
        fmt::format("'{}' does not look like a measurement; give {}", headings[places[0]], flag));
  if (std::ranges::any_of(candidates, &Candidate::measured))
    std::erase_if(candidates, [](const Candidate& each) { return !each.measured; });
  std::ranges::stable_sort(candidates, {}, &Candidate::extreme);
  for (const Candidate& other : candidates) {
    const Candidate& first = candidates.front();
    if (&other != &first && (other.subject != first.subject || first.extreme)) {
      throw InputError(fmt::format("both '{}' and '{}' could be the result; choose with {}",
                                   headings[first.place], headings[other.place], flag));
    }
  }
  const int chosen = candidates.empty() ? -1 : candidates.front().place;
  std::ranges::remove_copy(places, std::back_inserter(others), chosen);
  return chosen;
}

}  // namespace ringside
