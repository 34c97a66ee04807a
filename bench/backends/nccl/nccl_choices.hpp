// What NCCL's log says that it chose.
#pragma once

#include <set>

#include "bench/model/fields.hpp"

namespace ringside {

// The algorithm, protocol and channels of the last call in the log, named as in a tuner's table.
Fields chosen_method(std::string_view log);

// Follows the making of a process's communicators. A plugin's loading is logged only for the first.
class NcclSetup {
 public:
  // The values of NCCL_NET_PLUGIN, NCCL_TUNER_PLUGIN and NCCL_NET.
  NcclSetup(std::string net_plugin, std::string tuner_plugin, std::string network);

  // The communicator's network, nodes and tuner.
  Fields read(std::string_view log);

  // Empty unless a plugin was asked for and NCCL has carried on without it.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  std::string net_plugin_;
  std::string tuner_plugin_;
  std::string wanted_network_;
  std::set<std::string> plugin_networks_;
  std::string tuner_;
  std::string problem_;
};

}  // namespace ringside
