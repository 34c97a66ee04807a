// Which GPU of which process each communicator handle in a log is on.
#pragma once

#include "bench/model/job_log.hpp"

namespace ringside {

struct LoggedSeat {
  size_t process = 0;
  int device = 0;
  int turn = 0;  // among the GPUs of a thread that logs one device for them all

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0 that this generates
  auto operator<=>(const LoggedSeat&) const = default;
};

// By handle.
std::vector<LoggedSeat> seats_of(const JobLog& log);

}  // namespace ringside
