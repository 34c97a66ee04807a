#include "bench/backends/peer/peer_operations.hpp"

namespace ringside {
namespace {

class PeerBackend : public Backend {
 public:
  PeerBackend(Machine& machine, const std::string& nccl_path) : machine_(machine), heap_(machine, nccl_path) {
    kernels::launches_can_overlap();  // it throws where this build has no code for the GPU
  }

  std::unique_ptr<Operation> prepare(const Request& request) override {
    if (std::holds_alternative<CallList>(request.work))
      throw Unsupported("peer prepares one call at a time, so it cannot replay a job's order");
    if (std::holds_alternative<ExpertWork>(request.work)) return make_peer_exchange(request, heap_, machine_);
    const Team& team = request.team;
    // No domain is that large, and finding out would take a communicator over all those hosts.
    if ((team.spans_hosts() && team.size() > kernels::kMaxRanks) || heap_.join(team).ranks() != team.size()) {
      throw Unsupported(
          "peer runs collectives within one host, or an NVLink domain of up to {} ranks; --group host runs "
          "them on each",
          kernels::kMaxRanks);
    }
    return make_peer_collective(request, heap_.open(team, request.slots_bytes, request.spec.tuning.blocks),
                                *machine_.gpu());
  }

  // For the rails NCCL keeps a thread spinning, which would take CPU time from the next backend.
  void release() override { machine_.world().any(heap_.has_rails()) ? heap_.disconnect() : heap_.release(); }
  void disconnect() override { heap_.disconnect(); }

 private:
  Machine& machine_;
  PeerHeap heap_;
};

}  // namespace

std::unique_ptr<Backend> open_peer_backend(Machine& machine, const std::string& nccl_path) {
  return std::make_unique<PeerBackend>(machine, nccl_path);
}

}  // namespace ringside
