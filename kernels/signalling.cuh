// Waiting for other ranks.
//
// Every rank launches the same kernels with the same grids, and block b talks only to block b of the others.
// Each block counts its calls in an epoch that lives on the device, so a graph replays correctly.
//
// A flag holds the sender's epoch, and there is a set for each parity. In every call a block hears from all
// its peers. So a peer that writes a parity's set again, two calls later, has heard from this block in the
// call between, and this block has finished reading it. Not every call writes every flag, so a block clears
// its flags just before its epoch wraps, or an old one could pass for new.
//
// A block that hears from a peer knows that the peer's earlier work in the stream is complete: its inputs are
// ready and its outputs may be written.
#pragma once

#include <concepts>

#include "kernels/channel.hpp"
#include "kernels/collectives/geometry.hpp"
#include "kernels/launch.cuh"
#include "kernels/memory.cuh"

namespace ringside::kernels {

inline constexpr unsigned kWholeWarp = 0xffffffff;

template <int kHeaps>
__device__ Control* control_of(const ChannelFor<kHeaps>& channel, int rank) {
  return reinterpret_cast<Control*>(channel.heaps[rank]);
}

// Whether one of this rank's waits has timed out, in this call or an earlier one.
template <int kHeaps>
__device__ bool has_given_up(const ChannelFor<kHeaps>& channel) {
  return load_relaxed(&control_of(channel, channel.rank)->gave_up) != 0;
}

// Bounds one spin.
class Deadline {
 public:
  // Call after each failed poll. True once the wait should end; the rank waited for is then on record.
  template <int kHeaps>
  __device__ bool passed(const ChannelFor<kHeaps>& channel, int waiting_for) {
    return passed(channel, [waiting_for] { return waiting_for; });
  }

  // The same, where that rank takes time to work out.
  template <int kHeaps, std::invocable Find>
  __device__ bool passed(const ChannelFor<kHeaps>& channel, Find waiting_for) {
    constexpr uint32_t kPollsPerLook = 4096;
    if (++polls_ % kPollsPerLook != 0) return false;
    if (has_given_up(channel)) return true;
    if (polls_ == kPollsPerLook) start_ns_ = clock_ns();
    if (clock_ns() - start_ns_ <= channel.patience_ns) return false;
    store_relaxed(channel.missing_rank, static_cast<uint32_t>(channel.first_rank + waiting_for()) + 1);
    store_relaxed(&control_of(channel, channel.rank)->gave_up, 1U);
    return true;
  }

 private:
  uint32_t polls_ = 0;
  uint64_t start_ns_ = 0;
};

enum class Stage { Entry, Middle, Exit };

// One block's part in one call. Every thread of the block makes it, and calls its members together.
template <int kHeaps>
class Call {
 public:
  // The next kernel is let in early only beside a block that fills at most half an SM. Both then fit in the
  // rank's share, and cannot keep out a peer that this one waits for.
  __device__ explicit Call(const ChannelFor<kHeaps>& channel) : channel_(channel) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (blockDim.x <= kHalfSmThreads) asm volatile("griddepcontrol.launch_dependents;");
#endif
    last_epoch_ = load_relaxed(counter());
  }

  __device__ uint32_t epoch() const { return next_epoch(last_epoch_); }
  __device__ uint32_t parity() const { return ~last_epoch_ & 1; }

  // Tells the peers that this block has got this far, and publishes nothing.
  __device__ void arrive(Stage stage) const {
    if (is_messenger()) store_relaxed(flag(threadIdx.x, stage, channel_.rank), epoch());
  }

  // As `arrive`, once all the block's threads are here. They have used what they read, so a peer may
  // overwrite it.
  __device__ void finish_reading(Stage stage) const {
    __syncthreads();
    arrive(stage);
  }

  // Publishes all that the block's threads have written.
  __device__ void publish(Stage stage) const {
    __syncthreads();
    if (is_messenger()) store_release(flag(threadIdx.x, stage, channel_.rank), epoch());
  }

  __device__ void wait(Stage stage) const {
    if (is_messenger()) {
      const uint32_t* word = flag(channel_.rank, stage, threadIdx.x);
      Deadline deadline;
      while (load_acquire(word) != epoch() && !deadline.passed(channel_, threadIdx.x)) {
      }
    }
    __syncthreads();
  }

  // Needs a block-wide barrier before it, so that every thread has read the old epoch.
  __device__ void end() const {
    if (threadIdx.x == 0) *counter() = epoch();
    if (epoch() < UINT32_MAX - 1 || !is_messenger()) return;
    for (const Stage stage : {Stage::Entry, Stage::Middle, Stage::Exit})
      store_relaxed(flag(channel_.rank, stage, threadIdx.x), 0U);
  }

 private:
  // Thread r deals with rank r.
  __device__ bool is_messenger() const {
    return static_cast<int>(threadIdx.x) < channel_.ranks && static_cast<int>(threadIdx.x) != channel_.rank;
  }
  __device__ uint32_t* counter() const { return &control_of(channel_, channel_.rank)->epochs[blockIdx.x]; }
  __device__ uint32_t* flag(int receiver, Stage stage, int sender) const {
    return &control_of(channel_, receiver)->flags[parity()][static_cast<int>(stage)][blockIdx.x][sender];
  }

  const ChannelFor<kHeaps>& channel_;
  uint32_t last_epoch_;
};

// Launches a kernel that makes a Call.
template <int kHeaps, class Work>
void launch_call(void (*kernel)(ChannelFor<kHeaps>, Work), const Channel& channel, Geometry geometry,
                 const Work& work, Stream stream) {
  const bool early = channel.overlap && geometry.threads <= kHalfSmThreads;
  launch(kernel, {dim3(geometry.blocks), dim3(geometry.threads), stream, early}, with_heaps<kHeaps>(channel),
         work);
}

}  // namespace ringside::kernels
