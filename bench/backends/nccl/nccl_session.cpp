#include "bench/backends/nccl/nccl_session.hpp"

#include <algorithm>
#include <map>

namespace ringside {
namespace {

class NcclSession : public Session {
 public:
  // The ids go round first, so that teams with no rank in common connect at the same time.
  NcclSession(World& world, const NcclContext& context, const std::vector<std::vector<int>>& teams,
              int blocks)
      : context_(context) {
    const NcclLibrary& library = context.library;
    std::vector<NcclId> ids;
    for (const std::vector<int>& members : teams) {
      const NcclId id = members.front() == world.rank() ? library.new_id() : NcclId{};
      ids.push_back(world.all_gather(id)[members.front()]);
    }
    for (size_t team = 0; team < teams.size(); ++team) {
      const std::vector<int>& members = teams[team];
      const auto own = std::find(members.begin(), members.end(), world.rank());
      if (own == members.end()) continue;
      comms_.emplace(team, library.connect(ids[team], static_cast<int>(members.size()),
                                           static_cast<int>(own - members.begin()), blocks));
    }
  }

  [[nodiscard]] std::byte* memory() const override { return context_.memory; }

  std::unique_ptr<Operation> prepare(size_t team, const Job& job) override {
    check_nccl_collective(job, context_.library, context_.gpu.facts());
    return make_nccl_collective(job, context_for(team));
  }

  void exchange(size_t team, const std::vector<Message>& sends,
                const std::vector<Message>& receives) override {
    context_for(team).exchange(sends, receives);
  }

 private:
  const NcclContext& context_for(size_t team) {
    context_.comm = comms_.at(team).get();
    return context_;
  }

  NcclContext context_;
  std::map<size_t, NcclLibrary::OwnedComm> comms_;
};

}  // namespace

std::unique_ptr<Session> make_nccl_session(World& world, const NcclContext& context,
                                           const std::vector<std::vector<int>>& teams, int blocks) {
  return std::make_unique<NcclSession>(world, context, teams, blocks);
}

}  // namespace ringside
