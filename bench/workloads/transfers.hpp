// One rank's part in a group of sends and receives.
#pragma once

#include "bench/model/call_order.hpp"
#include "bench/workloads/workload.hpp"

namespace ringside {

class TransferWorkload : public Workload {
 public:
  struct Part {
    int peer;
    size_t offset;  // in a slot
    size_t bytes;
    size_t number;  // its place among all the transfers
  };

  TransferWorkload(std::span<const Transfer> transfers, int rank, Device& device);

  [[nodiscard]] const std::vector<Part>& sends() const { return sends_; }
  [[nodiscard]] const std::vector<Part>& receives() const { return receives_; }

  [[nodiscard]] std::span<const char* const> phases() const override;
  [[nodiscard]] size_t slot_bytes() const override { return slot_bytes_; }
  [[nodiscard]] bool takes_many_slots() const override { return false; }
  [[nodiscard]] bool destroys_input() const override { return false; }
  [[nodiscard]] Volume volume() const override { return {}; }

  void fill(std::byte* slot, int round) override;
  void check(std::byte* slot, int round, kernels::Mismatch* mismatch) override;
  [[nodiscard]] std::string tensor_name(uint32_t tensor) const override;

 private:
  void visit(const Part& part, std::byte* slot, int round, kernels::Action action,
             kernels::Mismatch* mismatch);

  std::vector<Part> sends_;
  std::vector<Part> receives_;
  size_t slot_bytes_ = 0;
  Device& device_;
};

}  // namespace ringside
