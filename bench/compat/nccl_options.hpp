// nccl-tests' flags, names and exit codes, and the cases that measure what it would.
#pragma once

#include <optional>

#include "bench/compat/drop_in.hpp"
#include "bench/compat/flags.hpp"
#include "bench/compat/nccl_split.hpp"
#include "bench/formats/import/stand_in.hpp"
#include "bench/model/enums.hpp"
#include "bench/ops/collective/collective.hpp"

namespace ringside::compat {

enum NcclExit : uint8_t {
  kInternalError = 1,
  kCudaError = 2,
  kNcclError = 3,
  kTimedOut = 4,
  kNotImplemented = 5,
  kInvalidUsage = 6,
  kWrongOrSlow = 7,
  kBadSize = 255
};

inline constexpr int kMostOwnRanks = 1024;  // of one process

// In the order in which `all` runs them.
inline constexpr auto kTypeNames = name_list("int8", "uint8", "int32", "uint32", "int64", "uint64", "half",
                                             "float", "double", "bfloat16", "f8e4m3", "f8e5m2");
inline constexpr std::array kTypes{DataType::I8,  DataType::U8,   DataType::I32,     DataType::U32,
                                   DataType::I64, DataType::U64,  DataType::F16,     DataType::F32,
                                   DataType::F64, DataType::Bf16, DataType::Fp8E4m3, DataType::Fp8E5m2};
inline constexpr std::array kReductions{ReduceOp::Sum, ReduceOp::Prod, ReduceOp::Max, ReduceOp::Min,
                                        ReduceOp::Avg};

// Whose time a row shows, by the values of -a.
enum class OverRanks : uint8_t { First, Mean, Least, Most };

struct NcclOptions {
  int threads = 1;
  int gpus = 1;
  int64_t min_bytes = 32 << 20;
  int64_t max_bytes = 32 << 20;
  int64_t step_bytes = 1 << 20;
  int64_t step_factor = 1;
  int iterations = 20;
  int aggregated = 1;
  int warmup = 1;
  int cycles = 1;
  int check = 1;
  int blocking = 0;
  int graph_launches = 0;
  int registration = 0;
  int timeout_s = 0;
  int cta_policy = -1;  // not set
  OverRanks over_ranks = OverRanks::Mean;
  // For each of these, absent is `all`.
  std::optional<DataType> dtype = DataType::F32;
  std::optional<ReduceOp> reduce_op = ReduceOp::Sum;
  std::optional<int> root = 0;

  std::vector<Flag> flags();
};

struct NcclPlan {
  NcclOptions options;  // as they take effect
  std::vector<std::string> notes;
  std::vector<Case> rows;  // each out of place
  Job job;
  int needed_ranks = 0;  // 0 where the rows suit any number
};

// A row's second half.
Case in_place(Case row);

// NCCL_TESTS_DEVICE: the first of this process's GPUs, among those that are visible. Throws InputError.
std::optional<int> first_device();

// Throws InputError and Refusal.
NcclPlan plan_nccl_test(const std::string& program, Op op, const NcclOptions& options, const Split& split,
                        const Launcher& launch, const Gpus& gpus);

}  // namespace ringside::compat
