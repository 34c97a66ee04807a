
#include <algorithm>

#include "bench/backends/peer/peer_operations.hpp"

namespace ringside {
namespace {

class PeerBackend : public Backend {
 public:
  explicit PeerBackend(Machine& machine)
      : machine_(machine), heap_(machine), can_overlap_(kernels::launches_can_overlap()) {}

  std::unique_ptr<Operation> prepare(const Request& request) override {
    if (std::holds_alternative<CallList>(request.work))
      throw Unsupported("peer prepares one call at a time, so it cannot replay a job's order");
    check_team(request.team);
    const Case& c = request.spec;
    const int share = std::min(machine_.sms_per_rank(), kernels::kMaxBlocks);
    if (std::max(c.tuning.blocks, 1) > share) {
      throw Unsupported("{} blocks are more than a rank's {} SMs", std::max(c.tuning.blocks, 1), share);
    }
    const bool experts = std::holds_alternative<kernels::ExpertShape>(request.work);
    const kernels::Channel channel =
        heap_.open(request.team, request.slots_bytes + (experts ? peer_exchange_workspace_bytes(request) : 0),
                   c.tuning.blocks > 0 ? c.tuning.blocks : share, can_overlap_);
    return experts ? make_peer_exchange(request, channel, machine_)
                   : make_peer_collective(request, channel, *machine_.gpu());
  }

  void release() override { heap_.release(); }

 private:
  static void check_team(const Team& team) {
    if (std::ranges::count(team.hosts, team.hosts.front()) != team.size()) {
      throw Unsupported("peer works within one host; --group host runs it on each");
    }
    if (team.size() > kernels::kMaxRanks)
      throw Unsupported("peer takes at most {} ranks", kernels::kMaxRanks);
  }

  Machine& machine_;
  PeerHeap heap_;
  bool can_overlap_;
};

}  // namespace

std::unique_ptr<Backend> open_peer_backend(Machine& machine, const std::string& /*nccl_path*/) {
  return std::make_unique<PeerBackend>(machine);
}

}  // namespace ringside
