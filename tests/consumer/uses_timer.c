/* Both public headers as plain C, and an empty recording. */
#include <ringside/backend.h>
#include <ringside/timer.h>
#include <stdio.h>

int main(void) {
  ringside_timer_results* results = NULL;
  ringside_timer_status status = ringside_timer_start();
  if (status == RINGSIDE_TIMER_OK) status = ringside_timer_stop(&results);
  puts(status == RINGSIDE_TIMER_OK ? "recorded" : ringside_timer_error());
  ringside_timer_free(results);
  return status != RINGSIDE_TIMER_OK && status != RINGSIDE_TIMER_NO_GPU;
}
