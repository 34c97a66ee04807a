#include "bench/backends/peer/peer_heap.hpp"
#include "bench/backends/peer/peer_operations.hpp"
#include "bench/workloads/expert.hpp"
#include "bench/workloads/routing.hpp"
#include "kernels/expert/exchange.hpp"

namespace ringside {
namespace {

kernels::Exchange exchange_of(const Job& job) {
  const kernels::ExpertShape shape = expert_shape(job.spec, job.team.size(), job.team.rank);
  return {shape, place_tensors(shape, kHeapDataOffset),
          place_workspace(shape, kHeapDataOffset + job.slots_bytes)};
}

class PeerExchange : public Operation {
 public:
  PeerExchange(const Job& job, const kernels::Channel& channel, Machine& machine)
      : exchange_(exchange_of(job)),
        channel_(channel),
        stream_(machine.gpu()->stream()),
        candidates_(choose_candidates(job.spec, {Algorithm::Direct}, {Algorithm::Direct})) {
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
  void enqueue(size_t phase, size_t /*slot_offset*/) override {
    (phase == kDispatch ? kernels::launch_dispatch : kernels::launch_combine)(channel_, exchange_, stream_);
  }

 private:
  kernels::Exchange exchange_;
  kernels::Channel channel_;
  kernels::Stream stream_;
  std::vector<Algorithm> candidates_;
};

}  // namespace

size_t peer_exchange_workspace_bytes(const Job& job) {
  const kernels::ExchangeWorkspace workspace = exchange_of(job).workspace;
  return workspace.end - workspace.counts;
}

std::unique_ptr<Operation> make_peer_exchange(const Job& job, const kernels::Channel& channel,
                                              Machine& machine) {
  return std::make_unique<PeerExchange>(job, channel, machine);
}

}  // namespace ringside
