// The sweeps that `accept` runs, as configs that are in no file.
#pragma once

#include "bench/config/plan.hpp"

namespace ringside {

struct AcceptSweeps {
  bool quick = false;
  bool on_nccl = false;      // or else collectives run on MPI, in host memory
  int64_t memory_bytes = 0;  // that a rank can count on

  // A resting rank runs the same cases on next to no data, since the ranks of a job run every case together.
  [[nodiscard]] SweepRequest gpus(bool resting) const;
  [[nodiscard]] SweepRequest hosts(bool resting) const;

  // A ring on each rail, and then the whole job. A call is sized by `pair_gb_s`, the rate between two hosts,
  // so that it fills the links and a slow network does not take hours.
  [[nodiscard]] SweepRequest job(double pair_gb_s, int ranks_per_host) const;

  // One tiny call among all the ranks, which makes their communicator and connects it.
  [[nodiscard]] SweepRequest first_call() const;
};

}  // namespace ringside
