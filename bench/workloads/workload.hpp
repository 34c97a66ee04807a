// What an operation means: its buffers, inputs, expected output and bytes. It knows no backend.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "bench/runtime/machine.hpp"
#include "kernels/verify/mismatch.hpp"

namespace ringside {

inline constexpr size_t kMostPhases = 2;

// An expert phase's bytes, summed over a team.
struct PhaseBytes {
  int64_t selected = 0;
  int64_t deduplicated = 0;
  int64_t own_rank = 0;  // these three add up to `deduplicated`
  int64_t same_host = 0;
  int64_t other_hosts = 0;
};

// Plain bytes, so that ranks can exchange it. All but `memory_bytes` is the same throughout a team.
struct Volume {
  int64_t size_bytes = 0;
  double algorithm_bytes = 0;  // over a call's time, these two are algbw and busbw
  double bus_bytes = 0;
  int64_t least_link_bytes = 0;  // the fewest that must cross between the team's ranks
  int64_t memory_bytes = 0;      // this rank's inputs and outputs, each counted once
  double imbalance = 0;          // the busiest rank's arrivals over the mean; 0 where it cannot vary
  std::array<PhaseBytes, kMostPhases> phases{};
};

// A slot holds one call's buffers. Each round has different inputs, and round 0 is the one that is timed.
class Workload {
 public:
  virtual ~Workload() = default;

  [[nodiscard]] virtual std::span<const char* const> phases() const = 0;
  [[nodiscard]] virtual size_t slot_bytes() const = 0;  // the same throughout the team
  [[nodiscard]] virtual bool takes_many_slots() const = 0;
  [[nodiscard]] virtual bool destroys_input() const = 0;
  [[nodiscard]] virtual Volume volume() const = 0;

  // These three only enqueue.

  // Writes the inputs and poisons the outputs.
  virtual void fill(std::byte* slot, int round) = 0;
  // The application's own work ahead of a later phase.
  virtual void between_phases(std::byte* /*slot*/, int /*round*/) {}
  virtual void check(std::byte* slot, int round, kernels::Mismatch* mismatch) = 0;

  [[nodiscard]] virtual std::string tensor_name(uint32_t tensor) const = 0;
};

std::unique_ptr<Workload> make_workload(const Case& c, const Team& team, Device& device);

// For example "output[17]: expected 3 (0x40400000), got -0.5 (0xbf000000)".
std::string describe_mismatch(const kernels::Mismatch& mismatch, const Workload& workload);

}  // namespace ringside
