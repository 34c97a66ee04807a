#include "bench/backends/peer/peer_operations.hpp"
#include "bench/backends/peer/peer_plan.hpp"

namespace ringside {
namespace {

class PeerCollective : public Operation {
 public:
  PeerCollective(const Request& request, PeerChannel channel, Gpu& gpu)
      : shape_(std::get<CollectiveShape>(request.work)), channel_(std::move(channel)), gpu_(gpu) {
    const std::vector<Algorithm> offered = peer_algorithms(shape_, channel_.max_blocks, channel_.has_packets);
    const bool small = extent_of(request.spec, shape_.ranks()).size_bytes <= kSmallestSizesBytes;
    candidates_ =
        choose_candidates(request.spec, offered, small ? offered : lightest_on_links(offered, shape_));
  }

  [[nodiscard]] std::byte* slots() const override { return channel_.slots(); }
  [[nodiscard]] std::vector<Algorithm> candidates() const override { return candidates_; }

  [[nodiscard]] Fields resolved() const override {
    Fields fields{{"blocks", int64_t{channel_.max_blocks}}, {"overlap", channel_.overlap}};
    fields.insert(fields.end(), channel_.resolved.begin(), channel_.resolved.end());
    return fields;
  }

  [[nodiscard]] std::optional<LinkLoads> loads() const override {
    LinkLoads loads(shape_.ranks());
    add_loads_of_rank(loads, algorithm_, shape_, shape_.rank());
    return loads;
  }

  void select(Algorithm algorithm) override {
    algorithm_ = algorithm;
    plan_ = plan_for(algorithm, shape_);
  }

  void enqueue(size_t /*step*/, size_t slot_offset) override {
    if (shape_.sends_from_a_copy()) {
      std::byte* slot = slots() + slot_offset;
      gpu_.copy(slot + shape_.send_offset(channel_.rank), slot + shape_.input_offset(channel_.rank),
                shape_.bytes(shape_.input_count(channel_.rank)));
    }
    std::visit([&](const auto& plan) { launch(plan, kHeapDataOffset + slot_offset); }, plan_);
  }

 private:
  template <class Plan>
  static Plan moved(Plan plan, size_t base) {
    plan.input += base;
    plan.output += base;
    return plan;
  }

  void launch(BarrierPlan /*plan*/, size_t /*base*/) { kernels::launch_barrier(channel_, gpu_.stream()); }
  void launch(const kernels::PacketExchange& plan, size_t base) {
    kernels::launch_packets(channel_, moved(plan, base), gpu_.stream());
  }
  void launch(const kernels::Reduction& plan, size_t base) {
    kernels::launch_reduce(channel_, moved(plan, base), gpu_.stream());
  }
  void launch(const CopyPlan& plan, size_t base) {
    kernels::launch_copy(
        channel_,
        {plan.transfers, base, plan.largest_bytes, plan.largest_written_bytes, plan.writes_to_peers},
        gpu_.stream());
  }

  const CollectiveShape& shape_;
  PeerChannel channel_;
  Gpu& gpu_;
  std::vector<Algorithm> candidates_;
  Algorithm algorithm_ = Algorithm::Auto;
  PeerPlan plan_;
};

}  // namespace

std::unique_ptr<Operation> make_peer_collective(const Request& request, const PeerChannel& channel,
                                                Gpu& gpu) {
  return std::make_unique<PeerCollective>(request, channel, gpu);
}

}  // namespace ringside
