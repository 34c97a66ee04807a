#include "bench/model/job_log.hpp"

#include <bit>

namespace ringside {

int64_t rounded_count(int64_t count) {
  const int dropped = static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 5;
  return dropped <= 0 ? count : (count + (int64_t{1} << (dropped - 1))) >> dropped << dropped;
}

void count_call(LoggedCall call, LoggedHandle& handle, bool round_sizes, int64_t times) {
  if (round_sizes) call.count = rounded_count(call.count);
  handle.tally[call] += times;
  // A send and its receive are two entries here, and one in the profile.
  if (handle.tally.size() > 2 * kMostDistinctCalls) refuse_distinct_calls();
}

}  // namespace ringside
