// What `replay` prints and writes.
#pragma once

#include "bench/model/job_log.hpp"

namespace ringside {

std::string profile_to_table(const JobProfile& profile);

// One weighted sweep for each distinct call.
std::string profile_to_config(const JobProfile& profile, const std::string& name);

// `order_file` is relative to the config.
std::string ordered_config(const JobProfile& profile, const std::string& name, const std::string& order_file);

}  // namespace ringside
