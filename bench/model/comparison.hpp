// What `compare` was asked and what it found. docs/compare.md defines each value.
#pragma once

#include <optional>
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

struct CompareOptions {
  double threshold = 0.05;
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
};

struct CaseComparison {
  CaseSide baseline;
  CaseSide candidate;
  CaseVerdict verdict = CaseVerdict::Skipped;
  ExitCode exit_code = ExitCode::Ok;
  std::string detail;
  std::optional<Ratio> ratio;
  bool tested = false;               // whether the launches were enough for the test
  bool only_lacks_launches = false;  // `detail` says that and no more
  std::optional<Growth> phase;
  std::optional<Growth> kernel;

  [[nodiscard]] const std::string& id() const { return baseline.id.empty() ? candidate.id : baseline.id; }
};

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
  RuledOut ruled_out;
  ExitCode exit_code = ExitCode::Ok;

  [[nodiscard]] std::string_view outcome() const {
    if (exit_code == ExitCode::Ok) return options.side_by_side ? "side_by_side" : "pass";
    return exit_code == ExitCode::Inconclusive ? "inconclusive" : "fail";
  }
};

}  // namespace ringside
