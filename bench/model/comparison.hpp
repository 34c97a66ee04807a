// What `compare` was asked and what it found. docs/compare.md defines each value.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bench/model/enums.hpp"
#include "bench/model/outcome.hpp"

namespace ringside {

// In the order in which cases are listed.
enum class CaseVerdict : uint8_t {
  WrongData,
  Timeout,
  Error,
  MissedExpectation,
  FailedSoak,
  Missing,
  NewlySkipped,
  Slower,
  Inconclusive,
  Faster,
  Same,
  New,
  Skipped
};
template <>
inline constexpr auto kNames<CaseVerdict> = name_list("wrong_data", "timeout", "error", "missed_expectation",
                                                      "failed_soak", "missing", "newly_skipped", "slower",
                                                      "inconclusive", "faster", "same", "new", "skipped");

inline constexpr double kDefaultSlowdown = 0.05;  // the threshold of `compare` and `history`

// Cases that differ in one of these are never compared.
inline constexpr auto kEssentialAxes = name_list("op", "size", "count", "tokens", "shape", "mode");

struct CompareOptions {
  double threshold = kDefaultSlowdown;
  bool allow_single_runs = false;
  bool side_by_side = false;
  std::vector<std::string> ignored_axes;  // side by side only
};

// Candidate time over baseline time.
struct Ratio {
  struct Interval {
    double low = 0;
    double high = 0;
  };
  double estimate = 0;
  std::optional<Interval> interval;  // 95%; absent where the launches are too few to give one
};

// The time that a call spends in one phase or kernel, on each side.
struct Growth {
  std::string name;
  double baseline_us = 0;
  double candidate_us = 0;
};

struct CaseSide {
  std::string id;                 // empty where this side lacks the case
  size_t launches = 0;            // those that timed it
  std::optional<double> time_us;  // the median of their medians
  std::optional<double> gb_s;     // the bus bandwidth, or where the case has none that of the algorithm
};

struct CaseComparison {
  CaseSide baseline;
  CaseSide candidate;
  CaseVerdict verdict = CaseVerdict::Skipped;
  ExitCode exit_code = ExitCode::Ok;
  std::string detail;
  std::optional<Ratio> ratio;
  bool is_job = false;               // a weighted job's total, or a model's step
  bool tested = false;               // whether the launches were enough for the test
  bool only_lacks_launches = false;  // `detail` says that and no more
  std::optional<Growth> phase;
  std::optional<Growth> kernel;

  [[nodiscard]] const std::string& id() const { return baseline.id.empty() ? candidate.id : baseline.id; }
};

// One figure of two runs of `links`.
struct LinkComparison {
  std::string what;
  std::string unit;
  std::optional<double> baseline;  // absent where that side has no such pair, or it failed
  std::optional<double> candidate;
  std::optional<double> ratio;  // above 1 where the candidate is slower, as with times
};

// Hardware, versions and variables, each with every value that it took.
using RunSettings = std::map<std::string, std::set<std::string>>;

struct Difference {
  std::string name;
  std::string baseline;
  std::string candidate;
};

// What the gate has shown of the cases that are `same` or `faster`.
struct RuledOut {
  size_t cases = 0;             // those that the test judged
  double slowdown = 0;          // this or more is ruled out for each of them
  double largest_possible = 0;  // the highest upper end of their intervals, as a slowdown
  std::string largest_in;       // that case's id
  size_t untested_cases = 0;    // those that passed by their ratio alone
};

struct Comparison {
  struct Side {
    std::string path;
    size_t launches = 0;
  };
  CompareOptions options;
  Side baseline;
  Side candidate;
  size_t launches_needed = 0;  // on each side, for this many cases
  Findings problems;           // with a launch, or with the comparison as a whole
  std::vector<Difference> differences;
  std::vector<CaseComparison> cases;
  std::vector<LinkComparison> links;
  size_t failed_directions = 0;             // of the candidate's pairs
  std::optional<double> overall_ratio;      // the geometric mean over the cases, or over the kinds of path
  std::vector<std::string> suggested_axes;  // side by side: ignoring these too would match more cases
  std::vector<std::string> notes;
  std::vector<std::string> choices;  // side by side: for each model's step, which side is better
  RuledOut ruled_out;
  ExitCode exit_code = ExitCode::Ok;

  [[nodiscard]] std::string_view outcome() const {
    if (exit_code == ExitCode::Ok) return options.side_by_side ? "side_by_side" : "pass";
    return exit_code == ExitCode::Inconclusive ? "inconclusive" : "fail";
  }
};

}  // namespace ringside
