// The stages that say whether a cluster is as fast as its hardware should be. docs/accept-a-cluster.md lists
// them.
#pragma once

#include "bench/job/stages.hpp"

namespace ringside {

struct AcceptOptions {
  std::string folder;
  bool overwrite = false;
  bool quick = false;
  CriteriaRequest criteria;
  LinksOptions pairs;  // what the user chose for the stages that measure pairs
};

// The job's exit code becomes that of the verdict, unless a stage's own is graver.
void run_accept(MpiJob& job, const AcceptOptions& options);

}  // namespace ringside
