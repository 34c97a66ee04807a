// Carries the world's own few exchanges. MPI joins the launched processes, and each of those speaks for the
// ranks that it has forked. Every member is collective, and an error is fatal: without these exchanges the
// ranks cannot agree on anything.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <span>
#include <vector>

#include "bench/system/launcher.hpp"

namespace ringside {

class WorldTransport {
 public:
  explicit WorldTransport(size_t bytes_per_call);  // starts MPI
  WorldTransport(const WorldTransport&) = delete;
  WorldTransport& operator=(const WorldTransport&) = delete;
  ~WorldTransport();

  struct Position {
    int rank = 0;
    int size = 1;
    int host_leader = 0;
  };
  [[nodiscard]] const Position& position() const { return position_; }

  void barrier() const;
  // These two yield the CPU while they wait, where MPI's blocking calls would spin.
  void reduce(std::span<int64_t> values, MPI_Op op) const;
  void reduce(std::span<double> values, MPI_Op op) const;

  void broadcast(std::span<std::byte> bytes, int root) const;
  void all_gather(std::span<const std::byte> own, std::span<std::byte> all) const;
  // `all`, `bytes_of_rank` and `joined` are empty except on rank 0.
  void gather(std::span<const std::byte> own, std::span<std::byte> all) const;
  void gather_lists(std::span<const std::byte> own, std::span<const size_t> bytes_of_rank,
                    std::span<std::byte> joined) const;

  // Null where ranks are forked, since MPI does not know them all.
  [[nodiscard]] MPI_Comm of_all_ranks() const { return place_.ranks == 1 ? comm_ : MPI_COMM_NULL; }

 private:
  [[nodiscard]] bool has_mpi() const { return place_.index == 0; }
  void start_mpi() const;
  void await_all() const;
  void hand_down(std::span<std::byte> bytes) const;
  std::vector<std::byte> hand_up(std::span<const std::byte> own) const;
  template <class T>
  void reduce(std::span<T> values, MPI_Datatype type, MPI_Op op) const;

  size_t bytes_per_call_;
  PlaceInProcess place_ = own_place;
  MPI_Comm comm_ = MPI_COMM_NULL;
  Position position_;
};

}  // namespace ringside
