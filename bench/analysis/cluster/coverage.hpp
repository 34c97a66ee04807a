// What a set of pair results covers, and what it leaves out.
#pragma once

#include <map>
#include <set>

#include "bench/model/pairs.hpp"
#include "bench/model/result.hpp"

namespace ringside {

// The endpoints of one host that are in some pair. It points into the results.
struct MeasuredHost {
  std::vector<const Endpoint*> ends;
  std::set<std::string> networks;
  std::set<std::string> logged_nics;  // those that NCCL's log names
  size_t ends_with_logged_nic = 0;
};

using MeasuredHosts = std::map<std::string, MeasuredHost>;

MeasuredHosts measured_hosts(const PairResults& results);

// Lists the hosts, ranks, GPUs, NICs and pairs that were not measured. A whole host among them casts doubt.
// `run` is empty for a table alone.
void note_coverage(Diagnosis& diagnosis, const PairResults& results, const MeasuredHosts& hosts,
                   const RunInfo& run);

}  // namespace ringside
