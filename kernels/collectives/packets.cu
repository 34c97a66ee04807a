// all_reduce, reduce_scatter, all_gather and all_to_all of small and middle sizes, as packets
// (mailboxes.cuh).
//
// A thread takes the same eight bytes of the message for each rank. It sends them all, and then polls its own
// mailboxes until every peer's are there. There is no barrier and no fence, and no rank touches another's
// input or output. An all_reduce may take a second trip: a reduce_scatter, and then an all_gather.
#include "kernels/collectives/accumulator.cuh"
#include "kernels/collectives/mailboxes.cuh"

namespace ringside::kernels {

// A PacketExchange, and what the host can work out for it. Offsets count packets.
struct PacketWork {
  const Packet* input;
  Packet* output;
  uint32_t input_stride;
  uint32_t output_stride;
  uint32_t last_input;
  uint32_t whole_outputs;  // the packet after these may be cut short, and there are none beyond it
  uint32_t last_bytes;     // of that one
  uint32_t packets;        // in a message
  uint32_t lines_each;     // a block's, and one more for the first `lines_spare` blocks
  uint32_t lines_spare;
  uint32_t mailbox_packets;
  bool gathers;
  ReduceOp op;
};

// kRanks is the rank count, or 0 for any.
template <int kRanks>
inline constexpr int kHeaps = kRanks == 0 ? kMaxRanks : kRanks;
template <int kRanks>
using PacketChannel = ChannelFor<kHeaps<kRanks>>;

namespace {

// One block's packets of each message, which it numbers from 0.
template <int kRanks>
class Courier {
 public:
  __device__ Courier(const PacketChannel<kRanks>& channel, const PacketWork& work)
      : channel_(channel),
        work_(work),
        begin_((blockIdx.x * work.lines_each + lesser(blockIdx.x, work.lines_spare)) * kPacketsPerLine),
        places_(lesser((work.lines_each + (blockIdx.x < work.lines_spare ? 1 : 0)) * kPacketsPerLine,
                       work.packets - begin_)),
        call_(channel) {}

  // Each batch is read before it is needed, so that the first is in flight together with the block's epoch.
  __device__ void send_inputs() const {
    Packet data[kBatch];
    read_batch(0, threadIdx.x, data);
    for (uint32_t place = threadIdx.x; place < places_; place += blockDim.x) {
      for (int first = 0; first < ranks(); first += kBatch) {
        if (first != 0) read_batch(first, place, data);
        mailboxes(place, 0).send(first, data);
      }
      if (place + blockDim.x < places_) read_batch(0, place + blockDim.x, data);
    }
  }

  __device__ void deliver_apart() const {
    for (uint32_t place = threadIdx.x; place < places_; place += blockDim.x) {
      const Packet own = read(channel_.rank, place);
      gather(place, 0, [&](int sender, Packet data) { output(sender, place) = data; });
      output(channel_.rank, place) = own;
    }
  }

  template <class T>
  __device__ void deliver_reduced(ReduceOp op) const {
    for (uint32_t place = threadIdx.x; place < places_; place += blockDim.x) {
      const Packet result = reduce<T>(place, op);
      if (work_.gathers) send_to_all(place, result);
      write_cut_short(channel_.rank, place, result);
    }
    if (!work_.gathers) return;
    for (uint32_t place = threadIdx.x; place < places_; place += blockDim.x)
      gather(place, 1, [&](int sender, Packet data) { write_cut_short(sender, place, data); });
  }

  __device__ void end() const {
    __syncthreads();
    call_.end();
  }

 private:
  static constexpr int kBatch = kRanks == 0 ? 8 : kRanks;  // ranks whose packets are in flight together

  __device__ int ranks() const { return kRanks == 0 ? channel_.ranks : kRanks; }

  // The second trip has the second half of each mailbox.
  __device__ Mailboxes<kHeaps<kRanks>> mailboxes(uint32_t place, int trip) const {
    return {channel_, ranks(), call_.parity(), work_.mailbox_packets,
            trip * (work_.mailbox_packets / 2) + place};
  }

  __device__ Packet read(int part, uint32_t place) const {
    return work_.input[lesser(part * work_.input_stride + begin_ + place, work_.last_input)];
  }

  __device__ void read_batch(int first, uint32_t place, Packet (&data)[kBatch]) const {
#pragma unroll
    for (int i = 0; i < kBatch; ++i) data[i] = read(first + i, place);
  }

  __device__ Packet& output(int part, uint32_t place) const {
    return work_.output[part * work_.output_stride + begin_ + place];
  }

  __device__ void write_cut_short(int part, uint32_t place, Packet data) const {
    const uint32_t index = part * work_.output_stride + begin_ + place;
    if (index < work_.whole_outputs) work_.output[index] = data;
    if (index != work_.whole_outputs) return;
    auto* to = reinterpret_cast<std::byte*>(work_.output + index);
#pragma unroll 1
    for (uint32_t i = 0; i < work_.last_bytes; ++i, data >>= 8) to[i] = static_cast<std::byte>(data);
  }

  __device__ void send_to_all(uint32_t place, Packet result) const {
    Packet data[kBatch];
#pragma unroll
    for (Packet& packet : data) packet = result;
    for (int first = 0; first < ranks(); first += kBatch) mailboxes(place, 1).send(first, data);
  }

  // Calls take(sender, data) for every peer.
  template <class Take>
  __device__ void gather(uint32_t place, int trip, Take take) const {
    const auto from = mailboxes(place, trip);
    for (int first = 0; first < ranks(); first += kBatch) {
      Packet data[kBatch];
      from.receive(first, data);
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (from.is_peer(first + i)) take(first + i, data[i]);
      }
    }
  }

  // In rank order, so that every rank gets the same result.
  template <class T>
  __device__ Packet reduce(uint32_t place, ReduceOp op) const {
    const Packet own = read(channel_.rank, place);
    Accumulator<T, Packet> total{};
    for (int first = 0; first < ranks(); first += kBatch) {
      Packet data[kBatch];
      mailboxes(place, 0).receive(first, data);
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const Packet term = first + i == channel_.rank ? own : data[i];
        if (first + i < ranks()) first + i == 0 ? total.start(term) : total.add(term, op);
      }
    }
    return total.finish(op, ranks());
  }

  const PacketChannel<kRanks>& channel_;
  const PacketWork& work_;
  uint32_t begin_;
  uint32_t places_;
  Call<kHeaps<kRanks>> call_;
};

}  // namespace

template <int kRanks>
__global__ void __launch_bounds__(kHalfSmThreads, 2)
    move_packets(const __grid_constant__ PacketChannel<kRanks> channel,
                 const __grid_constant__ PacketWork work) {
  const Courier<kRanks> courier(channel, work);
  courier.send_inputs();
  courier.deliver_apart();
  courier.end();
}

// The kernels for one rank count are only for the common case, which is a sum.
template <class T, int kRanks>
__global__ void __launch_bounds__(kHalfSmThreads, 2)
    reduce_packets(const __grid_constant__ PacketChannel<kRanks> channel,
                   const __grid_constant__ PacketWork work) {
  const Courier<kRanks> courier(channel, work);
  courier.send_inputs();
  courier.template deliver_reduced<T>(kRanks == 0 ? work.op : ReduceOp::Sum);
  courier.end();
}

namespace {

PacketWork packet_work(const Channel& channel, const PacketExchange& exchange, int blocks) {
  const auto whole = [](size_t bytes) { return static_cast<uint32_t>(bytes / kPacketBytes); };
  const bool gathers = exchange.trips() == 2;
  const auto end_of = [&](size_t stride) {
    return gathers ? exchange.gathered_bytes : (channel.ranks - 1) * stride + exchange.bytes;
  };
  const uint32_t packets = whole(exchange.bytes - 1) + 1;
  const auto lines = ceil_div<uint32_t>(packets, kPacketsPerLine);
  std::byte* heap = channel.heaps[channel.rank];
  return {.input = reinterpret_cast<Packet*>(heap + exchange.input),
          .output = reinterpret_cast<Packet*>(heap + exchange.output),
          .input_stride = whole(exchange.input_stride),
          .output_stride = whole(exchange.output_stride),
          .last_input = whole(end_of(exchange.input_stride) - 1),
          .whole_outputs = whole(end_of(exchange.output_stride)),
          .last_bytes = static_cast<uint32_t>(end_of(exchange.output_stride) % kPacketBytes),
          .packets = packets,
          .lines_each = lines / blocks,
          .lines_spare = lines % blocks,
          .mailbox_packets = static_cast<uint32_t>(packets_per_mailbox(channel.ranks, channel.max_blocks)),
          .gathers = gathers,
          .op = exchange.op};
}

template <int kRanks>
void launch_for(const Channel& channel, const PacketExchange& exchange, Stream stream) {
  auto* kernel = move_packets<kRanks>;
  if (exchange.reduces) {
    kernel = nullptr;
    with_type(exchange.type, [&]<class T>(T) {
      if constexpr (kRanks == 0 || kIsTrainingType<T>) {
        if (kRanks == 0 || exchange.op == ReduceOp::Sum) kernel = reduce_packets<T, kRanks>;
      }
    });
  }
  if (kernel == nullptr) return launch_for<0>(channel, exchange, stream);
  const Geometry geometry =
      spread_packets(exchange.bytes, channel.ranks, channel.max_blocks, exchange.trips());
  launch_call(kernel, channel, geometry, packet_work(channel, exchange, geometry.blocks), stream);
}

}  // namespace

void launch_packets(const Channel& channel, const PacketExchange& exchange, Stream stream) {
  if (channel.ranks == 2) return launch_for<2>(channel, exchange, stream);
  if (channel.ranks == 4) return launch_for<4>(channel, exchange, stream);
  if (channel.ranks == 8) return launch_for<8>(channel, exchange, stream);
  launch_for<0>(channel, exchange, stream);
}

}  // namespace ringside::kernels
