// The collective kernels. Each launch only enqueues, and every rank of the channel must make it.
#pragma once

#include <span>

#include "kernels/collectives/geometry.hpp"
#include "kernels/data_type.hpp"

namespace ringside::kernels {

void launch_barrier(const Channel& channel, Stream stream);

// Every rank sends `bytes` to every rank, as packets that need no flag: at least 1, and at most
// packet_capacity_bytes(). Offsets and strides are multiples of 8, and the input is read up to the next one.
struct PacketExchange {
  size_t input;  // what goes to rank r starts at input + r * input_stride
  size_t input_stride;
  size_t output;  // what comes from rank r goes to output + r * output_stride
  size_t output_stride;
  size_t bytes;
  bool reduces;  // a rank reduces what comes to it, and that counts as coming from itself
  DataType type;
  ReduceOp op;
  // Where this is not 0, each rank sends what it has reduced to all the others, in a second trip. The input
  // and the output then end after so many bytes, which may cut the last ranks' parts short.
  size_t gathered_bytes = 0;

  [[nodiscard]] constexpr int trips() const { return gathered_bytes == 0 ? 1 : 2; }
};

// A packet that begins with these four bytes, or differs from them in the lowest bit, takes a slower path.
// They are NaN in every float type of 16 or 32 bits.
inline constexpr uint32_t kRarePattern = 0xffb7ffd2;

void launch_packets(const Channel& channel, const PacketExchange& exchange, Stream stream);

// This rank reduces `count` elements that every rank holds at `input`.
struct Reduction {
  size_t input;
  size_t output;
  size_t count;
  size_t largest_count;  // over all ranks
  int to;                // the rank whose output gets the result, or kEveryRank
  bool writes_to_peers;  // on any rank
  DataType type;
  ReduceOp op;
};
inline constexpr int kEveryRank = -1;
void launch_reduce(const Channel& channel, const Reduction& reduction, Stream stream);

struct Transfer {
  int from;
  int to;  // or kEveryRank, which leaves out the source itself
  size_t from_offset;
  size_t to_offset;
  size_t bytes;
};

// This rank makes up to kMaxRanks transfers.
struct Copy {
  std::span<const Transfer> transfers;
  size_t base;           // added to every offset
  size_t largest_bytes;  // the most that any rank reads
  size_t largest_written_bytes;
  bool writes_to_peers;  // on any rank
};
void launch_copy(const Channel& channel, const Copy& copy, Stream stream);

}  // namespace ringside::kernels
