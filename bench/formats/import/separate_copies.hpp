// An nccl-tests that was built without MPI runs once in every process of a launcher, each as rank 0.
#pragma once

#include <set>

#include "bench/formats/import/nccl_table.hpp"

namespace ringside {

inline constexpr std::string_view kCauseOfCopies =
    "nccl-tests was built without MPI, or for another MPI than the launcher's";

// Follows the parts of one file's tables. The members throw InputError where they are of such copies.
class SeparateCopies {
 public:
  // The parts that a run prints once, in order.
  enum class Part : uint8_t { Settings, RankZero, Header, Footer };

  // Runs that follow one another never print a part twice in a row. Runs side by side do.
  void see(Part part);
  void see_rank_zero(const std::string& host, int pid);

  // A launcher may also pass on each copy's output whole, which looks like a series of runs.
  void see_table(const NcclTable& table);
  void finish(Importer& importer) const;

 private:
  Part last_ = Part::Settings;
  std::vector<std::string> processes_;  // the last two that were rank 0
  size_t unfinished_ = 0;
  size_t lone_tables_ = 0;             // of one rank
  std::set<std::string> lone_hosts_;   // of those
  std::set<std::string> whole_hosts_;  // that have all of a table's ranks
  bool spans_hosts_ = false;
};

}  // namespace ringside
