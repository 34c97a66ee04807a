// A job's distinct calls, each weighted by how often a rank makes it.
#pragma once

#include "bench/analysis/replay/job_ranks.hpp"

namespace ringside {

// Throws InputError where the distinct calls are too many.
JobProfile profile_of(const JobLog& log, const JobRanks& job);

}  // namespace ringside
