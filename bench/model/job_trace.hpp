// What torch.profiler's trace of one rank says about the rank's communication.
#pragma once

#include <deque>

#include "bench/model/job_log.hpp"
#include "bench/model/job_step.hpp"

namespace ringside {

struct TracedGroup {
  std::string name;
  int size = 0;
  std::vector<int> members;  // empty where it has all the job's ranks, or the trace does not list them
};

// One distinct call. An older trace gives only the name in its kernel.
struct TracedCall {
  std::string name;
  std::optional<size_t> group;
  std::optional<LoggedCall> call;  // absent too where Ringside lacks the call or its type
  bool is_uneven = false;          // an all-to-all whose parts differ
  bool has_peer = false;           // a send or a receive whose root is known
};

struct TracedSpan {
  double start_us = 0;
  float length_us = 0;
  int device = 0;
  uint32_t launch = 0;  // of a kernel: CUDA's number for the call that launched it, or 0

  [[nodiscard]] double end_us() const { return start_us + length_us; }
};

// A call as the program issued it, or as its kernel ran.
struct TracedUse {
  TracedSpan span;
  size_t call = 0;
  float exposed_us = 0;  // of a kernel: the time in which no other work ran
};

struct Trace {
  std::string path;
  std::string host;  // empty where it does not say
  int rank = 0;
  int world_size = 0;
  std::vector<TracedGroup> groups;
  std::vector<TracedCall> calls;
  std::vector<TracedUse> issued;         // in order of time, as are the kernels
  std::vector<TracedUse> kernels;        // NCCL's
  std::deque<TracedSpan> compute;        // the other kernels
  std::map<int64_t, TracedSpan> steps;   // by the profiler's number
  std::optional<uint32_t> first_launch;  // the first of the calls to CUDA that it records

  // `measure_exposure` sets these.
  StepTimes times;
  bool has_other_gpus = false;

  // A trace that marks no steps counts as one.
  [[nodiscard]] size_t step_count() const { return std::max<size_t>(1, steps.size()); }
};

}  // namespace ringside
