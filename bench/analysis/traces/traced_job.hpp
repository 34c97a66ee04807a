// What a job's traces come to: its calls, the cost of its step, and the ranks that hold it up.
#pragma once

#include "bench/model/criteria.hpp"
#include "bench/model/job_trace.hpp"
#include "bench/model/pairs.hpp"
#include "bench/model/result.hpp"

namespace ringside {

// Sets the trace's times and each kernel's exposed time, and drops the compute kernels and what lies outside
// the steps. Where a process drives several GPUs, it keeps the one with the most kernels of NCCL's.
void measure_exposure(Trace& trace);

// Puts them in the order of their ranks. Throws InputError unless they can be of one job, one for each rank.
void order_traces(std::vector<Trace>& traces);

// The rest takes traces that have been through both.

// As if NCCL had logged the calls. Throws InputError where no call has a size.
JobLog log_of(const std::vector<Trace>& traces, const LogOptions& options);

// `alone` has the cases of any runs of the job's replay. Throws InputError where no trace has a kernel of
// NCCL's.
Diagnosis diagnose_traces(const std::vector<Trace>& traces, const std::vector<CaseResult>& alone,
                          const Threshold& threshold);

}  // namespace ringside
