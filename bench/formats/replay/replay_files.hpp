// What `replay` prints and writes: a job's profile, its config, and the JSON file of its calls in order.
#pragma once

#include <string>
#include <string_view>

#include "bench/model/job_log.hpp"

namespace ringside {

std::string profile_to_table(const JobProfile& profile);

// One weighted sweep for each distinct call.
std::string profile_to_config(const JobProfile& profile, const std::string& name);

// `order_file` is relative to the config.
std::string ordered_config(const JobProfile& profile, const std::string& name, const std::string& order_file);

std::string order_to_json(const CallOrder& order);

// Sets the digest. Throws InputError that names `source` and the step.
CallOrder order_from_json(std::string_view text, std::string_view source);

}  // namespace ringside
