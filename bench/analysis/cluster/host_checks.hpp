// What looks wrong within one host, and what could not be checked there. The sentences do not name the host.
#pragma once

#include "bench/model/topology.hpp"

namespace ringside {

std::vector<std::string> host_findings(const HostTopology& host);
std::vector<std::string> host_not_checked(const HostTopology& host);

}  // namespace ringside
