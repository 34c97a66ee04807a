// Times one of the package's kernels with its timer.
#include <ringside/timer.h>

#include <cstdio>
#include "kernels/collectives/collectives.hpp"
#include "kernels/expert/exchange.hpp"
#include "kernels/utility.hpp"

static_assert(ringside::kernels::next_epoch(1) == 2);

int main() {
  if (const ringside_timer_status status = ringside_timer_start(); status != RINGSIDE_TIMER_OK) {
    std::puts(ringside_timer_error());
    return status != RINGSIDE_TIMER_NO_GPU;
  }
  size_t index = 0;
  ringside_timer_begin("spin", &index);
#ifdef RINGSIDE_WITH_CUDA
  ringside::kernels::launch_spin(100'000, nullptr);
#endif
  ringside_timer_end(index);
  ringside_timer_results* results = nullptr;
  if (ringside_timer_stop(&results) != RINGSIDE_TIMER_OK) return std::puts(ringside_timer_error()), 1;
  const ringside_timer_region* region = ringside_timer_region_at(results, index);
  const double time_us = static_cast<double>(region->end_ns - region->start_ns) / 1e3;
  std::printf("recorded %zu kernel of %.1f us\n", region->activity_count, time_us);
  ringside_timer_free(results);
  return time_us < 99;
}
