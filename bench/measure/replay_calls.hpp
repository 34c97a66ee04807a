// This rank's part in a job's order of calls, ready to issue. All the calls share one buffer.
#pragma once

#include <map>

#include "bench/backends/backend.hpp"
#include "bench/model/call_order.hpp"
#include "bench/workloads/workload.hpp"

namespace ringside {

// The case for one of an order's collectives, among `ranks` ranks.
Case case_of_step(const OrderStep& step, int ranks);

class ReplayCalls {
 public:
  struct Call {
    std::unique_ptr<Workload> workload;
    std::function<void()> enqueue;
  };
  struct Step {
    size_t number;  // in the order
    const Call* call;
  };

  // Collective. Throws Unsupported where the backend cannot make one of the calls.
  ReplayCalls(const Case& c, Machine& machine, Backend& backend);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] std::byte* memory() const { return session_->memory(); }
  [[nodiscard]] const Fields& resolved() const { return resolved_; }

 private:
  // Collectives that are alike share one call; the last number tells sends and receives apart.
  using Key = std::tuple<size_t, Op, DataType, ReduceOp, int, bool, int64_t, size_t>;

  void prepare(const OrderStep& step, const Team& team, size_t bytes, Call& call);

  std::unique_ptr<Session> session_;
  std::map<Key, Call> calls_;
  std::vector<Step> steps_;
  Fields resolved_;
};

}  // namespace ringside
