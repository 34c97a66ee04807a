// Lines of NCCL's log that often say why a job is slow.
#pragma once

#include <string_view>

#include "bench/model/job_log.hpp"

namespace ringside {

// Each passes over text that reports nothing. `before` is the line as far as an INFO message's mark.
void note_warning(std::string_view text, const LogPlace& place, JobLog& log);
void note_sockets(std::string_view before, std::string_view message, const LogPlace& place, JobLog& log);

}  // namespace ringside
