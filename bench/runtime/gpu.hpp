// A rank's GPU. gpu_cuda.cpp implements this; a build without CUDA has gpu_none.cpp, which never opens one.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "bench/model/fields.hpp"
#include "bench/runtime/device.hpp"
#include "timers/timer.hpp"

namespace ringside {

// Plain bytes, so that ranks can exchange it.
struct GpuFacts {
  std::array<char, 48> uuid{};  // empty where the rank has no GPU
  std::array<char, 256> name{};
  std::array<char, 32> pci_bus_id{};
  int major = 0;
  int minor = 0;
  int sms = 0;
  int64_t memory_bytes = 0;
  bool mps = false;
};

class Gpu : public Device {
 public:
  [[nodiscard]] virtual const GpuFacts& facts() const = 0;
  [[nodiscard]] virtual Fields versions() const = 0;
  [[nodiscard]] virtual int64_t free_bytes() const = 0;

  // The same GPU with a stream of its own, whose work may run at the same time as this one's.
  [[nodiscard]] virtual std::unique_ptr<Gpu> another_stream() const = 0;

  // Page-locked host memory. Throws Unsupported where it does not fit.
  virtual Buffer allocate_pinned(size_t bytes) = 0;

  // Work queued between these two starts only at the second, so that it does not wait for the host.
  virtual void hold() = 0;
  virtual void release() noexcept = 0;

  // Records what `enqueue` puts on the stream as a CUDA graph, and gives the function that replays it.
  virtual std::function<void()> capture(const std::function<void()>& enqueue) = 0;

  // `kind` is Cupti or Events.
  virtual std::unique_ptr<timers::Timer> make_timer(TimerKind kind) = 0;

  // Kernels wait this long at most, and then set this word. `synchronize` turns it into TimedOut.
  [[nodiscard]] virtual uint64_t patience_ns() const = 0;
  virtual uint32_t* missing_rank() = 0;
};

// Each throws, with the reason, where there is no usable GPU. `index` is a place in the list of UUIDs.
std::vector<std::string> visible_gpu_uuids();
std::unique_ptr<Gpu> open_gpu(int index, double patience_s);

}  // namespace ringside
