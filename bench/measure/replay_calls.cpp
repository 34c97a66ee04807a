#include "bench/measure/replay_calls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/workloads/transfers.hpp"

namespace ringside {
namespace {

// Absent where the rank is not a member.
std::optional<Team> team_among(const std::vector<int>& members, const Machine& machine) {
  const auto own = std::find(members.begin(), members.end(), machine.world().rank());
  if (own == members.end()) return {};
  Team team{static_cast<int>(own - members.begin()), members, {}};
  for (const int member : members) team.hosts.push_back(machine.seats()[member].host);
  return team;
}

bool takes_part(const OrderStep& step, int rank) {
  const auto is_own = [&](const Transfer& transfer) { return transfer.from == rank || transfer.to == rank; };
  return step.op != Op::SendRecv || std::any_of(step.transfers.begin(), step.transfers.end(), is_own);
}

std::vector<Message> messages_of(const std::vector<TransferWorkload::Part>& parts, std::byte* memory) {
  std::vector<Message> messages;
  for (const TransferWorkload::Part& part : parts)
    messages.push_back({part.peer, memory + part.offset, part.bytes});
  return messages;
}

}  // namespace

Case case_of_step(const OrderStep& step, int ranks) {
  return {.ranks = ranks,
          .op = step.op,
          .count = step.count,
          .dtype = step.dtype,
          .reduce_op = step.reduce_op,
          .root = step.root,
          .in_place = step.in_place};
}

ReplayCalls::ReplayCalls(const Case& c, Machine& machine, Backend& backend) {
  const CallOrder& order = *c.order;
  Device& device = machine.device(c.memory);
  std::vector<std::optional<Team>> teams;
  for (const std::vector<int>& members : order.communicators) teams.push_back(team_among(members, machine));

  std::vector<std::tuple<const OrderStep*, const Team*, Call*>> distinct;
  size_t own_bytes = 0;
  for (size_t number = 0; number < order.steps.size(); ++number) {
    const OrderStep& step = order.steps[number];
    const std::optional<Team>& team = teams[step.communicator];
    if (!team || !takes_part(step, team->rank)) continue;
    const bool transfers = step.op == Op::SendRecv;
    Call& call = calls_[{step.communicator, step.op, step.dtype, step.reduce_op, step.root, step.in_place,
                         step.count, transfers ? number : 0}];
    steps_.push_back({number, &call});
    if (call.workload) continue;
    call.workload = transfers ? std::make_unique<TransferWorkload>(step.transfers, team->rank, device)
                              : make_workload(case_of_step(step, team->size()), *team, device);
    own_bytes = std::max(own_bytes, call.workload->slot_bytes());
    distinct.emplace_back(&step, &*team, &call);
  }

  World& world = machine.world();
  const auto bytes = static_cast<size_t>(world.max(static_cast<double>(own_bytes)));
  session_ = backend.open_session(c, order.communicators, bytes);
  for (const auto& [step, team, call] : distinct) {
    try {
      prepare(*step, *team, bytes, *call);
    } catch (const Unsupported& reason) {
      throw Unsupported(fmt::format("step {}: {}", step - order.steps.data(), reason.what()));
    }
  }
  world.agree();
}

void ReplayCalls::prepare(const OrderStep& step, const Team& team, size_t bytes, Call& call) {
  if (const auto* transfers = dynamic_cast<const TransferWorkload*>(call.workload.get())) {
    call.enqueue = [this, communicator = step.communicator, sends = messages_of(transfers->sends(), memory()),
                    receives = messages_of(transfers->receives(), memory())] {
      session_->exchange(communicator, sends, receives);
    };
    return;
  }
  const std::shared_ptr<Operation> operation =
      session_->prepare(step.communicator, {case_of_step(step, team.size()), team, bytes});
  call.enqueue = [operation] { operation->enqueue(0, 0); };
  if (const Fields resolved = operation->resolved();
      resolved_.empty() && find_field(resolved, "transfer") != nullptr)
    resolved_ = resolved;
}

}  // namespace ringside
