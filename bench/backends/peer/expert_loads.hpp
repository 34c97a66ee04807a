// The bytes that one rank's tokens cause between ranks in a dispatch and a combine, on the peer kernels. They
// are the rows and the tables that describe them. Flags are left out, and a table counts once however many
// blocks read or write it.
#pragma once

#include "bench/backends/link_loads.hpp"
#include "bench/ops/work.hpp"

namespace ringside {

LinkLoads loads_in_domain(const ExpertWork& work);
LinkLoads loads_across_domains(const ExpertWork& work, int domain_ranks);

}  // namespace ringside
