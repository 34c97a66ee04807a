// NCCL's and RCCL's topology XML: a dump, or a vendor's input file.
#pragma once

#include "bench/model/topology.hpp"

namespace ringside {

// A dump of several hosts gives each. Throws InputError that names `source`, in a build without pugixml too.
Topology parse_nccl_topology(const std::string& text, const std::string& source);

}  // namespace ringside
