// A case and its buffers, in the terms of the C interface.
#pragma once

#include "bench/backends/backend.hpp"
#include "bench/backends/plugin/include/ringside/backend.h"
#include "kernels/expert/shape.hpp"

namespace ringside {

class PluginCase {
 public:
  PluginCase(const Job& job, const Machine& machine, const ringside_team* team);
  PluginCase(const PluginCase&) = delete;
  PluginCase& operator=(const PluginCase&) = delete;

  [[nodiscard]] const ringside_case* get() const { return &view_; }

  [[nodiscard]] ringside_buffers buffers(std::byte* slot) const;
  [[nodiscard]] ringside_tensors tensors(std::byte* slot) const;

 private:
  void describe_collective(const Job& job);
  void describe_experts(const Job& job);

  ringside_case view_;

  ringside_collective collective_{};
  std::vector<size_t> send_counts_, send_offsets_, receive_counts_, receive_offsets_;
  size_t input_ = 0;
  size_t output_ = 0;
  std::optional<size_t> scratch_;

  ringside_experts experts_{};
  kernels::ExpertTensors offsets_{};
};

}  // namespace ringside
