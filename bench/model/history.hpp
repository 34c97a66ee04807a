// What `history` reads and finds. A night is one run, or one folder of launches, and is known by its place
// in the order of time. docs/history.md defines each value.
#pragma once

#include "bench/model/comparison.hpp"

namespace ringside {

inline constexpr size_t kNightsToConfirm = 4;  // fewer slow nights in a row may be bad nights
inline constexpr size_t kLeastNights = 2 * kNightsToConfirm;

// One case in one night.
struct Reading {
  std::string id;
  double time_us = 0;   // 0 where it has none
  std::string failure;  // a missed expectation is one, and leaves the time standing
  std::string skip;     // the reason, where it was skipped
  std::string job;      // the id of the total that it is part of, if any
  double calls = 0;
  Fields method;  // the algorithm and the like that it came to
};

struct Night {
  std::string name;
  std::string path;
  std::string started;  // empty where the run does not say
  RunStatus status = RunStatus::Incomplete;
  std::string reason;
  bool is_whole = false;  // it reached every case that it planned
  RunSettings settings;
  std::vector<Reading> readings;
};

// Nights over which a case's time was level, or rose or fell at one rate.
struct Stretch {
  size_t first = 0;
  size_t last = 0;
  double first_us = 0;
  double last_us = 0;
};

// A case, or a job's total, over all the nights.
struct Series {
  std::string id;
  std::vector<double> times_us;    // 0 for a night that has none
  std::vector<Stretch> stretches;  // none where the nights are too few
  std::vector<size_t> strays;      // the nights that were left out as bad ones
  double noise = 0;                // the standard deviation from night to night, as a share
  double least_step = 0;           // the slowdown that would be found after kNightsToConfirm nights
  bool is_gone = false;            // it has vanished from the latest runs

  [[nodiscard]] double level_us() const { return stretches.empty() ? 0 : stretches.back().last_us; }
};

enum class ChangeKind : uint8_t { Step, Drift, Vanished, Failing };
template <>
inline constexpr auto kNames<ChangeKind> = name_list("step", "drift", "vanished", "failing");

// In the order in which changes are listed.
enum class ChangeState : uint8_t { Stands, Unconfirmed, Accepted, Over, Faster };
template <>
inline constexpr auto kNames<ChangeState> = name_list("stands", "unconfirmed", "accepted", "over", "faster");

struct Change {
  std::string id;
  ChangeKind kind = ChangeKind::Step;
  ChangeState state = ChangeState::Stands;
  size_t before = 0;  // the last night that is known to be without it; `first` where there is none
  size_t first = 0;
  size_t last = 0;       // the first night that is known to have all of it
  double before_us = 0;  // these two are 0 for a case that vanished or fails
  double after_us = 0;
  std::string detail;
  std::vector<Difference> differences;  // from `before` to `last`

  [[nodiscard]] bool is_of_time() const { return kind == ChangeKind::Step || kind == ChangeKind::Drift; }
  [[nodiscard]] double ratio() const { return is_of_time() ? after_us / before_us : 0; }
};

// A user's word that a case's changes up to some night are the new normal.
struct AcceptedLevel {
  std::string id;
  std::string run;     // that night's name
  double time_us = 0;  // 0 for a case that vanished
};

struct History {
  std::string path;
  double threshold = kDefaultSlowdown;
  std::vector<Night> nights;  // the oldest first, and at least one
  std::vector<Series> series;
  std::vector<Change> changes;  // by state, and then the gravest first
  Findings problems;            // with the latest night, or with the history as a whole
  std::vector<std::string> notes;
  std::vector<std::string> not_judged;
  ExitCode exit_code = ExitCode::Ok;

  [[nodiscard]] std::string_view outcome() const {
    if (exit_code == ExitCode::Ok) return "pass";
    return exit_code == ExitCode::Inconclusive ? "inconclusive" : "fail";
  }
};

}  // namespace ringside
