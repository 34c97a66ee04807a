#include "bench/formats/cluster/nccl_topology.hpp"
#include "bench/model/errors.hpp"

namespace ringside {

Topology parse_nccl_topology(const std::string& /*text*/, const std::string& source) {
  throw InputError(source + " is not hwloc's XML, and NCCL's needs a build with pugixml (RINGSIDE_PUGIXML)");
}

}  // namespace ringside
