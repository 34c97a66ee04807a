// What a job's NCCL log says, and the profile and the order of calls that follow from it.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bench/model/case.hpp"
#include "bench/model/enums.hpp"
#include "bench/model/errors.hpp"

namespace ringside {

inline constexpr size_t kMostDistinctCalls = 20'000;

[[noreturn]] inline void refuse_distinct_calls() {
  throw InputError("the job makes over " + std::to_string(kMostDistinctCalls) +
                   " distinct calls; --round-sizes joins those of nearly one size");
}

struct LogOptions {
  bool keep_order = false;
  bool round_sizes = false;
};

// A send or a receive is `Op::SendRecv`, with its peer as the root.
struct LoggedCall {
  Op op = Op::AllReduce;
  bool receives = false;
  DataType dtype = DataType::F32;
  ReduceOp reduce_op = ReduceOp::Sum;
  bool in_place = false;
  int root = 0;
  int64_t count = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0 that this generates
  auto operator<=>(const LoggedCall&) const = default;
};

struct LogPlace {
  size_t file = 0;
  int64_t line = 0;
};

struct LoggedProcess {
  std::string host;
  int64_t pid = 0;
};

// One rank's end of a communicator. Only its INIT lines say which communicator that is.
struct LoggedHandle {
  size_t process = 0;
  int device = 0;
  int ranks = 0;
  std::optional<int> rank;
  std::string id;                // it, or else the next two, are the same at every end
  std::optional<size_t> parent;  // an earlier handle
  std::string split;
  bool introduced = false;  // by an INIT line, which also makes its device certain
  LogPlace first;
  std::map<LoggedCall, int64_t> tally;  // with no peers, and with sends to every rank as one all_to_all
  std::vector<int> members;             // the communicator's ranks in the job, where a trace lists them
};

// Adds to the handle's tally. Throws InputError where its distinct calls pass their limit.
void count_call(LoggedCall call, LoggedHandle& handle, bool round_sizes, int64_t times = 1);

// To five significant bits, which is within about 3%.
int64_t rounded_count(int64_t count);

struct LogEvent {
  size_t handle = 0;
  LoggedCall call;
  LogPlace place;
};

// Lines of one kind that report trouble.
struct LogAlert {
  std::string text;    // of the first
  std::string origin;  // in NCCL's source
  int64_t lines = 0;
  LogPlace first;
  std::set<std::string> hosts;
};

struct JobLog {
  std::vector<std::string> files;
  std::vector<LoggedProcess> processes;
  std::vector<LoggedHandle> handles;
  std::vector<LogEvent> events;  // only where the order is asked for
  int64_t calls = 0;
  int64_t torn_lines = 0;
  LogPlace first_torn;
  int64_t uneven_exchanges = 0;
  int64_t partial_exchanges = 0;           // all-to-alls that have lost lines
  int64_t own_reductions = 0;              // calls with a reduction of the job's own making
  std::map<std::string, int64_t> unknown;  // calls that cannot be replayed, by name
  std::vector<LogAlert> warnings;
  LogAlert other_warnings;  // past the first few kinds
  LogAlert sockets;
  std::vector<std::string> notes;  // on a source other than a log

  [[nodiscard]] std::string text_of(const LogPlace& place) const {
    return files[place.file] + ":" + std::to_string(place.line);
  }
};

struct ProfiledCall {
  Case spec;  // its `ranks` is the communicator's size, and its `calls` is for each rank
  int64_t size_bytes = 0;

  [[nodiscard]] double total_bytes() const { return spec.calls * static_cast<double>(size_bytes); }
};

struct JobProfile {
  int ranks = 0;
  int logged_ranks = 0;
  std::vector<ProfiledCall> calls;  // those that move the most bytes first
  std::vector<std::string> notes;
};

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
