// One run of an nccl-tests program, whether it came from its text or its JSON.
#pragma once

#include <set>

#include "bench/formats/import/importer.hpp"
#include "bench/formats/import/stand_in.hpp"

namespace ringside {

// One half of a row.
struct NcclTiming {
  int64_t size_bytes = 0;
  int64_t count = 0;
  std::string type;
  std::string redop;
  int root = -1;
  bool in_place = false;
  LoggedTime time_us;
  bool cpu_time = false;
  double algbw_gb_s = 0;
  double busbw_gb_s = 0;
  std::optional<double> wrong;  // absent where it was not checked
  Fields resolved;
};

struct NcclDevice {
  int rank = 0;
  int group = 0;
  std::string host;
  std::string bus_id;
  std::string name;
};

struct NcclTable {
  std::string program;  // may be empty
  std::optional<StandIn> stand_in;
  int warmup = -1;
  int batch = -1;
  bool graph = false;
  std::vector<NcclDevice> devices;
  bool list_trails_off = false;  // "..." follows the last device
  int ranks_per_device = 1;      // the JSON lists processes, and not their GPUs
  std::vector<NcclTiming> timings;
  Report report{RunStatus::Ok};  // its status and versions
};

// From the number that NCCL gives: 22807 is "2.28.7".
std::string nccl_version_text(int code);

void add_nccl_table(NcclTable table, Importer& importer);

inline constexpr std::string_view kCauseOfCopies =
    "nccl-tests was built without MPI, or for another MPI than the launcher's";

// An nccl-tests that was built without MPI runs once in every process of a launcher, each as rank 0. This
// follows the parts of one file's tables, and throws InputError where they are of such copies.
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
