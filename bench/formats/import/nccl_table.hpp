// One run of an nccl-tests program, whether it came from its text or its JSON.
#pragma once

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
  double time_us = 0;
  bool cpu_time = false;
  double algbw_gb_s = 0;
  double busbw_gb_s = 0;
  std::optional<double> wrong;           // absent where it was not checked
  std::optional<Summary> iterations_us;  // its min, max and p99 alone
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

// Absent where Ringside lacks it.
std::optional<DataType> nccl_type(const std::string& name);

void add_nccl_table(NcclTable table, Importer& importer);

}  // namespace ringside
