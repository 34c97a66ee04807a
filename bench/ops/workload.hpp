// What an operation means: its buffers, inputs, expected output and bytes. It knows no backend.
#pragma once

#include "bench/model/result.hpp"
#include "bench/ops/work.hpp"
#include "bench/runtime/device.hpp"
#include "kernels/verify/mismatch.hpp"

namespace ringside {

// Some work over a call's time.
struct Rate {
  Metric metric{"algbw_gb_s"};
  double in_one_us = 0;  // its value if a call took a microsecond
};

inline Rate gb_s(Metric metric, double bytes) { return {metric, bytes / 1000}; }

// An expert phase's bytes, summed over a team.
struct PhaseBytes {
  int64_t selected = 0;
  int64_t deduplicated = 0;
  int64_t own_rank = 0;  // these three add up to `deduplicated`
  int64_t same_host = 0;
  int64_t other_hosts = 0;
};

// All but `memory_bytes` is the same throughout a team.
struct Volume {
  int64_t size_bytes = 0;
  std::vector<Rate> rates;
  std::optional<int64_t> least_link_bytes;  // the fewest that must cross between the team's ranks
  int64_t memory_bytes = 0;                 // this rank's inputs and outputs, each counted once
  double imbalance = 0;            // the busiest rank's arrivals over the mean; 0 where it cannot vary
  std::vector<PhaseBytes> phases;  // empty where they are not counted
};

// What one call is made of. It is fixed once the workload has been made.
struct Outline {
  // Each is timed as a region of its own. A phase's time is the sum of its steps'.
  struct Step {
    const char* label;
    size_t phase = 0;
    size_t listed = 0;  // its place in `Outline::listed`
  };

  Work work;
  std::vector<const char*> phases;
  std::vector<Step> steps;         // this rank's
  std::vector<StepResult> listed;  // every rank's steps, without their times, where the report lists them
  Volume volume;
  size_t slot_bytes = 0;  // the same throughout the team
  bool many_slots = true;
  bool destroys_input = false;
  bool only_waits = false;  // it has no data, so the check is that no rank leaves before all have come
  bool unbroken = false;    // its steps follow each other with no wait, even in latency mode
  bool has_skew = true;     // the ranks start a call together, so a late one holds the others up

  // For a call that has one step in each phase.
  void set_phases(std::initializer_list<const char*> names) {
    phases = names;
    for (const char* name : names) steps.push_back({name, steps.size()});
  }
};

// A slot holds one call's buffers. Each round has different inputs, and round 0 is the one that is timed.
// All work goes on the device's stream, outside the timed regions.
class Workload {
 public:
  virtual ~Workload() = default;

  [[nodiscard]] const Outline& outline() const { return outline_; }

  // Writes the inputs and poisons the outputs.
  virtual void fill(std::byte* slot, int round) = 0;

  // The application's own work ahead of a step. Calls that are timed back to back go without it.
  virtual void before_step(size_t /*step*/, std::byte* /*slot*/, int /*round*/) {}

  // These check what a step has left that the next may overwrite, and what a whole call has left.
  virtual void check_step(size_t /*step*/, std::byte* /*slot*/, int /*round*/, kernels::Mismatch* /*found*/) {
  }
  virtual void check(std::byte* slot, int round, kernels::Mismatch* found) = 0;

  // For the number in a Mismatch. `step` is the one whose check found it, and 0 for `check`.
  [[nodiscard]] virtual std::string tensor_name(size_t step, uint32_t tensor) const = 0;

 protected:
  Outline outline_;
};

inline std::unique_ptr<Workload> make_workload(const Case& c, const Team& team, Device& device) {
  return op_type(c.op).workload(c, team, device);
}

// For `OpType::workload`.
template <class Kind>
std::unique_ptr<Workload> construct(const Case& c, const Team& team, Device& device) {
  return std::make_unique<Kind>(c, team, device);
}

// For example "[17]: expected 3 (0x40400000), got -0.5 (0xbf000000)".
std::string describe_mismatch(const kernels::Mismatch& mismatch);

// The value of an 8-bit or 16-bit float. It is NaN for an infinity too.
double decode_narrow(uint64_t bits, DataType type);

}  // namespace ringside
