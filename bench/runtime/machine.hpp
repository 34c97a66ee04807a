// Where each rank runs, and this rank's own devices.
#pragma once

#include <span>

#include "bench/model/case.hpp"
#include "bench/model/result.hpp"
#include "bench/runtime/gpu.hpp"
#include "bench/runtime/gpu_clocks.hpp"
#include "bench/runtime/world.hpp"

namespace ringside {

// Hosts and GPUs are named by the lowest rank that they have.
struct Seat {
  int host = 0;
  int local_rank = 0;
  int gpu = -1;
};

// Without the means to exchange anything, which `Machine::team` adds.
Team team_of(const Grouping& grouping, const std::vector<Seat>& seats, int rank);

class Machine {
 public:
  // Collective. Unless every rank has a usable GPU, none uses one.
  Machine(World& world, double patience_s);

  [[nodiscard]] World& world() const { return world_; }
  [[nodiscard]] const std::vector<Seat>& seats() const { return seats_; }
  [[nodiscard]] bool spans_hosts() const { return hosts_.size() > 1; }
  [[nodiscard]] Gpu* gpu() const { return gpu_.get(); }
  [[nodiscard]] Device& device(Memory memory) const { return memory == Memory::Host ? *host_ : *gpu_; }

  // The ranks that run an operation with this one.
  [[nodiscard]] Team team(const Grouping& grouping);

  // Collective. The team's communicator, which lasts until that of another grouping is asked for.
  MPI_Comm communicator(const Grouping& grouping);

  // Only a GPU's lowest rank reads them.
  [[nodiscard]] GpuClocks& gpu_clocks() { return gpu_clocks_; }

  [[nodiscard]] const std::string& host_name(int rank) const;

  // Why there is no GPU, where there is none.
  [[nodiscard]] const std::string& no_gpu_reason() const { return no_gpu_reason_; }

  // Empty on a machine that has no GPUs at all.
  [[nodiscard]] const std::vector<int>& ranks_without_gpu() const { return ranks_without_gpu_; }

  // Whether any host has an NVIDIA GPU or its driver, usable or not.
  [[nodiscard]] bool has_gpu_hardware() const { return has_gpu_hardware_; }

  // Why nothing may be measured on the GPUs of such a machine: some are not usable, or the ranks share them
  // in a way that spoils the times. Empty where all is well, and on a machine without such hardware.
  [[nodiscard]] std::string gpu_problem() const;

  // The most ranks on any GPU, and the SMs that a rank can count on.
  [[nodiscard]] int ranks_per_gpu() const { return ranks_per_gpu_; }
  [[nodiscard]] int sms_per_rank() const { return sms_per_rank_; }

  // Fills in the ranks, hosts and GPUs.
  void describe(RunInfo& run) const;

 private:
  void carry_through_rank_0(const Grouping& grouping, std::span<const std::byte> sent,
                            std::span<std::byte> received);
  std::string open_own_gpu(double patience_s);
  void go_without_gpus(const std::vector<int>& lacking, const std::string& own_reason);
  void place_on_gpus(double patience_s);

  World& world_;
  std::vector<Seat> seats_;
  Grouping last_grouping_;
  std::optional<Communicator> communicator_;  // of that grouping
  std::vector<HostInfo> hosts_;
  std::vector<GpuInfo> gpus_;
  std::unique_ptr<Device> host_;
  std::unique_ptr<Gpu> gpu_;
  GpuClocks gpu_clocks_;
  std::string no_gpu_reason_;
  std::vector<int> ranks_without_gpu_;
  bool has_gpu_hardware_ = false;
  int ranks_per_gpu_ = 0;
  int sms_per_rank_ = 0;
};

// The GPUs that a rank can see. Plain bytes, so that ranks can exchange it.
struct GpuView {
  int host = 0;
  int count = 0;
  size_t digest = 0;  // of their UUIDs, in the rank's own order
};

// The ranks of a host that see the same GPUs take them in turn. `views` is by rank, and this rank sees at
// least one GPU.
int choose_gpu(std::span<const GpuView> views, int rank);

// Why the times on these GPUs would be wrong, or an empty string.
std::string sharing_problem(std::span<const GpuInfo> gpus);

// Whether this host has an NVIDIA GPU or its driver, in working order or not. `root` holds /proc and /sys.
bool has_nvidia_hardware(const std::string& root = "");

}  // namespace ringside
