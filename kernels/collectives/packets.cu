// Flag-in-data exchange, for small sizes: all_reduce, reduce_scatter, all_gather and all_to_all in one trip.
//
// A thread takes eight bytes of the message for each rank. It writes them, tagged with the epoch, into that
// rank's mailbox for (parity, block, sender), and then polls its own mailboxes until every tag is there.
// There is no barrier and no fence, and no rank touches another's input or output, at the price of sending
// each byte twice over. Mailboxes are safe to reuse for the reason that flags are (signalling.cuh): every
// block is given at least one packet, so it hears from every peer.
#include "kernels/collectives/accumulator.cuh"
#include "kernels/collectives/collectives.hpp"
#include "kernels/signalling.cuh"

namespace ringside::kernels {
namespace {

using Payload = unsigned long long;

// Four bytes of data that vouch for themselves: they travel in one atomic word with the epoch.
__device__ uint64_t tagged(uint32_t data, uint32_t epoch) { return uint64_t{epoch} << 32 | data; }
__device__ bool has_tag(uint64_t word, uint32_t epoch) { return word >> 32 == epoch; }

// One thread's eight bytes of each message.
template <int kBatch>  // ranks whose words are in flight together
class Courier {
 public:
  __device__ Courier(const Channel& channel, const PacketExchange& work, const Call& call,
                     uint32_t mailbox_packets, uint32_t packet, uint32_t place)
      : channel_(channel),
        work_(work),
        epoch_(call.epoch()),
        mailbox_packets_(mailbox_packets),
        first_(call.parity() * kPacketsPerParity + blockIdx.x * channel.ranks * mailbox_packets + place),
        own_(channel.heaps[channel.rank] + packet * kPacketPayloadBytes) {}

  __device__ void send(int first_rank) const {
    Payload payloads[kBatch] = {};
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (first_rank + i >= channel_.ranks) break;
      const std::byte* from = own_ + work_.input + (first_rank + i) * work_.input_stride;
      payloads[i] = *reinterpret_cast<const Payload*>(from);
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (first_rank + i >= channel_.ranks) break;
      store_relaxed(mailbox(first_rank + i, channel_.rank),
                    {tagged(static_cast<uint32_t>(payloads[i]), epoch_), tagged(payloads[i] >> 32, epoch_)});
    }
  }

  // Calls take(sender, payload) for a batch of senders, in rank order.
  template <class Take>
  __device__ void receive(int first_rank, Take take) const {
    Payload payloads[kBatch];
    Deadline deadline;
    int missing;
    do {
      missing = -1;
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        ulonglong2 packet{tagged(0, epoch_), tagged(0, epoch_)};
        if (first_rank + i < channel_.ranks) packet = load_relaxed(mailbox(channel_.rank, first_rank + i));
        if (!has_tag(packet.x, epoch_) || !has_tag(packet.y, epoch_)) missing = first_rank + i;
        payloads[i] = packet.y << 32 | (packet.x & UINT32_MAX);
      }
    } while (missing >= 0 && !deadline.passed(channel_, missing));
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (first_rank + i < channel_.ranks) take(first_rank + i, payloads[i]);
    }
  }

  __device__ void deliver(int sender, Payload payload, size_t bytes = kPacketPayloadBytes) const {
    std::byte* to = own_ + work_.output + sender * work_.output_stride;
    if (bytes >= kPacketPayloadBytes) {
      *reinterpret_cast<Payload*>(to) = payload;
      return;
    }
#pragma unroll 1
    for (; bytes > 0; --bytes, payload >>= 8) *to++ = static_cast<std::byte>(payload);
  }

 private:
  __device__ ulonglong2* mailbox(int receiver, int sender) const {
    return reinterpret_cast<ulonglong2*>(control_of(channel_, receiver)->packets) + first_ +
           sender * mailbox_packets_;
  }

  const Channel& channel_;
  const PacketExchange& work_;
  uint32_t epoch_;
  uint32_t mailbox_packets_;
  uint32_t first_;
  std::byte* own_;
};

}  // namespace

struct PacketWork {
  PacketExchange exchange;
  uint32_t packets;
  uint32_t mailbox_packets;
};

// T is the type to reduce, or void to deliver each sender's message apart.
template <class T, int kBatch>
__global__ void __launch_bounds__(kHalfSmThreads, 2)
    packets(const __grid_constant__ Channel channel, const __grid_constant__ PacketWork work) {
  const Range<uint32_t> mine = share_of(work.packets, gridDim.x, blockIdx.x);
  const Call call(channel);
  for (uint32_t packet = mine.begin + threadIdx.x; packet < mine.end; packet += blockDim.x) {
    const Courier<kBatch> courier(channel, work.exchange, call, work.mailbox_packets, packet,
                                  packet - mine.begin);
    for (int first = 0; first < channel.ranks; first += kBatch) courier.send(first);
    if constexpr (std::is_void_v<T>) {
      for (int first = 0; first < channel.ranks; first += kBatch) {
        courier.receive(first, [&](int sender, Payload payload) { courier.deliver(sender, payload); });
      }
    } else {
      Accumulator<T, Payload> total{};
      for (int first = 0; first < channel.ranks; first += kBatch) {
        courier.receive(first, [&](int sender, Payload payload) {
          sender == 0 ? total.start(payload) : total.add(payload, work.exchange.op);
        });
      }
      courier.deliver(0, total.finish(work.exchange.op, channel.ranks),
                      work.exchange.bytes - packet * kPacketPayloadBytes);
    }
  }
  __syncthreads();
  call.end();
}

void launch_packets(const Channel& channel, const PacketExchange& exchange, Stream stream) {
  const Geometry geometry = spread_packets(exchange.bytes, channel.ranks, channel.max_blocks);
  const PacketWork work{exchange, static_cast<uint32_t>(ceil_div(exchange.bytes, kPacketPayloadBytes)),
                        static_cast<uint32_t>(packets_per_mailbox(channel.ranks, channel.max_blocks))};
  const auto launch_for = [&]<class T, bool kCommon>() {
    auto* kernel = packets<T, 2>;
    if constexpr (kCommon)
      kernel = channel.ranks <= 2 ? kernel : channel.ranks <= 4 ? packets<T, 4> : packets<T, 8>;
    launch_call(kernel, channel, geometry, work, stream);
  };
  if (!exchange.reduces) return launch_for.operator()<void, true>();
  with_type(exchange.type, [&]<class T>(T) { launch_for.operator()<T, kIsTrainingType<T>>(); });
}

}  // namespace ringside::kernels
