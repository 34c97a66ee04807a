#include "bench/backends/peer/peer_operations.hpp"
#include "bench/ops/expert/expert.hpp"
#include "kernels/expert/exchange.hpp"

namespace ringside {
namespace {

kernels::Exchange exchange_of(const Request& request) {
  const auto& shape = std::get<kernels::ExpertShape>(request.work);
  return {shape, place_tensors(shape, kHeapDataOffset),
          place_workspace(shape, kHeapDataOffset + request.slots_bytes)};
}

class PeerExchange : public Operation {
 public:
  PeerExchange(const Request& request, const kernels::Channel& channel, Machine& machine)
      : exchange_(exchange_of(request)),
        channel_(channel),
        stream_(machine.gpu()->stream()),
        candidates_(choose_candidates(request.spec, {Algorithm::Direct}, {Algorithm::Direct})) {
    const kernels::ExchangeWorkspace& at = exchange_.workspace;
    machine.gpu()->zero(channel.heaps[channel.rank] + at.counts, at.partials - at.counts);
    machine.gpu()->synchronize();
    machine.world().agree();
  }

  [[nodiscard]] std::byte* slots() const override { return channel_.heaps[channel_.rank] + kHeapDataOffset; }
  [[nodiscard]] std::vector<Algorithm> candidates() const override { return candidates_; }

  [[nodiscard]] Fields resolved() const override {
    return {{"blocks", int64_t{exchange_blocks(exchange_.shape, channel_.max_blocks)}},
            {"workspace_bytes",
             static_cast<int64_t>(exchange_.workspace.end - exchange_.workspace.counts + kHeapDataOffset)}};
  }

  // The workload takes one slot.
  void enqueue(size_t step, size_t /*slot_offset*/) override {
    (step == kDispatch ? kernels::launch_dispatch : kernels::launch_combine)(channel_, exchange_, stream_);
  }

 private:
  kernels::Exchange exchange_;
  kernels::Channel channel_;
  kernels::Stream stream_;
  std::vector<Algorithm> candidates_;
};

}  // namespace

size_t peer_exchange_workspace_bytes(const Request& request) {
  const kernels::ExchangeWorkspace workspace = exchange_of(request).workspace;
  return workspace.end - workspace.counts;
}

std::unique_ptr<Operation> make_peer_exchange(const Request& request, const kernels::Channel& channel,
                                              Machine& machine) {
  return std::make_unique<PeerExchange>(request, channel, machine);
}

}  // namespace ringside
