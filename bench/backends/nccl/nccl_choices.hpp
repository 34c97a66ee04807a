// What NCCL's log says that it chose.
#pragma once

#include <map>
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

  // The communicator's network, nodes and tuner, and `mnnvl` where it has NVLink between hosts.
  Fields read(std::string_view log);

  // `nics`: those that this rank has connected through since the last communicator was made, if any. NCCL
  // connects to a peer in the first call that needs it, and `log` is that of a call.
  Fields read_call(std::string_view log);

  // Empty unless a plugin was asked for and NCCL has carried on without it.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  void read_devices(std::string_view line);
  void read_connections(std::string_view log);

  std::string net_plugin_;
  std::string tuner_plugin_;
  std::string wanted_network_;
  std::set<std::string> plugin_networks_;
  std::map<std::string, std::map<int, std::string>> devices_;  // by network, and NCCL's number for them
  std::set<std::string> nics_;
  std::string tuner_;
  std::string problem_;
};

}  // namespace ringside
