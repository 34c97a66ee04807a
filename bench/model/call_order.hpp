// A job's calls in one order that every rank can follow: each takes the steps that it has a part in, so no
// rank waits for one that is waiting for it.
#pragma once

#include <string>
#include <vector>

#include "bench/model/enums.hpp"

namespace ringside {

// Ranks are those of the communicator.
struct Transfer {
  int from = 0;
  int to = 0;
  int64_t bytes = 0;
};

// A collective, or with `Op::SendRecv` sends and receives that are issued as a group.
struct OrderStep {
  size_t communicator = 0;
  Op op = Op::AllReduce;
  DataType dtype = DataType::F32;
  ReduceOp reduce_op = ReduceOp::Sum;
  int root = 0;
  bool in_place = false;
  int64_t count = 0;
  std::vector<Transfer> transfers;
};

inline constexpr size_t kMostSteps = 100'000;

struct CallOrder {
  int ranks = 0;
  std::vector<std::vector<int>> communicators;  // each one's ranks in the world, in its own order
  std::vector<OrderStep> steps;
  std::string digest;  // stands for the order in a case id
};

}  // namespace ringside
