// The collectives, through MPI's own calls.
#pragma once

#include "bench/backends/backend.hpp"
#include "bench/model/fields.hpp"
#include "bench/runtime/device.hpp"

namespace ringside {

// Gets buffers to and from MPI, which takes device memory only where it is CUDA-aware.
class Staging {
 public:
  // `mirror` is host memory as large as that at `memory`, or null where MPI can use the memory itself.
  Staging(Device& device, std::byte* memory, std::byte* mirror, Fields resolved)
      : device_(device), memory_(memory), mirror_(mirror), resolved_(std::move(resolved)) {}

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] std::byte* memory() const { return memory_; }
  [[nodiscard]] const Fields& resolved() const { return resolved_; }

  // The address to give MPI in place of `data`.
  [[nodiscard]] std::byte* visible(std::byte* data) const {
    return mirror_ == nullptr ? data : mirror_ + (data - memory_);
  }

  // Both only enqueue.
  void stage_out(std::byte* data, size_t bytes) const {
    if (mirror_ != nullptr) device_.copy(visible(data), data, bytes);
  }
  void stage_in(std::byte* data, size_t bytes) const {
    if (mirror_ != nullptr) device_.copy(data, visible(data), bytes);
  }

  // Between two visible addresses; done on return.
  void copy(std::byte* to, const std::byte* from, size_t bytes) const {
    if (mirror_ != nullptr) {
      std::memcpy(to, from, bytes);
      return;
    }
    device_.copy(to, from, bytes);
    device_.synchronize();
  }

 private:
  Device& device_;
  std::byte* memory_;
  std::byte* mirror_;
  Fields resolved_;
};

// Any other collective goes as sends and receives.
inline bool has_mpi_call(Op op) { return op <= Op::Barrier; }

// Throws Unsupported where MPI cannot express the case.
void check_mpi_collective(const CollectiveShape& shape);

std::unique_ptr<Operation> make_mpi_collective(const CollectiveShape& shape, MPI_Comm comm,
                                               const Staging& staging);

}  // namespace ringside
