#include "bench/backends/peer/expert_loads.hpp"
#include "bench/backends/peer/peer_operations.hpp"
#include "bench/ops/expert/expert.hpp"
#include "kernels/expert/exchange.hpp"

namespace ringside {
namespace {

// What the two kinds of exchange share. The workload takes one slot, and the kernels' workspace follows it.
class PeerExchange : public Operation {
 public:
  PeerExchange(const Request& request, PeerChannel channel, size_t workspace_bytes, int blocks)
      : work_(std::get<ExpertWork>(request.work)),
        channel_(std::move(channel)),
        stream_(request.device.stream()),
        candidates_(choose_candidates(request.spec, {Algorithm::Direct}, {Algorithm::Direct})),
        resolved_{{"blocks", int64_t{blocks}},
                  {"workspace_bytes", static_cast<int64_t>(kHeapDataOffset + workspace_bytes)}} {
    resolved_.insert(resolved_.end(), channel_.resolved.begin(), channel_.resolved.end());
  }

  [[nodiscard]] std::byte* slots() const override { return channel_.slots(); }
  [[nodiscard]] std::vector<Algorithm> candidates() const override { return candidates_; }
  [[nodiscard]] Fields resolved() const override { return resolved_; }

 protected:
  const ExpertWork& work_;
  PeerChannel channel_;
  kernels::Stream stream_;
  std::vector<Algorithm> candidates_;
  Fields resolved_;
};

class ExchangeInDomain : public PeerExchange {
 public:
  ExchangeInDomain(const Request& request, const PeerChannel& channel, const kernels::Exchange& exchange)
      : PeerExchange(request, channel, exchange.workspace.end - exchange.workspace.dispatches,
                     exchange_blocks(exchange.shape, channel.max_blocks)),
        exchange_(exchange) {
    const kernels::ExchangeWorkspace& at = exchange.workspace;
    request.device.zero(channel.heaps[channel.rank] + at.dispatches, at.staged - at.dispatches);
    request.device.synchronize();
  }

  [[nodiscard]] std::optional<LinkLoads> loads() const override { return loads_in_domain(work_); }

  void enqueue(size_t step, size_t /*slot_offset*/) override {
    (step == kDispatch ? kernels::launch_dispatch : kernels::launch_combine)(channel_, exchange_, stream_);
  }

 private:
  kernels::Exchange exchange_;
};

class ExchangeAcrossDomains : public PeerExchange {
 public:
  ExchangeAcrossDomains(const Request& request, const PeerChannel& channel, const kernels::Relay& relay,
                        Rails& rails)
      : PeerExchange(request, channel, relay.workspace.end - relay.workspace.positions, channel.max_blocks),
        relay_(relay),
        rails_(rails) {
    resolved_.emplace_back("domains", int64_t{relay.shape.hosts()});
  }

  [[nodiscard]] std::optional<LinkLoads> loads() const override {
    return loads_across_domains(work_, channel_.ranks);
  }

  void enqueue(size_t step, size_t /*slot_offset*/) override {
    if (step == kDispatch) {
      kernels::launch_pack_for_hosts(channel_, relay_, stream_);
      rails_.exchange(kDispatch, relay_.workspace.dispatched, channel_.window, channel_, stream_);
      kernels::launch_fetch_from_relays(channel_, relay_, stream_);
    } else {
      kernels::launch_sum_for_hosts(channel_, relay_, stream_);
      rails_.exchange(kCombine, relay_.workspace.returned, channel_.window, channel_, stream_);
      kernels::launch_sum_from_hosts(channel_, relay_, stream_);
    }
  }

 private:
  kernels::Relay relay_;
  Rails& rails_;
};

}  // namespace

std::unique_ptr<Operation> make_peer_exchange(const Request& request, PeerHeap& heap, Machine& machine) {
  const kernels::ExpertShape& shape = std::get<ExpertWork>(request.work).shape;
  const kernels::ExpertTensors tensors = place_tensors(shape, kHeapDataOffset);
  const size_t workspace_start = kHeapDataOffset + request.slots_bytes;
  const auto open = [&](size_t end) {
    return heap.open(request.team, end - kHeapDataOffset, request.spec.tuning.blocks);
  };
  PeerDomain& domain = heap.join(request.team);
  std::unique_ptr<Operation> operation;
  if (domain.ranks() == shape.ranks) {
    const kernels::Exchange exchange{shape, tensors, place_workspace(shape, workspace_start)};
    operation = std::make_unique<ExchangeInDomain>(request, open(exchange.workspace.end), exchange);
  } else {
    if (shape.sends_every_row())
      throw Unsupported(
          "across hosts peer sums each host's rows before they travel, so it has no direct_send");
    Rails& rails = domain.rails();
    const kernels::RelayShape relayed{shape, domain.ranks()};
    const kernels::Relay relay{relayed, tensors, place_relay_workspace(relayed, workspace_start)};
    operation = std::make_unique<ExchangeAcrossDomains>(request, open(relay.workspace.end), relay, rails);
  }
  machine.world().agree();
  return operation;
}

}  // namespace ringside
