// All the ranks of the job, and how they come to agree.
//
// A rank that meets an exception does not leave: it reports the failure at the next point where the ranks
// meet. Every collective call here begins with such a point, so the others learn of it wherever they are.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace ringside {

// The case cannot run here, and is skipped with this reason.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class TimedOut : public std::runtime_error {
 public:
  explicit TimedOut(const std::string& message, int for_member = -1)
      : std::runtime_error(message), awaited_member(for_member) {}

  int awaited_member;  // a place in the rank's team, or -1
};

// A failure that every rank knows of, with the same kind and message.
class SharedFailure : public std::runtime_error {
 public:
  enum class Kind : uint8_t { Input, Timeout, Error, Skip };  // where ranks differ, the first wins

  SharedFailure(Kind of_kind, const std::string& message, bool on_every_rank = false)
      : std::runtime_error(message), kind(of_kind), everywhere(on_every_rank) {}

  // Something that no rank has, rather than something that is broken or that only some lack.
  [[nodiscard]] bool is_plain_absence() const { return kind == Kind::Skip && everywhere; }

  Kind kind;
  bool everywhere;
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

class WorldTransport;

class World {
 public:
  World();  // starts MPI
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // The lowest rank on this rank's host.
  [[nodiscard]] int host_leader() const { return host_leader_; }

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

  // The rest are collective, and throw SharedFailure where another rank has failed.

  // Also a barrier. A rank yields its CPU while it waits, since NCCL may still be sending for it.
  void agree() { meet(nullptr); }

  // The same, and the ranks then leave as nearly together as MPI allows.
  void align();

  std::string broadcast(std::string text, int root = 0);
  std::vector<double> max(std::vector<double> values);
  double max(double value) { return max(std::vector{value})[0]; }
  // Null for the color MPI_UNDEFINED. `key` orders each communicator's ranks. Throws Unsupported where
  // ranks are forked.
  MPI_Comm split(int color, int key);

  // What `read` gives on rank 0 once every rank has arrived.
  template <class Read>
  auto broadcast_when_met(Read read) {
    agree();
    auto value = read();
    static_assert(std::is_trivially_copyable_v<decltype(value)>);
    broadcast_bytes(std::as_writable_bytes(std::span(&value, 1)), 0);
    return value;
  }

  template <class T>
  std::vector<T> all_gather(const T& own) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(static_cast<size_t>(size_), own);
    all_gather_bytes(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }

  // Every rank's items on rank 0, and nothing on the others.
  template <class Items>
  std::vector<Items> gather(const Items& own) {
    using Item = typename Items::value_type;
    static_assert(std::is_trivially_copyable_v<Item>);
    const std::vector<size_t> counts = all_gather(own.size());
    std::vector<Items> all(rank_ == 0 ? counts.size() : 0);
    std::vector<std::span<std::byte>> places;
    for (size_t i = 0; i < all.size(); ++i) {
      all[i].resize(counts[i]);
      places.push_back(std::as_writable_bytes(std::span(all[i])));
    }
    gather_bytes(std::as_bytes(std::span(own)), places);
    return all;
  }

 private:
  void meet(const std::exception* failure);
  void send_text(std::string& text, int root);
  void broadcast_bytes(std::span<std::byte> bytes, int root);
  void all_gather_bytes(std::span<const std::byte> own, std::span<std::byte> all);
  void gather_bytes(std::span<const std::byte> own, const std::vector<std::span<std::byte>>& places);

  std::unique_ptr<WorldTransport> transport_;
  int rank_;
  int size_;
  int host_leader_;
};

}  // namespace ringside
