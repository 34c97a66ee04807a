// The family of collectives. Each is a row of op_table.cpp, and they share their axes and their workload.
#pragma once

#include "bench/ops/op.hpp"

namespace ringside {

// Who sends how much to whom in all_to_all_v.
struct Traffic {
  double skew = 1;
  std::shared_ptr<const NumberTable> matrix;  // bytes, a row for each sender; replaces the skew
  int64_t busiest_bytes = 0;                  // the most that any rank of the matrix sends or receives
};

// A transfer pairs the first half of the ranks with the second. Forward is from the first to the second.
enum class TransferWay : uint8_t { Forward, Backward, Both };

struct CollectiveParams {
  ReduceOp reduce_op = ReduceOp::Sum;
  int root = 0;
  bool in_place = false;
  bool aliased = false;  // an exchange in place makes no copy, and so overwrites input that is yet to be sent
  Traffic traffic;
  TransferWay way = TransferWay::Forward;
};

inline const CollectiveParams& collective_of(const Case& c) { return c.get<CollectiveParams>(); }

OpType collective_op(std::string_view name, Collective definition);
std::unique_ptr<Workload> make_collective_workload(const Case& c, const Team& team, Device& device);

// An operation that is no collective has the definition of a barrier.
Collective definition_of(Op op);
inline bool reduces(Op op) { return definition_of(op).reduces; }
bool has_root(Op op);

// Whether the call's count is that of one rank's part rather than of the whole buffer.
bool counts_per_rank(Op op);

// Whether in place it would overwrite input that is yet to be sent.
bool is_exchange(Op op);

// Bus bandwidth over algorithm bandwidth, as nccl-tests has it.
double bus_factor(Op op, int ranks);

}  // namespace ringside
