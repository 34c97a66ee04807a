// What rank 0 keeps of a soak: each case's history, and soak.csv.
#pragma once

#include <filesystem>

#include "bench/analysis/soak_history.hpp"
#include "bench/model/outcome.hpp"

namespace ringside {

// "90", "90s", "30m", "12h" or "2d", in seconds. Throws InputError.
double parse_duration_s(const std::string& text);

class SoakLog {
 public:
  SoakLog(std::filesystem::path file, size_t cases);

  // Takes the next result into `cases`, which hold each case's first result, or else its first bad one.
  // Its clocks are those of the first pass with the gravest throttling, and name every GPU whose throttling
  // was unknown in any pass. Returns the lines to print, other than its row.
  std::string add(const CaseResult& result, double at_s, std::vector<CaseResult>& cases);

  [[nodiscard]] bool in_first_pass() const { return results_ < entries_.size(); }

 private:
  struct Entry {
    SoakHistory history;
    double logged_at_s = -1;
    std::optional<ClockResult> clocks;
  };

  std::filesystem::path file_;
  std::vector<Entry> entries_;
  size_t results_ = 0;
};

bool has_failed(const CaseResult& result);

// Where a soak is cut short in a case that it already has a result for, the failure replaces that result.
void cut_repeat_short(Report& report, const Outcome& outcome, const std::optional<CaseResult>& in_hand);

// Whole lines; none for a run that is no soak.
std::string soak_summary(const Report& report);

}  // namespace ringside
