// expert_parallel over a library that can send and receive; kernels/expert/packed.hpp has the method.
#include <numeric>

#include "bench/backends/transport.hpp"
#include "bench/ops/expert/expert.hpp"
#include "kernels/expert/packed_combine.hpp"
#include "kernels/expert/packed_dispatch.hpp"

namespace ringside {
namespace {

using kernels::as;
using kernels::Packed;

Packed shape_only(const kernels::ExpertShape& shape) { return {shape, place_tensors(shape)}; }

// Bytes for one peer.
size_t counts_bytes(const Packed& p) { return p.counts_per_rank() * sizeof(int32_t); }
size_t messages_bytes(const Packed& p) { return p.shape.capacity * p.message_bytes(); }
size_t answers_bytes(const Packed& p) { return p.answers_per_rank() * p.shape.bf16_row_bytes(); }

size_t marks_bytes(const Packed& p) {
  return sizeof(uint32_t) * (p.shape.experts + p.shape.ranks) * p.mark_words();
}

// `take` turns a size into an address.
template <class Take>
void place_workspace(Packed& p, Take take) {
  const auto ranks = static_cast<size_t>(p.shape.ranks);
  p.marks = as<uint32_t>(take(marks_bytes(p)));
  p.routes = as<kernels::PackedRoute>(take(sizeof(kernels::PackedRoute) * p.shape.capacity * p.shape.top_k));
  p.reaches = as<float>(take(sizeof(float) * p.shape.capacity * p.shape.scale_blocks()));
  p.sent_counts = as<int32_t>(take(ranks * counts_bytes(p)));
  p.received_counts = as<int32_t>(take(ranks * counts_bytes(p)));
  p.sent = take(ranks * messages_bytes(p));
  p.received = take(ranks * messages_bytes(p));
  p.answers_sent = take(ranks * answers_bytes(p));
  p.answers_received = take(ranks * answers_bytes(p));
}

// `counted` waits on the host for the counts, and sends only the rows that exist. `padded` sends every peer's
// whole buffer, and so never waits.
class PackedExchange : public Operation {
 public:
  PackedExchange(const Request& request, Transport transport)
      : packed_(shape_only(std::get<ExpertWork>(request.work).shape)),
        shape_(packed_.shape),
        device_(request.device),
        memory_(transport.memory),
        transport_(std::move(transport)) {
    kernels::Offsets at(request.slots_bytes);
    place_workspace(packed_, [&](size_t bytes) { return memory_ + at.take(bytes); });
    sent_counts_.resize(static_cast<size_t>(shape_.ranks) * packed_.counts_per_rank());
    received_counts_ = sent_counts_;
    if (!transport_.only_enqueues) return;
    std::vector<Algorithm> offered{Algorithm::Padded};
    const bool may_wait_on_host = !request.spec.sampling.graph && !request.spec.beside;
    if (may_wait_on_host) offered.insert(offered.begin(), Algorithm::Counted);
    const bool small = static_cast<int64_t>(messages_bytes(packed_)) <= kSmallestSizesBytes;
    candidates_ = choose_candidates(request.spec, offered, small ? offered : std::vector{offered.front()});
  }

  [[nodiscard]] std::byte* slots() const override { return memory_; }
  [[nodiscard]] size_t calls_ahead() const override { return padded_ ? transport_.calls_ahead : 0; }
  [[nodiscard]] std::vector<Algorithm> candidates() const override { return candidates_; }
  void select(Algorithm algorithm) override { padded_ = algorithm == Algorithm::Padded; }
  [[nodiscard]] Fields resolved() const override { return transport_.resolved; }

  [[nodiscard]] std::optional<LinkLoads> loads() const override {
    if (!padded_) return {};
    LinkLoads loads(shape_.ranks);
    for (int peer = 0; peer < shape_.ranks; ++peer)
      loads.add(shape_.rank, peer, messages_bytes(packed_) + answers_bytes(packed_));
    return loads;
  }

  void enqueue(size_t step, size_t slot_offset) override {
    packed_.base = memory_ + slot_offset;
    if (step == kDispatch) return dispatch();
    combine();
  }

 private:
  void dispatch() {
    device_.zero(packed_.marks, marks_bytes(packed_));
    device_.run(kernels::MarkChoices{packed_}, shape_.tokens, shape_.top_k);
    device_.run(kernels::CountRows{packed_}, shape_.ranks, packed_.counts_per_rank());
    device_.run(kernels::PlaceChoices{packed_}, shape_.tokens, shape_.top_k);
    device_.run(kernels::FindScales{packed_}, shape_.tokens, shape_.scale_blocks());
    device_.run(kernels::PackTokens{packed_}, shape_.tokens, shape_.vectors());
    const auto whole_table = [&](int /*peer*/) { return counts_bytes(packed_); };
    add(queued_.sends, reinterpret_cast<std::byte*>(packed_.sent_counts), counts_bytes(packed_), whole_table);
    add(queued_.receives, reinterpret_cast<std::byte*>(packed_.received_counts), counts_bytes(packed_),
        whole_table);
    if (!padded_) {
      exchange();
      device_.copy(sent_counts_.data(), packed_.sent_counts, sent_counts_.size() * sizeof(int32_t));
      device_.copy(received_counts_.data(), packed_.received_counts,
                   received_counts_.size() * sizeof(int32_t));
      device_.synchronize();
    }
    const size_t message_bytes = packed_.message_bytes();
    add(queued_.sends, packed_.sent, messages_bytes(packed_),
        [&](int peer) { return messages(sent_counts_, peer) * message_bytes; });
    add(queued_.receives, packed_.received, messages_bytes(packed_),
        [&](int peer) { return messages(received_counts_, peer) * message_bytes; });
    exchange();
    device_.run(kernels::SumCounts{packed_}, 1, packed_.counts_per_rank());
    device_.run(kernels::UnpackTokens{packed_}, shape_.rows_per_expert(), shape_.vectors());
  }

  void combine() {
    device_.run(kernels::PackResults{packed_}, shape_.rows_per_expert(), shape_.vectors());
    const size_t row_bytes = shape_.bf16_row_bytes();
    add(queued_.sends, packed_.answers_sent, answers_bytes(packed_),
        [&](int peer) { return answers(received_counts_, peer) * row_bytes; });
    add(queued_.receives, packed_.answers_received, answers_bytes(packed_),
        [&](int peer) { return answers(sent_counts_, peer) * row_bytes; });
    exchange();
    device_.run(kernels::SumResults{packed_}, shape_.tokens, shape_.vectors());
  }

  [[nodiscard]] size_t messages(const std::vector<int32_t>& counts, int peer) const {
    return counts[(peer + 1) * packed_.counts_per_rank() - 1];
  }

  [[nodiscard]] size_t answers(const std::vector<int32_t>& counts, int peer) const {
    const auto first = counts.begin() + peer * packed_.counts_per_rank();
    return shape_.sends_every_row() ? std::accumulate(first, first + shape_.local_experts, size_t{0})
                                    : messages(counts, peer);
  }

  template <class Used>
  void add(std::vector<Messages::Message>& list, std::byte* buffers, size_t stride, Used used) const {
    for (int peer = 0; peer < shape_.ranks; ++peer) {
      if (const size_t bytes = padded_ ? stride : used(peer); bytes > 0)
        list.push_back({peer, static_cast<size_t>(buffers - memory_) + peer * stride, bytes});
    }
  }

  void exchange() {
    transport_.exchange(memory_, queued_);
    queued_.sends.clear();
    queued_.receives.clear();
  }

  Packed packed_;
  const kernels::ExpertShape& shape_;
  Device& device_;
  std::byte* memory_;
  Transport transport_;
  std::vector<Algorithm> candidates_;
  bool padded_ = false;
  std::vector<int32_t> sent_counts_;
  std::vector<int32_t> received_counts_;
  Messages queued_;
};

}  // namespace

size_t packed_workspace_bytes(const Work& work) {
  if (!std::holds_alternative<ExpertWork>(work)) return 0;
  Packed packed = shape_only(std::get<ExpertWork>(work).shape);
  kernels::Offsets at;
  place_workspace(packed, [&](size_t bytes) -> std::byte* {
    at.take(bytes);
    return nullptr;
  });
  return at.end();
}

size_t packed_message_limit_bytes(const kernels::ExpertShape& shape) {
  const Packed packed = shape_only(shape);
  return std::max(messages_bytes(packed), answers_bytes(packed));
}

std::unique_ptr<Operation> make_packed_exchange(const Request& request, Transport transport) {
  return std::make_unique<PackedExchange>(request, std::move(transport));
}

}  // namespace ringside
