// Where buffers live and work is queued: a GPU and its stream, or the host, where work is done at once.
#pragma once

#include <functional>
#include <memory>

#include "bench/model/enums.hpp"
#include "bench/model/gemms.hpp"
#include "kernels/task.hpp"

namespace ringside {

using Buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

class Gpu;

struct GemmCall {
  std::function<void(const std::byte* left, const std::byte* right, std::byte* product)> enqueue;
  std::string version;  // of the library
};

class Device {
 public:
  virtual ~Device() = default;

  // Aligned to 256 bytes or more. Throws Unsupported where it does not fit.
  virtual Buffer allocate(size_t bytes) = 0;

  // Either end may be ordinary host memory, which may be reused at once but is written only by `synchronize`.
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  virtual void zero(void* data, size_t bytes) = 0;
  virtual void synchronize() = 0;

  [[nodiscard]] virtual size_t cache_bytes() const = 0;
  virtual void evict_cache() = 0;

  // Sums in FP32. Throws Unsupported where the device has no such product.
  virtual GemmCall prepare_gemm(const GemmShape& shape, DataType input, DataType output) = 0;

  // Both are null on the host.
  [[nodiscard]] virtual Gpu* gpu() = 0;
  [[nodiscard]] virtual kernels::Stream stream() const = 0;

  template <class Task>
  void run(const Task& task, size_t rows, size_t columns) {
    if (stream() != nullptr) return launch(&task, {rows, columns});
    kernels::run_on_host(task, {rows, columns});
  }

 private:
  virtual void launch(kernels::AnyTask /*task*/, kernels::Grid /*grid*/) {}  // only where there is a stream
};

// The ranks on a host share its memory.
std::unique_ptr<Device> make_host_device(int ranks_on_host);

// A buffer that is kept from case to case, and replaced only when it is too small.
class Pool {
 public:
  template <class Allocate>
  std::byte* reserve(size_t bytes, Allocate allocate) {
    if (!fits(bytes)) {
      release();
      const size_t rounded = kernels::round_up(bytes + 1, kGrainBytes);
      buffer_ = allocate(rounded);
      bytes_ = rounded;
    }
    return buffer_.get();
  }

  void release() {
    buffer_.reset();
    bytes_ = 0;
  }

  [[nodiscard]] bool fits(size_t bytes) const { return bytes < bytes_; }

 private:
  static constexpr size_t kGrainBytes = size_t{16} << 20;

  Buffer buffer_;
  size_t bytes_ = 0;
};

}  // namespace ringside
