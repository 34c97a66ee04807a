// Reduction straight from the peers' inputs. With a slice for each rank and the result written to all, it is
// the two-shot all_reduce; with the result kept, it is reduce_scatter, reduce or the one-shot all_reduce.
//
// After the entry barrier every input is ready and every output free. A thread reads one word from each rank,
// reduces them in rank order and writes the result, so it may write in place. No kernel ends before the exit
// barrier, by which time no peer still reads its input or writes its output.
#include "kernels/collectives/accumulator.cuh"
#include "kernels/collectives/collectives.hpp"
#include "kernels/signalling.cuh"

namespace ringside::kernels {
namespace {

// Reduces words [first, end). A thread has kWords words from each of kRanks ranks in flight.
template <class T, class Word, int kRanks, int kWords>
__device__ void reduce_words(const Channel& channel, const Reduction& work, ReduceOp op, size_t first,
                             size_t end) {
  const size_t threads = size_t{gridDim.x} * blockDim.x;
  for (size_t at = first + blockIdx.x * size_t{blockDim.x} + threadIdx.x; at < end; at += threads * kWords) {
    Word results[kWords];
    Accumulator<T, Word> total{};
    // With several words in flight there is one batch of ranks, so one accumulator serves each word in turn.
    for (int batch = 0; batch < (kWords == 1 ? channel.ranks : 1); batch += kRanks) {
      Word words[kWords][kRanks] = {};
#pragma unroll
      for (int w = 0; w < kWords; ++w) {
#pragma unroll
        for (int r = 0; r < kRanks; ++r) {
          if (batch + r < channel.ranks && at + w * threads < end) {
            words[w][r] = load_data(reinterpret_cast<const Word*>(channel.heaps[batch + r] + work.input) +
                                    at + w * threads);
          }
        }
      }
#pragma unroll
      for (int w = 0; w < kWords; ++w) {
#pragma unroll
        for (int r = 0; r < kRanks; ++r) {
          if (batch + r < channel.ranks)
            batch + r == 0 ? total.start(words[w][r]) : total.add(words[w][r], op);
        }
        if (kWords > 1) results[w] = total.finish(op, channel.ranks);
      }
    }
    if (kWords == 1) results[0] = total.finish(op, channel.ranks);

    int to = work.to == kEveryRank ? channel.rank : work.to;
    for (int left = work.to == kEveryRank ? channel.ranks : 1; left > 0; --left) {
      Word* output = reinterpret_cast<Word*>(channel.heaps[to] + work.output) + at;
#pragma unroll
      for (int w = 0; w < kWords; ++w) {
        if (at + w * threads < end) store_data(output + w * threads, results[w]);
      }
      to = to + 1 == channel.ranks ? 0 : to + 1;
    }
  }
}

template <class T, int kRanks, int kWords>
__device__ void reduce_all(const Channel& channel, const Reduction& work, ReduceOp op) {
  const Call call(channel);
  call.arrive(Stage::Entry);
  const bool aligned = (work.input | work.output) % sizeof(uint4) == 0;
  const size_t vectors = aligned ? work.count * sizeof(T) / sizeof(uint4) : 0;
  call.wait(Stage::Entry);
  reduce_words<T, uint4, kRanks, kWords>(channel, work, op, 0, vectors);
  reduce_words<T, BitsOf<T>, 4, 1>(channel, work, op, vectors * (sizeof(uint4) / sizeof(T)), work.count);
  work.writes_to_peers ? call.publish(Stage::Exit) : call.finish_reading(Stage::Exit);
  call.wait(Stage::Exit);
  call.end();
}

}  // namespace

// The common case, unrolled for the rank count so that a thread always has eight loads in flight.
template <class T, int kRanks>
__global__ void __launch_bounds__(kWholeSmThreads, 1)
    sum_from_peers(const __grid_constant__ Channel channel, const __grid_constant__ Reduction work) {
  reduce_all<T, kRanks, 8 / kRanks>(channel, work, ReduceOp::Sum);
}

template <class T>
__global__ void __launch_bounds__(kWholeSmThreads, 1)
    reduce_from_peers(const __grid_constant__ Channel channel, const __grid_constant__ Reduction work) {
  reduce_all<T, 4, 1>(channel, work, work.op);
}

void launch_reduce(const Channel& channel, const Reduction& reduction, Stream stream) {
  const size_t bytes = reduction.largest_count * size_of(reduction.type);
  const Geometry geometry =
      spread_bulk(ceil_div(bytes, sizeof(uint4)), bytes * channel.ranks, channel.max_blocks);
  with_type(reduction.type, [&]<class T>(T) {
    auto* kernel = reduce_from_peers<T>;
    if constexpr (kIsTrainingType<T>) {
      if (reduction.op == ReduceOp::Sum) {
        kernel = channel.ranks <= 2   ? sum_from_peers<T, 2>
                 : channel.ranks <= 4 ? sum_from_peers<T, 4>
                                      : sum_from_peers<T, 8>;
      }
    }
    launch_call(kernel, channel, geometry, reduction, stream);
  });
}

}  // namespace ringside::kernels
