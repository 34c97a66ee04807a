// Finds and reads the traces of one job.
#pragma once

#include "bench/model/job_trace.hpp"

namespace ringside {

// Takes out of `inputs` each trace, and each folder that has traces under it and no results. Returns the
// traces.
std::vector<std::string> take_traces(std::vector<std::string>& inputs);

// In the order of their ranks, with their exposure measured. Throws InputError.
std::vector<Trace> read_traces(const std::vector<std::string>& paths);

}  // namespace ringside
