/* Times the GPU work of this process through CUPTI. Link libcupti_kernel_timer.so (CMake: ringside::timer).
 *
 * One recording runs at a time, and holds CUPTI only from its start to its stop. Any thread may call any
 * function. NULL and calls out of order give an error, or an empty answer.
 *
 * Later versions may add statuses (any but 0 is a failure), kinds of activity, and members at the ends of
 * structures. So reach each structure through its `_at` function, never by pointer arithmetic.
 */
#ifndef RINGSIDE_TIMER_H
#define RINGSIDE_TIMER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum ringside_timer_status {
  RINGSIDE_TIMER_OK = 0,
  RINGSIDE_TIMER_MISUSE = 1, /* a bad argument, or a call out of order */
  RINGSIDE_TIMER_NO_GPU = 2, /* no GPU, no driver, or a build without CUDA */
  RINGSIDE_TIMER_BUSY = 3,   /* another profiler holds CUPTI */
  RINGSIDE_TIMER_FAILED = 4  /* CUPTI is absent, it or CUDA failed, or memory ran out */
} ringside_timer_status;

enum { RINGSIDE_TIMER_KERNEL = 0, RINGSIDE_TIMER_COPY = 1, RINGSIDE_TIMER_FILL = 2 };

/* The two structures below, and their strings, last until their results are freed, through any later
 * recordings. Times are nanoseconds on CLOCK_REALTIME. */

/* One kernel, copy or fill. */
typedef struct ringside_timer_activity {
  const char* name;   /* demangled */
  const char* symbol; /* mangled */
  int64_t launch_ns;  /* when the call that launched it began; 0 where that is not known */
  int64_t start_ns;   /* both 0 where CUPTI gave no times */
  int64_t end_ns;
  int32_t kind; /* RINGSIDE_TIMER_KERNEL, _COPY or _FILL */
  uint32_t device;
  uint32_t stream; /* CUPTI's number for it */
  int32_t grid[3]; /* 0 for a copy or fill */
  int32_t block[3];
} ringside_timer_activity;

typedef struct ringside_timer_region {
  const char* name;
  size_t first_activity; /* its activities have consecutive indices */
  size_t activity_count;
  int64_t start_ns; /* their earliest start; 0 where it is empty or spoiled */
  int64_t end_ns;   /* their latest end; likewise */
  int32_t spoiled;  /* a record that may be its own was dropped or is incomplete */
} ringside_timer_region;

typedef struct ringside_timer_results ringside_timer_results;

ringside_timer_status ringside_timer_start(void);

/* A region has the work that any thread launches between these two calls, whenever that work runs. Neither
 * waits for the GPU. Regions may nest and overlap. Their indices count from 0, in the order of `begin`,
 * which copies the name, and on failure sets `*region` to SIZE_MAX, the index of no region. */
ringside_timer_status ringside_timer_begin(const char* name, size_t* region);
ringside_timer_status ringside_timer_end(size_t region);

/* Ends any open regions, waits for the GPUs in use, and releases CUPTI, even where it fails. It sets
 * `*results`, to NULL on failure. With NULL for `results`, the recording is discarded. */
ringside_timer_status ringside_timer_stop(ringside_timer_results** results);
void ringside_timer_free(ringside_timer_results* results);

/* NULL past the last. Activities are in launch order, and include those outside every region. */
const ringside_timer_activity* ringside_timer_activity_at(const ringside_timer_results* results,
                                                          size_t index);
const ringside_timer_region* ringside_timer_region_at(const ringside_timer_results* results, size_t index);
size_t ringside_timer_activity_count(const ringside_timer_results* results);
size_t ringside_timer_region_count(const ringside_timer_results* results);
size_t ringside_timer_dropped_records(const ringside_timer_results* results);

/* Why this thread's last failed call failed, or "". Valid until its next failure. */
const char* ringside_timer_error(void);

/* MSCCL++'s interface, which traces kernels alone. The first two return 0 or a CUptiResult. `kt_start` clears
 * the statistics. `kt_stop` does not wait for the GPU, and leaves out kernels that have not finished. */
int kt_start(void);
int kt_stop(void);

/* Over the launches whose mangled name contains `part`, up to the last `kt_stop`; 0 where there are none. */
double kt_get_avg_us(const char* part);
long kt_get_count(const char* part);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
