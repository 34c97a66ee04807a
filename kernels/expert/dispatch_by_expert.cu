// Dispatch in the expert-major layout. The experts' rank fetches a token once, and writes all its rows there.
//
// 1. The ranks exchange their counts (row_counter.cuh). The first block of each crew also sends every rank
// its
//    tokens' choices, in words that need no flag. A rank whose words have arrived has begun this call, so its
//    tokens may be read.
// 2. For FP8, a block quantises its tokens into its workspace, and publishes them.
// 3. It fetches each token that chose an expert of this rank, and writes it to those experts' rows.
// 4. No kernel ends before the exit barrier, by which time no peer still reads its tokens or its workspace.
#include "kernels/expert/chunk.cuh"
#include "kernels/expert/row_counter.cuh"

namespace ringside::kernels {
namespace {

// A choice as it travels: the low byte of the dispatch's number, 1 + its expert, and its position among the
// source's rows for that expert. Every dispatch rewrites them all, as it does the counts.
class ChoiceWord {
 public:
  __device__ explicit ChoiceWord(uint32_t bits = 0) : bits_(bits) {}
  __device__ ChoiceWord(uint32_t dispatch, int expert, int position)
      : bits_(dispatch << 24 | (expert + 1) << kPositionBits | greater(position, 0)) {}

  __device__ uint32_t bits() const { return bits_; }
  __device__ bool is_of(uint32_t dispatch) const { return (bits_ >> 24) == (dispatch & 0xff); }
  __device__ int expert() const { return static_cast<int>((bits_ & 0xffffff) >> kPositionBits) - 1; }
  __device__ int position() const { return bits_ & (kMaxTokens - 1); }

 private:
  static constexpr int kPositionBits = 13;
  static_assert(kMaxTokens == 1 << kPositionBits && kMaxExperts < 1 << (24 - kPositionBits));

  uint32_t bits_;
};

// A warp's lanes are split among the slots and the ranks, so that one store reaches several ranks.
__device__ void send_choices(const ExchangeBlock& block, const RowCounter& counter) {
  const ExpertShape& shape = block.shape;
  const int slot_bits = bits_to_count(shape.top_k);
  const int slot = lane_index() & ((1 << slot_bits) - 1);
  counter.number_choices([] {},
                         [&](int token, const Choice& choice, int position) {
                           const ChoiceWord own(counter.dispatch_number(), choice.expert, position);
                           const uint32_t bits = __shfl_sync(kWholeWarp, own.bits(), slot);
                           const int index = (shape.rank * shape.capacity + token) * shape.top_k + slot;
                           if (slot >= shape.top_k) return;
#pragma unroll 1
                           for (int rank = lane_index() >> slot_bits; rank < shape.ranks;
                                rank += kWarpThreads >> slot_bits)
                             store_relaxed(block.on<uint32_t>(rank, block.workspace.choices) + index, bits);
                         });
}

__device__ void quantise_tokens(const ExchangeBlock& block) {
  const ExpertShape& shape = block.shape;
  const int end = lesser(block.share.units.end, shape.tokens * block.work.chunks.value());
  const int first = block.share.own_from(block.share.units.begin);
  for (int unit = first + (kWarps - 1 - warp_index()) * block.share.crew; unit < end;
       unit += kWarps * block.share.crew) {
    const int token = block.work.chunks.into(unit);
    Chunk<DispatchType::Fp8E4m3> chunk(shape, unit - token * block.work.chunks.value());
    chunk.load_token(block.own(block.tensors.tokens + token * shape.bf16_row_bytes()));
    chunk.store_staged(1, block.own(block.workspace.staged + token * shape.staged_row_bytes()));
  }
}

// The block's tokens of all the ranks, as many at a time as have a thread for each slot.
class Receiver {
 public:
  struct Shared {
    Arrivals arrivals;
    int rows[kWholeSmThreads];  // for each thread's slot
  };

  __device__ Receiver(const ExchangeBlock& block, const RowCounter& counter, Shared& shared)
      : block_(block),
        shape_(block.shape),
        counter_(counter),
        shared_(shared),
        slot_bits_(bits_to_count(shape_.top_k)) {}

  // `wait_for_rest` ends in a block-wide barrier, after which the counts and the tokens are ready.
  template <DispatchType kType, class Wait>
  __device__ void receive(Wait wait_for_rest) const {
    const int total = (block_.share.tokens.end - block_.share.tokens.begin) * shape_.ranks;
#pragma unroll 1
    for (int first = 0; first < total; first += kWholeSmThreads >> slot_bits_) {
      if (first != 0) __syncthreads();
      const Slot slot = await_slot(first, total);
      if (threadIdx.x == 0) shared_.arrivals.count = 0;
      first == 0 ? wait_for_rest() : __syncthreads();
      const bool notes_weight = place(slot) && takes_notes();
      const int weight_index = slot.token * shape_.top_k + slot.index;
      const float weight =
          notes_weight ? load_data(block_.on<float>(slot.source, block_.tensors.weights) + weight_index) : 0;
      __syncthreads();
      fetch_tokens<kType>(first);
      if (notes_weight) block_.own<float>(block_.workspace.slot_weights)[entry_of(slot)] = weight;
    }
  }

 private:
  struct Slot {
    bool exists;
    int source;
    int token;
    int index;
    ChoiceWord choice;
  };

  // One block of a crew writes what the caller and combine will need.
  __device__ bool takes_notes() const { return block_.share.member == block_.share.crew - 1; }

  __device__ int entry_of(const Slot& slot) const {
    return (slot.source * shape_.capacity + slot.token) * shape_.top_k + slot.index;
  }

  __device__ Slot await_slot(int first, int total) const {
    const int number = first + (threadIdx.x >> slot_bits_);
    const int token = block_.work.ranks.into(number);
    Slot slot{false, number - token * shape_.ranks, block_.share.tokens.begin + token,
              static_cast<int>(threadIdx.x) & ((1 << slot_bits_) - 1), ChoiceWord()};
    slot.exists = number < total && slot.index < shape_.top_k;
    if (!slot.exists) return slot;
    Deadline deadline;
    do {
      slot.choice = ChoiceWord(load_acquire(block_.own<uint32_t>(block_.workspace.choices) + entry_of(slot)));
    } while (!slot.choice.is_of(counter_.dispatch_number()) && !deadline.passed(block_.channel, slot.source));
    return slot;
  }

  // Gives the slot its row. Returns whether the row is on this rank.
  __device__ bool place(const Slot& slot) const {
    const int expert = slot.choice.expert();
    const int rank = expert < 0 ? -1 : block_.work.local_experts.into(expert);
    const int local = expert - rank * shape_.local_experts;
    const int row_if_first = local * shape_.rows_per_expert() + slot.choice.position();
    if (rank >= 0 && slot.source == shape_.rank && takes_notes()) {
      block_.own<int>(block_.workspace.routes)[slot.token * shape_.top_k + slot.index] =
          row_if_first + counter_.rows_before_own(expert);
    }
    const bool comes_here = rank == shape_.rank;
    if (comes_here) {
      const int row = row_if_first + counter_.rows_before(slot.source, local);
      shared_.rows[threadIdx.x] = row;
      if (takes_notes()) {
        block_.own<int>(block_.workspace.slot_rows)[entry_of(slot)] = row;
        block_.own<int>(block_.tensors.sources)[row] = slot.token;
      }
    }
    const uint32_t slots =
        (__ballot_sync(kWholeWarp, comes_here) >> lane_index()) & (kWholeWarp >> (32 - shape_.top_k));
    if (slot.exists && slot.index == 0) {
      if (takes_notes())
        block_.own<uint32_t>(block_.workspace.slot_masks)[slot.source * shape_.capacity + slot.token] = slots;
      if (slots != 0) shared_.arrivals.add(slot.source, slot.token, slots);
    }
    return comes_here;
  }

  template <DispatchType kType>
  __device__ void fetch_tokens(int first) const {
    constexpr bool kStaged = kType == DispatchType::Fp8E4m3;
    const size_t tokens = kStaged ? block_.workspace.staged : block_.tensors.tokens;
    const size_t token_bytes = kStaged ? shape_.staged_row_bytes() : shape_.bf16_row_bytes();
    shared_.arrivals.for_each_unit(block_, [&](const Arrivals::Arrival& arrival, int chunk_index) {
      Chunk<kType> chunk(shape_, chunk_index);
      chunk.load_staged(block_.on(arrival.source, tokens + arrival.token * token_bytes));
      const int number = (arrival.token - block_.share.tokens.begin) * shape_.ranks + arrival.source - first;
      const int row =
          (arrival.slots >> lane_index() & 1) != 0 ? shared_.rows[(number << slot_bits_) + lane_index()] : 0;
      chunk.store_rows(arrival.slots, place_of_row(block_.own(0), shape_, block_.tensors, row));
    });
  }

  const ExchangeBlock& block_;
  const ExpertShape& shape_;
  const RowCounter& counter_;
  Shared& shared_;
  int slot_bits_;
};

}  // namespace

template <DispatchType kType>
__global__ void __launch_bounds__(kWholeSmThreads, 1)
    dispatch_by_expert(const __grid_constant__ Channel channel, const __grid_constant__ ExchangeWork work) {
  constexpr bool kQuantises = kType == DispatchType::Fp8E4m3;
  __shared__ RowCounter::Shared counts;
  __shared__ Receiver::Shared received;
  const Call call(channel);
  const ExchangeBlock block(channel, work);
  const RowCounter counter(block, counts);
  block.prefetch_tokens();
  counter.send_counts();
  if (block.share.member == 0) send_choices(block, counter);
  if (kQuantises) {
    quantise_tokens(block);
    call.publish(Stage::Entry);
  }
  Receiver(block, counter, received).receive<kType>([&] {
    counter.receive_counts();
    kQuantises ? call.wait(Stage::Entry) : __syncthreads();
  });
  call.finish_reading(Stage::Exit);
  counter.write_counts();
  call.wait(Stage::Exit);
  counter.end();
  call.end();
}

void launch_dispatch_by_expert(const Channel& channel, const Exchange& exchange, Stream stream) {
  launch_exchange(exchange.shape.fp8() ? dispatch_by_expert<DispatchType::Fp8E4m3>
                                       : dispatch_by_expert<DispatchType::Bf16>,
                  kDispatchChunkChannels, channel, exchange, stream);
}

}  // namespace ringside::kernels
