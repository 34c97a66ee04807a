// The closed sets of values in configs and reports, and the name of each value.
#pragma once

#include <array>
#include <string_view>

#include "bench/model/text.hpp"
#include "kernels/data_type.hpp"
#include "kernels/expert/modes.hpp"

namespace ringside {

using kernels::CombineMode;
using kernels::DataType;
using kernels::DispatchType;
using kernels::ExpertLayout;
using kernels::ReduceOp;
using kernels::ScaleRule;

// Rows of the tables in ops/op_table.cpp and ops/backend_table.hpp. Only those that other code must know by
// name have a constant. The plugin interface fixes the values of the operations up to ExpertParallel.
enum class Op : uint8_t {
  AllReduce,
  AllGather,
  ReduceScatter,
  Broadcast,
  Reduce,
  AllToAll,
  AllToAllV,
  Gather,
  Scatter,
  SendRecv,
  Barrier,
  ExpertParallel,
  Replay,
  Transfer,
  Gemm
};
enum class BackendKind : uint8_t { Mpi, Nccl, Peer, Plugin, Local };

enum class Registration : uint8_t { Window, Buffer };
enum class Policy : uint8_t { Default, CopyEngines };
enum class Parallelism : uint8_t { None, Tensor, Context, Expert, Data, Pipeline };
enum class Memory : uint8_t { Device, Host };
enum class TimerKind : uint8_t { Cupti, Events, Host };
enum class Mode : uint8_t { Latency, Throughput };
enum class Cache : uint8_t { Warm, Cold };
enum class Algorithm : uint8_t {
  Auto,
  Packets,
  OneShot,
  TwoShot,
  Pull,
  Push,
  Direct,
  Counted,
  Padded,
  TwoShotPackets
};
enum class CaseStatus : uint8_t { Ok, Skipped, WrongData, Timeout, Error };
enum class RunStatus : uint8_t { Ok, WrongData, Timeout, Error, Incomplete };

template <class... Text>
constexpr auto name_list(Text... names) {
  return std::array<std::string_view, sizeof...(Text)>{names...};
}

// The names of an enumeration's values, in their order.
template <class Enum>
inline constexpr auto kNames = nullptr;
template <>
inline constexpr auto kNames<Registration> = name_list("window", "buffer");
template <>
inline constexpr auto kNames<Policy> = name_list("default", "copy_engines");
template <>
inline constexpr auto kNames<Parallelism> = name_list("none", "tensor", "context", "expert", "data",
                                                      "pipeline");
template <>
inline constexpr auto kNames<Memory> = name_list("device", "host");
template <>
inline constexpr auto kNames<TimerKind> = name_list("cupti", "events", "host");
template <>
inline constexpr auto kNames<Mode> = name_list("latency", "throughput");
template <>
inline constexpr auto kNames<Cache> = name_list("warm", "cold");
template <>
inline constexpr auto kNames<Algorithm> = name_list("auto", "packets", "one_shot", "two_shot", "pull", "push",
                                                    "direct", "counted", "padded", "two_shot_packets");
template <>
inline constexpr auto kNames<DataType> = name_list("f32", "f64", "f16", "bf16", "fp8_e4m3", "fp8_e5m2", "i8",
                                                   "u8", "i32", "u32", "i64", "u64");
template <>
inline constexpr auto kNames<ReduceOp> = name_list("sum", "prod", "min", "max", "avg");
template <>
inline constexpr auto kNames<ExpertLayout> = name_list("expert_major", "rank_major", "flat");
template <>
inline constexpr auto kNames<DispatchType> = name_list("bf16", "fp8_e4m3");
template <>
inline constexpr auto kNames<ScaleRule> = name_list("exact", "power_of_two");
template <>
inline constexpr auto kNames<CombineMode> = name_list("rank_local_reduce", "direct_send");
template <>
inline constexpr auto kNames<CaseStatus> = name_list("ok", "skipped", "wrong_data", "timeout", "error");
template <>
inline constexpr auto kNames<RunStatus> = name_list("ok", "wrong_data", "timeout", "error", "incomplete");

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return kNames<Enum>[static_cast<size_t>(value)];
}

// Throws InputError, which calls the value a `what`.
template <class Enum>
Enum parse_enum(std::string_view what, std::string_view text) {
  return static_cast<Enum>(index_of_name(what, text, kNames<Enum>));
}

// Why a case or a run did not end well, where a decision depends on it. The reason beside it is for people.
enum class Cause : uint8_t {
  None,           // it ended well, or for a reason that no decision needs
  BackendAbsent,  // a case was skipped because its backend is not there
  NcclFailed,     // a call to NCCL returned an error
  CudaFailed,
  NothingRan  // every case of a run was skipped
};

template <>
inline constexpr auto kNames<Cause> = name_list("none", "backend_absent", "nccl_failed", "cuda_failed",
                                                "nothing_ran");

}  // namespace ringside
