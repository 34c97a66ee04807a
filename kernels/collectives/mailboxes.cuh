// Packets: eight bytes of data that announce their own arrival, at no cost in bytes.
//
// A mailbox is zero while it is empty, and whoever reads a packet clears it again. A packet arrives whole,
// and is sent so that its low half is not zero: that half is XORed with a rare pattern. Where this gives 0 or
// 1, the packet says 1, and one more byte, its escape, says which of the two it was.
//
// Each block has a mailbox for every sender and parity. They are safe to reuse for the reason that flags are
// (signalling.cuh), so long as every block sends each peer at least one packet in a call.
#pragma once

#include "kernels/collectives/collectives.hpp"
#include "kernels/signalling.cuh"

namespace ringside::kernels {

using Packet = uint64_t;

// One place in each of a block's mailboxes. They lie as [parity][block][line][sender][place in the line], so
// that senders are a constant distance apart. `ranks` is the channel's, and may be a constant to the
// compiler. The members take a batch of ranks from `first` on, and pass over this rank and those past the
// last.
template <int kHeaps>
class Mailboxes {
 public:
  __device__ Mailboxes(const ChannelFor<kHeaps>& channel, int ranks, uint32_t parity,
                       uint32_t mailbox_packets, uint32_t place)
      : channel_(channel),
        ranks_(ranks),
        index_(parity * static_cast<uint32_t>(kPacketsPerParity) +
               (blockIdx.x * mailbox_packets + place - place % kPacketsPerLine) * ranks +
               place % kPacketsPerLine) {}

  __device__ bool is_peer(int rank) const { return rank < ranks_ && rank != channel_.rank; }

  template <int kBatch>
  __device__ void send(int first, const Packet (&data)[kBatch]) const {
    const uint32_t index = index_ + channel_.rank * kPacketsPerLine;
    Packet packets[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) packets[i] = data[i] ^ kRarePattern;
    if (least_low_half(packets) <= kEscaped) {
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (!is_peer(first + i) || low_half(packets[i]) > kEscaped) continue;
        store_relaxed(control_of(channel_, first + i)->escapes + index, low_half(packets[i]) + 1);
        packets[i] |= kEscaped;
      }
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (is_peer(first + i)) store_relaxed(control_of(channel_, first + i)->packets + index, packets[i]);
    }
  }

  template <int kBatch>
  __device__ void receive(int first, Packet (&data)[kBatch]) const {
    Control* own = control_of(channel_, channel_.rank);
    const uint32_t index = index_ + first * kPacketsPerLine;
    Packet* from = own->packets + index;
#pragma unroll
    for (Packet& packet : data) packet = UINT32_MAX;
    Deadline deadline;
    uint32_t least;
    do {
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (is_peer(first + i)) data[i] = load_relaxed(from + i * kPacketsPerLine);
      }
      least = least_low_half(data);
    } while (least == 0 && !deadline.passed(channel_, [&] { return first + first_empty(data); }));

    if (least == kEscaped) {
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (low_half(data[i]) == kEscaped)
          data[i] ^= kEscaped ^ take_escape(channel_, own->escapes + index + i * kPacketsPerLine, first + i);
      }
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (is_peer(first + i)) store_relaxed(from + i * kPacketsPerLine, 0);
      data[i] ^= kRarePattern;
    }
  }

 private:
  static constexpr uint32_t kEscaped = 1;

  __device__ static uint32_t low_half(Packet packet) { return static_cast<uint32_t>(packet); }

  template <int kBatch>
  __device__ static uint32_t least_low_half(const Packet (&packets)[kBatch]) {
    uint32_t least = UINT32_MAX;
#pragma unroll
    for (const Packet packet : packets) least = lesser(least, low_half(packet));
    return least;
  }

  template <int kBatch>
  __device__ static int first_empty(const Packet (&packets)[kBatch]) {
    int found = 0;
#pragma unroll
    for (int i = kBatch - 1; i >= 0; --i) found = low_half(packets[i]) == 0 ? i : found;
    return found;
  }

  // The low half that an escaped packet stands for.
  __device__ __noinline__ static uint32_t take_escape(const ChannelFor<kHeaps>& channel, uint8_t* escape,
                                                      int sender) {
    Deadline deadline;
    uint32_t value;
    do {
      value = load_relaxed(escape);
    } while (value == 0 && !deadline.passed(channel, sender));
    store_relaxed(escape, 0);
    return value - 1;
  }

  const ChannelFor<kHeaps>& channel_;
  int ranks_;
  uint32_t index_;
};

}  // namespace ringside::kernels
