// A plugin's shared library, loaded and opened on every rank.
#pragma once

#include "bench/backends/plugin/plugin_team.hpp"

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

}  // namespace ringside
