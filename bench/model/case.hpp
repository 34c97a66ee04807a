// One point of a sweep. The initialisers are the axes' defaults, and never change: case ids omit them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/model/enums.hpp"

namespace ringside {

// Whole numbers from a user's file. The digest stands for them in a case id, where a path may not.
struct NumberTable {
  size_t columns = 0;
  std::vector<int64_t> values;  // row by row
  std::string digest;

  [[nodiscard]] size_t rows() const { return values.size() / columns; }
  [[nodiscard]] int64_t at(size_t row, size_t column) const { return values[row * columns + column]; }
};

// How the ranks split into groups that each run the operation among themselves.
struct Grouping {
  enum class Kind : uint8_t { All, Host, LocalRank, Stride, Block, Listed };
  Kind kind = Kind::All;
  int width = 0;  // Stride: rank % width names the group. Block: rank / width does.
  // Listed, which only `links` makes: each rank's group. `width` tells one list from another.
  std::shared_ptr<const std::vector<int>> listed;
  int run = 1;  // Stride: so many neighbouring ranks count as one
};

// Who sends how much to whom in all_to_all_v.
struct Traffic {
  double skew = 1;
  std::shared_ptr<const NumberTable> matrix;  // bytes, a row for each sender; replaces the skew
};

// How tokens choose their experts.
struct Routing {
  enum class Kind : uint8_t { Uniform, GroupLimited, Zipf, HotRank, Counts, Ids };
  Kind kind = Kind::Uniform;
  double strength = 0;  // Zipf: the exponent. HotRank: how much likelier each of rank 0's experts is.
  int groups = 0;       // GroupLimited; 0 until the model supplies it
  int top_groups = 0;
  bool sparse = false;                          // Counts: it may stop short of the last expert
  std::shared_ptr<const NumberTable> recorded;  // Counts: one row. Ids: a row for each token.
};

struct ModelShape {
  int hidden = 7168;
  int experts = 256;
  int top_k = 8;
  int groups = 8;  // for group-limited routing; 1 where the model has none
  int top_groups = 4;
};

struct CallOrder;
struct Environment;

struct Case {
  int ranks = 1;
  Op op = Op::AllReduce;
  BackendKind backend = BackendKind::Mpi;
  Memory memory = Memory::Device;
  std::string plugin;                              // the path of the `plugin` backend's library
  std::shared_ptr<const Environment> environment;  // null leaves the job's own

  int64_t size_bytes = 0;        // as asked for; `Extent` has it rounded
  std::optional<int64_t> count;  // replaces the size
  DataType dtype = DataType::F32;
  ReduceOp reduce_op = ReduceOp::Sum;
  int root = 0;
  bool in_place = false;
  bool aliased = false;  // an exchange in place makes no copy, and so overwrites input that is yet to be sent
  Traffic traffic;
  std::shared_ptr<const CallOrder> order;  // what `replay` issues

  ModelShape model;
  int tokens = 128;
  ExpertLayout layout = ExpertLayout::ExpertMajor;
  DispatchType dispatch_dtype = DispatchType::Bf16;
  ScaleRule scales = ScaleRule::Exact;
  CombineMode combine = CombineMode::RankLocalReduce;
  Routing routing;
  double masked = 0;
  TokenSpread token_spread = TokenSpread::Even;
  int64_t seed = 1;

  Grouping group;
  Mode mode = Mode::Latency;
  Cache cache = Cache::Warm;
  bool graph = false;
  bool registered = false;
  Registration registration = Registration::Window;
  int fused = 1;  // calls in one NCCL group
  Algorithm algorithm = Algorithm::Auto;
  int blocks = 0;  // 0: the rank's share of the SMs

  TimerKind timer = TimerKind::Cupti;
  int cycle = 0;
  int warmup = 10;
  int iterations = 50;
  int batch = 20;
  double precision = 0;  // 0: exactly `iterations` samples
  double max_seconds = 5;
  double calls = 0;  // its weight: how often a rank of the job makes this call; 0 where there is no job
};

bool reduces(Op op);
bool has_root(Op op);
bool takes_host_memory(BackendKind backend);
bool can_be_aliased(const Case& c);  // in place; MPI has a form of its own for that

// Whether the call's work shows on the GPU, so that a GPU's timer can time it.
bool runs_on_gpu(const Case& c);

// The name that stands for a plugin in a case id: "ring" for /opt/libring.so.2.
std::string plugin_name(const std::string& path);

// A collective's size among `ranks` ranks, by nccl-tests' rules.
struct Extent {
  int64_t count = 0;  // the library call's own element count
  int64_t size_bytes = 0;
};
Extent extent_of(const Case& c, int ranks);

// Bus bandwidth over algorithm bandwidth, as nccl-tests has it.
double bus_factor(Op op, int ranks);

}  // namespace ringside
