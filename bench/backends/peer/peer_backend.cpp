#include <fmt/core.h>

#include <algorithm>

#include "bench/backends/peer/peer_heap.hpp"
#include "bench/backends/peer/peer_operations.hpp"
#include "bench/backends/registry.hpp"

namespace ringside {
namespace {

class PeerBackend : public Backend {
 public:
  explicit PeerBackend(Machine& machine)
      : machine_(machine), heap_(machine), can_overlap_(kernels::launches_can_overlap()) {}

  std::unique_ptr<Operation> prepare(const Job& job) override {
    check_team(job.team);
    const Case& c = job.spec;
    const int share = std::min(machine_.sms_per_rank(), kernels::kMaxBlocks);
    if (std::max(c.blocks, 1) > share) {
      throw Unsupported(fmt::format("{} blocks are more than a rank's {} SMs", std::max(c.blocks, 1), share));
    }
    const bool experts = c.op == Op::ExpertParallel;
    const kernels::Channel channel =
        heap_.open(job.team, job.slots_bytes + (experts ? peer_exchange_workspace_bytes(job) : 0),
                   c.blocks > 0 ? c.blocks : share, can_overlap_);
    return experts ? make_peer_exchange(job, channel, machine_)
                   : make_peer_collective(job, channel, *machine_.gpu());
  }

  void release() override { heap_.release(); }

 private:
  static void check_team(const Team& team) {
    if (std::count(team.hosts.begin(), team.hosts.end(), team.hosts.front()) != team.size()) {
      throw Unsupported("peer works within one host; --group host runs it on each");
    }
    if (team.size() > kernels::kMaxRanks)
      throw Unsupported(fmt::format("peer takes at most {} ranks", kernels::kMaxRanks));
  }

  Machine& machine_;
  PeerHeap heap_;
  bool can_overlap_;
};

}  // namespace

std::unique_ptr<Backend> make_peer_backend(Machine& machine) {
  return std::make_unique<PeerBackend>(machine);
}

}  // namespace ringside
