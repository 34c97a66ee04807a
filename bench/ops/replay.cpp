// replay: a job's calls back to back, in its order.
#include <map>
#include <set>

#include "bench/model/job_log.hpp"
#include "bench/ops/declare_axis.hpp"
#include "bench/ops/workload.hpp"
#include "kernels/verify/collective_tasks.hpp"

namespace ringside {
namespace {

using kernels::Action;

// One rank's part in a group of sends and receives.
class TransfersWorkload : public Workload {
 public:
  TransfersWorkload(std::span<const Transfer> transfers, int rank, Device& device) : device_(device) {
    constexpr size_t kAlignment = 256;
    auto& messages = outline_.work.emplace<Messages>();
    for (size_t number = 0; number < transfers.size(); ++number) {
      const auto add = [&](std::vector<Messages::Message>& list, int peer, bool received) {
        list.push_back({peer, outline_.slot_bytes, static_cast<size_t>(transfers[number].bytes)});
        parts_.push_back({list.back(), number, received});
        outline_.slot_bytes += kernels::round_up(list.back().bytes, kAlignment);
      };
      if (transfers[number].from == rank) add(messages.sends, transfers[number].to, /*received=*/false);
      if (transfers[number].to == rank) add(messages.receives, transfers[number].from, /*received=*/true);
    }
  }

  void fill(std::byte* slot, int round) override {
    for (const Part& part : parts_)
      visit(part, slot, round, part.received ? Action::Poison : Action::Write, nullptr);
  }

  void check(std::byte* slot, int round, kernels::Mismatch* found) override {
    for (const Part& part : parts_) {
      if (part.received) visit(part, slot, round, Action::Check, found);
    }
  }

  [[nodiscard]] std::string tensor_name(size_t /*step*/, uint32_t tensor) const override {
    return "bytes from peer " + std::to_string(tensor);
  }

 private:
  struct Part {
    Messages::Message message;
    size_t number;  // its place among all the transfers
    bool received;
  };

  void visit(const Part& part, std::byte* slot, int round, Action action, kernels::Mismatch* found) {
    const kernels::Pattern pattern(DataType::U8, kernels::mix(part.number, round));
    const auto& [peer, offset, bytes] = part.message;
    device_.run(
        kernels::ExpectOutput{pattern, 0, 0, slot + offset, 0, action, static_cast<uint32_t>(peer), found}, 1,
        bytes);
  }

  std::vector<Part> parts_;
  Device& device_;
};

struct ReplayParams {
  std::shared_ptr<const CallOrder> order;
};

Case case_of_step(const OrderStep& step, int ranks) {
  return {.ranks = ranks,
          .op = step.op,
          .count = step.count,
          .dtype = step.dtype,
          .own = CollectiveParams{.reduce_op = step.reduce_op, .root = step.root, .in_place = step.in_place}};
}

bool takes_part(const OrderStep& step, int rank) {
  const auto is_own = [&](const Transfer& transfer) { return transfer.from == rank || transfer.to == rank; };
  return step.op != Op::SendRecv || std::ranges::any_of(step.transfers, is_own);
}

StepResult untimed_result(const CallOrder& order, size_t number) {
  const OrderStep& step = order.steps[number];
  auto ranks = static_cast<int>(order.communicators[step.communicator].size());
  int64_t size_bytes = extent_of(case_of_step(step, ranks), ranks).size_bytes;
  std::set<int> ends;
  for (const Transfer& transfer : step.transfers) {
    ends.insert({transfer.from, transfer.to});
    ranks = static_cast<int>(ends.size());
    size_bytes += transfer.bytes;
  }
  return {static_cast<int64_t>(number), std::string(name_of(step.op)), ranks, size_bytes};
}

// All the calls share one slot, so the timed ones overwrite each other's output. The rounds that are checked
// give each step new data, and check it at once.
class ReplayWorkload : public Workload {
 public:
  ReplayWorkload(const Case& c, const Team& world, Device& device)
      : order_(c.get<ReplayParams>().order), list_(outline_.work.emplace<CallList>()) {
    const Sampling& how = c.sampling;
    if (how.graph || how.cache == Cache::Cold || how.mode == Mode::Throughput || how.precision > 0) {
      throw Unsupported(
          "a replay issues its calls back to back as they are, so graph, cache, mode and precision do not "
          "apply");
    }
    outline_.phases = {"replay"};
    outline_.many_slots = false;
    outline_.unbroken = true;
    outline_.has_skew = false;
    list_.communicators = order_->communicators;
    find_teams(world);
    for (size_t number = 0; number < order_->steps.size(); ++number) {
      outline_.listed.push_back(untimed_result(*order_, number));
      add_step(number, device);
    }
  }

  void fill(std::byte* slot, int round) override {
    for (const CallList::Call& call : list_.calls) call.workload->fill(slot, round);
  }

  void before_step(size_t step, std::byte* slot, int round) override {
    if (round > 0) workload_of(step).fill(slot, round_of(step, round));
  }

  void check_step(size_t step, std::byte* slot, int round, kernels::Mismatch* found) override {
    workload_of(step).check(slot, round_of(step, round), found);
  }

  void check(std::byte* /*slot*/, int /*round*/, kernels::Mismatch* /*found*/) override {}

  [[nodiscard]] std::string tensor_name(size_t step, uint32_t tensor) const override {
    return workload_of(step).tensor_name(0, tensor);
  }

 private:
  // Collectives that are alike share one call; the last number tells sends and receives apart.
  using Key = std::tuple<size_t, Op, DataType, ReduceOp, int, bool, int64_t, size_t>;

  void find_teams(const Team& world) {
    for (size_t communicator = 0; communicator < order_->communicators.size(); ++communicator) {
      const std::vector<int>& members = order_->communicators[communicator];
      const auto own = std::ranges::find(members, world.rank);
      if (own == members.end()) continue;
      Team& team = teams_[communicator] = {static_cast<int>(own - members.begin()), members};
      for (const int member : members) team.hosts.push_back(world.hosts[member]);
    }
  }

  void add_step(size_t number, Device& device) {
    const OrderStep& step = order_->steps[number];
    if (!teams_.contains(step.communicator)) return;
    const Team& team = teams_.at(step.communicator);
    if (!takes_part(step, team.rank)) return;
    const bool transfers = step.op == Op::SendRecv;
    const Key key{step.communicator, step.op,       step.dtype, step.reduce_op,
                  step.root,         step.in_place, step.count, transfers ? number : 0};
    const auto [call, fresh] = known_calls_.try_emplace(key, list_.calls.size());
    list_.steps.push_back(call->second);
    outline_.steps.push_back({.label = name_of(step.op).data(), .listed = number});
    if (!fresh) return;
    const Case spec = case_of_step(step, team.size());
    std::shared_ptr<Workload> workload =
        transfers ? std::make_unique<TransfersWorkload>(step.transfers, team.rank, device)
                  : make_workload(spec, team, device);
    outline_.slot_bytes = std::max(outline_.slot_bytes, workload->outline().slot_bytes);
    list_.calls.push_back({step.communicator, team, spec, std::move(workload), number});
  }

  [[nodiscard]] Workload& workload_of(size_t step) const { return *list_.calls[list_.steps[step]].workload; }
  [[nodiscard]] int round_of(size_t step, int round) const {
    return static_cast<int>(round * kMostSteps + outline_.steps[step].listed);
  }

  std::shared_ptr<const CallOrder> order_;
  CallList& list_;
  std::map<size_t, Team> teams_;  // by communicator
  std::map<Key, size_t> known_calls_;
};

std::vector<Axis> replay_axes() {
  return {text_axis(
      {"order", "the path of a job's calls, from 'ringside replay --ordered'"}, &ReplayParams::order,
      [](std::string_view text, AxisFiles& files) { return files.order(std::string(text)); },
      [](const auto& order) { return order ? order->digest : std::string(); })};
}

void check(const Case& c) {
  require(c.get<ReplayParams>().order != nullptr,
          "the op 'replay' needs the axis 'order'; 'ringside replay --ordered' writes both");
}

Misfit misfit(const Case& c, int ranks) {
  const auto& order = c.get<ReplayParams>().order;
  if (!order || order->ranks == ranks) return {};
  return {fmt::format("the order of calls is for {} ranks, not {}", order->ranks, ranks)};
}

}  // namespace

OpType replay_op() {
  return {.name = "replay",
          .axes = replay_axes,
          .shared = [](const Case&) { return SharedAxes{}; },
          .check = check,
          .misfit = misfit,
          .workload = construct<ReplayWorkload>};
}

}  // namespace ringside
