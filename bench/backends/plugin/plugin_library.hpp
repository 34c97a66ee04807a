// A plugin's shared library, which every rank loads and opens, and a case in the terms of its C interface.
#pragma once

#include "bench/backends/backend.hpp"
#include "bench/backends/plugin/include/ringside/backend.h"
#include "bench/backends/plugin/plugin_team.hpp"
#include "kernels/expert/shape.hpp"

namespace ringside {

class PluginLibrary {
 public:
  // Collective. Throws SharedFailure. The library is never unloaded, since it may have started threads.
  PluginLibrary(Machine& machine, const std::string& path);

  // Collective.
  void close();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] PluginTeam& world() { return world_; }

  // Those that the plugin's own structure is too short to hold are null.
  [[nodiscard]] const ringside_backend& functions() const { return functions_; }

 private:
  std::string name_;
  ringside_backend functions_{};
  std::string version_;
  PluginTeam world_;
};

class PluginCase {
 public:
  PluginCase(const Request& request, const Machine& machine, const ringside_team* team);
  PluginCase(const PluginCase&) = delete;
  PluginCase& operator=(const PluginCase&) = delete;

  [[nodiscard]] const ringside_case* get() const { return &view_; }

  [[nodiscard]] ringside_buffers buffers(std::byte* slot) const;
  [[nodiscard]] ringside_tensors tensors(std::byte* slot) const;

 private:
  void describe_collective(const CollectiveShape& shape);
  void describe_experts(const kernels::ExpertShape& shape);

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
