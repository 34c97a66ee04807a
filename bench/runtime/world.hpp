// All the ranks of the job, and how they come to agree.
//
// A rank that meets an exception does not leave: it reports the failure at the next point where the ranks
// meet. Every collective call here begins with such a point, so the others learn of it wherever they are.
#pragma once

#include <mpi.h>

#include <climits>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "bench/model/enums.hpp"
#include "bench/model/errors.hpp"
#include "bench/runtime/world_transport.hpp"

namespace ringside {

class TimedOut : public std::runtime_error {
 public:
  explicit TimedOut(const std::string& message, int for_member = -1)
      : std::runtime_error(message), awaited_member(for_member) {}

  int awaited_member;  // a place in the rank's team, or -1
};

// A call to NCCL returned an error.
class NcclError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A failure that every rank knows of, with the same kind, cause and message.
class SharedFailure : public std::runtime_error {
 public:
  enum class Kind : uint8_t { Input, Timeout, Error, Skip };  // where ranks differ, the first wins

  SharedFailure(Kind of_kind, const std::string& message, bool on_every_rank = false, Cause why = Cause::None)
      : std::runtime_error(message), kind(of_kind), everywhere(on_every_rank), cause(why) {}

  // Something that no rank has, rather than something that is broken or that only some lack.
  [[nodiscard]] bool is_plain_absence() const { return kind == Kind::Skip && everywhere; }

  Kind kind;
  bool everywhere;
  Cause cause;              // from the type of what the reporting rank threw
  std::optional<int> rank;  // that one, unless every rank failed
};

// The error that this rank waits to tell the others of, or an empty string. Any thread may ask.
std::string untold_failure();

void check_mpi(int status, const char* doing);

class Communicator {
 public:
  explicit Communicator(MPI_Comm owned) : comm_(owned) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() { MPI_Comm_free(&comm_); }

  [[nodiscard]] MPI_Comm get() const { return comm_; }

 private:
  MPI_Comm comm_;
};

// A value that means the same once its bytes are copied to another rank. A pointer or a view does not.
template <class T>
concept PlainValue =
    std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::ranges::enable_borrowed_range<T>;

// A vector or a string of such values.
template <class T>
concept PlainList = PlainValue<typename T::value_type> && requires(T list) {
  list.resize(0);
};

// A value of which the ranks can take the largest. For a bool they use `any`.
template <class T>
concept Ordered = !std::is_same_v<T, bool> && (std::is_arithmetic_v<T> || std::is_enum_v<T>);

class World {
 public:
  // Starts MPI. MPI counts in ints, so a list of more than `bytes_per_call` travels in several calls.
  explicit World(size_t bytes_per_call = INT_MAX) : transport_(bytes_per_call) {}

  [[nodiscard]] int rank() const { return transport_.position().rank; }
  [[nodiscard]] int size() const { return transport_.position().size; }

  // MPI does not know those.
  [[nodiscard]] bool has_forked_ranks() const { return transport_.of_all_ranks() == MPI_COMM_NULL; }

  // The lowest rank on this rank's host.
  [[nodiscard]] int host_leader() const { return transport_.position().host_leader; }

  // Runs `step` on every rank. If it throws on any, this throws SharedFailure on all.
  template <class Step>
  void together(Step step) {
    try {
      step();
    } catch (const SharedFailure&) {
      throw;
    } catch (const std::exception& error) {
      meet(&error);
    }
    agree();
  }

  // The rest are collective: every rank makes the same calls in the same order, with the same types and the
  // same `root`. Each waits for all the ranks, and throws SharedFailure if one of them has failed instead.

  // Only waits. A rank yields its CPU while it waits, since NCCL may still be sending for it.
  void agree() { meet(nullptr); }

  // The same, and the ranks then leave as nearly together as MPI allows.
  void align();

  // Whether `holds` is true on at least one rank. Every rank gets the answer.
  bool any(bool holds) { return first_rank(holds).has_value(); }

  // The lowest rank on which `holds` is true, or nothing if it is false on all. Every rank gets the answer.
  std::optional<int> first_rank(bool holds);

  // The largest of the ranks' values, on every rank. Integers and enums are compared exactly, in 64 bits. No
  // rank may give a NaN.
  template <Ordered T>
  T max(T own) {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(max(static_cast<std::underlying_type_t<T>>(own)));
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(max(std::vector<double>{own})[0]);
    } else {
      // Some MPIs compare unsigned integers as signed. Flipping the top bit keeps their order as int64_t.
      constexpr int64_t kFlip = std::is_signed_v<T> ? 0 : INT64_MIN;
      int64_t flipped = static_cast<int64_t>(own) ^ kFlip;
      when_met().reduce(std::span(&flipped, 1), MPI_MAX);
      return static_cast<T>(flipped ^ kFlip);
    }
  }

  // The same for each place in the ranks' lists, which must all have one length.
  std::vector<double> max(std::vector<double> values);

  // Null for the color MPI_UNDEFINED. `key` orders each communicator's ranks. Throws Unsupported where
  // ranks are forked.
  MPI_Comm split(int color, int key);

  // What the rank `root` gives, on every rank. What the others give is ignored, and may have any length.
  template <PlainValue T>
  T broadcast(T value, int root = 0) {
    when_met().broadcast(std::as_writable_bytes(std::span(&value, 1)), root);
    return value;
  }
  template <PlainList List>
  List broadcast(List list, int root = 0) {
    list.resize(broadcast(list.size(), root));
    when_met().broadcast(std::as_writable_bytes(std::span(list)), root);
    return list;
  }

  // What `read` gives on rank 0, on every rank. It is called once all have arrived, and sent with no more
  // waiting, so it may read a clock.
  template <class Read>
  PlainValue auto broadcast_when_met(Read read) {
    agree();
    auto value = read();
    transport_.broadcast(std::as_writable_bytes(std::span(&value, 1)), 0);
    return value;
  }

  // Every rank's value in the order of the ranks, on every rank.
  template <PlainValue T>
  std::vector<T> all_gather(const T& own) {
    std::vector<T> all(size(), own);
    when_met().all_gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }

  // Every rank's value in the order of the ranks, on rank 0. The other ranks get an empty vector.
  template <PlainValue T>
  std::vector<T> gather(const T& own) {
    std::vector<T> all(rank() == 0 ? size() : 0, own);
    when_met().gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }

  // The same for lists, which may differ in length and have any size that rank 0 can hold twice.
  template <PlainList List>
  std::vector<List> gather(const List& own) {
    const std::vector<size_t> bytes_of_rank = gather(std::span(own).size_bytes());
    constexpr size_t kItemBytes = sizeof(typename List::value_type);
    List joined;
    joined.resize(std::reduce(bytes_of_rank.begin(), bytes_of_rank.end()) / kItemBytes);
    when_met().gather_lists(std::as_bytes(std::span(own)), bytes_of_rank,
                            std::as_writable_bytes(std::span(joined)));
    std::vector<List> all;
    for (const auto* next = joined.data(); const size_t bytes : bytes_of_rank) {
      all.emplace_back(next, next + bytes / kItemBytes);
      next += bytes / kItemBytes;
    }
    return all;
  }

 private:
  void meet(const std::exception* failure);
  // Calls `agree`. Whatever may throw, such as making room for a result, must come before it.
  const WorldTransport& when_met();

  WorldTransport transport_;
};

}  // namespace ringside
