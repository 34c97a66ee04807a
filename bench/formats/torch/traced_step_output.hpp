// A job's step, for people and as JSON.
#pragma once

#include "bench/model/job_step.hpp"

namespace ringside {

std::string step_to_text(const JobStep& step);
std::string step_to_json(const JobStep& step);

}  // namespace ringside
