// What rank 0 keeps of a soak: each case's history, and soak.csv.
#pragma once

#include <filesystem>

#include "bench/analysis/soak_history.hpp"
#include "bench/model/outcome.hpp"

namespace ringside {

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

// Whole lines; none for a run that is no soak.
std::string soak_summary(const Report& report);

}  // namespace ringside
