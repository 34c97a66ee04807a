// One point of a sweep. The initialisers are the axes' defaults, and never change: case ids omit them.
#pragma once

#include <algorithm>
#include <any>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "bench/model/enums.hpp"
#include "bench/model/gemms.hpp"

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
  int width = 0;                                   // Stride: the number of groups. Block: the ranks in each.
  std::shared_ptr<const std::vector<int>> listed;  // Listed, which no config can make: each rank's group
  // Stride: so many neighbouring ranks count as one. Block: a group's ranks lie so far apart.
  int run = 1;

  // Groups of `ranks` ranks that lie `stride` apart, in the plainest form.
  static Grouping of(int ranks, int stride, int world_size) {
    if (ranks == world_size) return {};
    if (stride > 1 && int64_t{ranks} * stride == world_size) return {.kind = Kind::Stride, .width = stride};
    return {.kind = Kind::Block, .width = ranks, .run = stride};
  }

  // The same for the ranks of one group, and for no other.
  [[nodiscard]] int group_of(int rank, int host, int local_rank) const {
    switch (kind) {
      case Kind::Host:
        return host;
      case Kind::LocalRank:
        return local_rank;
      case Kind::Stride:
        return rank / run % width;
      case Kind::Block:
        return rank / run / width * run + rank % run;
      case Kind::Listed:
        return (*listed)[rank];
      default:
        return 0;
    }
  }

  bool operator==(const Grouping&) const = default;
};

// What a case asks of its backend.
struct BackendTuning {
  std::string plugin;  // the path of the `plugin` backend's library
  bool registered = false;
  Registration registration = Registration::Window;
  int fused = 1;  // calls in one NCCL group
  Algorithm algorithm = Algorithm::Auto;
  int blocks = 0;  // 0: the rank's share of the SMs
  Policy policy = Policy::Default;
};

// How a case is timed.
struct Sampling {
  Mode mode = Mode::Latency;
  Cache cache = Cache::Warm;
  bool graph = false;
  TimerKind timer = TimerKind::Cupti;
  int warmup = 10;
  int iterations = 50;
  int batch = 20;
  double precision = 0;  // 0: exactly `iterations` samples
  double max_seconds = 5;
};

struct Environment;

struct Case {
  int ranks = 1;
  Op op = Op::AllReduce;
  BackendKind backend = BackendKind::Mpi;
  Memory memory = Memory::Device;
  Grouping group;

  int64_t size_bytes = 0;        // as asked for; `Extent` has it rounded
  std::optional<int64_t> count;  // replaces the size
  DataType dtype = DataType::F32;
  int64_t seed = 1;
  std::any own;  // the parameters that only this family of operations has, in a struct that it defines

  std::optional<Gemms> beside;  // they run at the same time, on a stream of their own
  Parallelism parallelism = Parallelism::None;

  BackendTuning tuning;
  Sampling sampling;
  std::shared_ptr<const Environment> environment;  // null leaves the job's own
  int cycle = 0;
  double calls = 0;  // its weight: how often a rank of the job makes this call; 0 where there is no job

  // The family's parameters. Those that were never set, or belong to another family, have their defaults.
  template <class Params>
  [[nodiscard]] const Params& get() const {
    static const Params defaults{};
    const auto* set = std::any_cast<Params>(&own);
    return set != nullptr ? *set : defaults;
  }
  template <class Params>
  Params& edit() {
    auto* set = std::any_cast<Params>(&own);
    return set != nullptr ? *set : own.emplace<Params>();
  }

  [[nodiscard]] bool is_grouped() const { return group.kind != Grouping::Kind::All; }
};

// The ranks that run a case together.
struct Team {
  int rank = 0;              // this rank's place among them
  std::vector<int> members;  // their ranks in the world
  std::vector<int> hosts;    // and their hosts
  std::function<void(std::span<const std::byte> sent, std::span<std::byte> received)> carry;

  [[nodiscard]] int size() const { return static_cast<int>(members.size()); }
  [[nodiscard]] bool spans_hosts() const { return std::ranges::count(hosts, hosts.front()) != size(); }

  // These two let each rank work out only its own part of a case. They are collective over the world, with
  // every team exchanging among its own members.

  // `sent` has an equally long part for each member in turn. So has the result, from each member.
  template <class T>
  [[nodiscard]] std::vector<T> all_to_all(const std::vector<T>& sent) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> received(sent.size());
    carry(std::as_bytes(std::span(sent)), std::as_writable_bytes(std::span(received)));
    return received;
  }

  // The members' lists, which must be equally long, end to end.
  template <class T>
  [[nodiscard]] std::vector<T> all_gather(const std::vector<T>& own) const {
    std::vector<T> copies;
    for (int member = 0; member < size(); ++member) copies.insert(copies.end(), own.begin(), own.end());
    return all_to_all(copies);
  }
};

}  // namespace ringside
