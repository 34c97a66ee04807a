#include "bench/backends/peer/peer_stress.hpp"

#include <fmt/core.h>

#include "bench/backends/peer/peer_operations.hpp"
#include "bench/backends/peer/peer_plan.hpp"
#include "bench/ops/expert/expert.hpp"
#include "bench/ops/random.hpp"
#include "kernels/utility.hpp"

namespace ringside {
namespace {

// One shape and algorithm. Its checks leave what they find on the GPU, so nothing waits for them.
struct StressedCall {
  StressedCall(Case c, std::string its_name, const Team& team, Gpu& gpu)
      : spec(std::move(c)),
        name(std::move(its_name)),
        workload(make_workload(spec, team, gpu)),
        found(gpu.allocate(sizeof(kernels::Mismatch))) {
    gpu.zero(found.get(), sizeof(kernels::Mismatch));
  }

  [[nodiscard]] std::byte* slot() const { return operation->slots() + offset; }
  void check(int round) const { workload->check(slot(), round, kernels::as<kernels::Mismatch>(found.get())); }

  [[nodiscard]] std::string wrong_data(Gpu& gpu) const {
    kernels::Mismatch mismatch{};
    gpu.copy(&mismatch, found.get(), sizeof mismatch);
    gpu.synchronize();
    if (mismatch.count == 0) return {};
    return fmt::format("{}, {}{}", name, workload->tensor_name(0, mismatch.tensor),
                       describe_mismatch(mismatch));
  }

  Case spec;
  std::string name;
  std::unique_ptr<Workload> workload;
  Buffer found;
  std::unique_ptr<Operation> operation;
  size_t offset = 0;
};

class PeerStress {
 public:
  PeerStress(Machine& machine, StressRequest request)
      : machine_(machine),
        gpu_(*machine.gpu()),
        request_(std::move(request)),
        heap_(machine, request_.nccl_path) {}

  bool crosses_a_network() {
    const Team all = machine_.team({});
    return heap_.join(all).ranks() != all.size();
  }

  // The largest groups whose ranks map each other's memory. NCCL's are smaller than a host where the hosts
  // differ in their ranks, or take turns in the ranks' order.
  Grouping domains() {
    const Grouping hosts{.kind = Grouping::Kind::Host};
    const Team all = machine_.team({});
    const int ranks = heap_.join(all).ranks();
    return ranks < machine_.world().max(machine_.team(hosts).size()) ? hosts
                                                                     : Grouping::of(ranks, 1, all.size());
  }

  // Every algorithm takes turns with the others on one channel, whose epochs wrap on the way.
  StressFinding collectives(const Grouping& group) {
    constexpr int kRoundsBetweenWaits = 64;
    const Team team = machine_.team(group);
    std::vector<StressedCall> calls = mixed_collectives(team);
    StressFinding finding;
    Random random(7);  // the same on every rank
    for (int round = 0; finding.calls < request_.collectives; ++round, finding.calls += std::ssize(calls)) {
      random.shuffle(calls);
      // Calls back to back test what one leaves for the next. A call between its own fill and check tests
      // that it neither starts nor ends too soon.
      const size_t together = round % 2 == 0 ? calls.size() : 1;
      for (size_t first = 0; first < calls.size(); first += together)
        make_calls(std::span(calls).subspan(first, together), round, random, team);
      if (round % kRoundsBetweenWaits == 0) wait_for_calls();
    }
    for (const StressedCall& call : calls) {
      if (finding.wrong.empty()) finding.wrong = call.wrong_data(gpu_);
    }
    return finding;
  }

  // Each of many shapes has a seed of its own, and takes turns among three routings.
  StressFinding exchanges(const Grouping& group) {
    constexpr int kCallsOfAShape = 50;
    constexpr int kCallsBetweenWaits = 10;
    constexpr uint64_t kLatestNs = 1'000'000;
    const Team team = machine_.team(group);
    if (team.size() > kMostExperts) throw Unsupported("an exchange has at most {} ranks", kMostExperts);
    StressFinding finding;
    Random random(7);
    for (int number = 0; finding.calls < request_.exchanges; ++number) {
      Case c = exchange_case(number, team.size());
      const ExpertParams& own = experts_of(c);
      const std::string name =
          fmt::format("{} tokens, {}, {}", own.tokens, name_of(own.layout), name_of(own.dispatch_dtype));
      StressedCall call(std::move(c), name, team, gpu_);
      const Outline& outline = call.workload->outline();
      call.operation =
          make_peer_exchange({call.spec, team, outline.work, gpu_, outline.slot_bytes}, heap_, machine_);
      for (int round = 0; round < kCallsOfAShape; ++round, ++finding.calls) {
        call.workload->fill(call.slot(), round);
        for (const size_t step : {kDispatch, kCombine}) {
          call.workload->before_step(step, call.slot(), round);
          be_late_at_times(random, team, kLatestNs);
          call.operation->enqueue(step, 0);
        }
        call.check(round);
        if (round % kCallsBetweenWaits == 0) wait_for_calls();
      }
      const std::string wrong = call.wrong_data(gpu_);
      if (finding.wrong.empty()) finding.wrong = wrong;
    }
    return finding;
  }

  void release() { heap_.release(); }

 private:
  void wait_for_calls() {
    gpu_.synchronize();
    request_.on_progress();
  }

  void make_calls(std::span<const StressedCall> calls, int round, Random& random, const Team& team) {
    constexpr uint64_t kLatestNs = 30'000;
    be_late_at_times(random, team, kLatestNs);
    for (const StressedCall& call : calls) call.workload->fill(call.slot(), round);
    for (const StressedCall& call : calls) {
      be_late_at_times(random, team, kLatestNs);
      call.operation->enqueue(0, call.offset);
    }
    for (const StressedCall& call : calls) call.check(round);
  }

  // One rank is late for one call in ten.
  void be_late_at_times(Random& random, const Team& team, uint64_t latest_ns) {
    const uint64_t delay_ns = random.below(latest_ns);
    if (random.below(uint64_t{10} * team.size()) == static_cast<uint64_t>(team.rank))
      kernels::launch_spin(delay_ns, gpu_.stream());
  }

  std::vector<StressedCall> mixed_collectives(const Team& team) {
    const int blocks = std::min(machine_.sms_per_rank(), kernels::kMaxBlocks);
    const int64_t fills_whole_sms = (int64_t{9} << 14) * blocks / team.size();
    const std::vector<std::pair<Op, int64_t>> shapes{{Op::AllReduce, 1},
                                                     {Op::AllReduce, 250},
                                                     {Op::AllReduce, 4099},
                                                     {Op::AllReduce, 30000},
                                                     {Op::ReduceScatter, 2},
                                                     {Op::ReduceScatter, 3000},
                                                     {Op::AllGather, 500},
                                                     {Op::AllToAll, 1000},
                                                     {Op::Broadcast, 777},
                                                     {Op::Barrier, 0},
                                                     {Op::ReduceScatter, fills_whole_sms}};
    const bool has_packets = heap_.join(team).atomics() != PeerAtomics::Absent;
    std::vector<StressedCall> calls;
    size_t bytes = 0;
    for (const auto& [op, count] : shapes) {
      Case c{.ranks = team.size(), .op = op, .backend = BackendKind::Peer, .count = count};
      for (const Algorithm algorithm : peer_algorithms(CollectiveShape(c, team), blocks, has_packets)) {
        c.tuning.algorithm = algorithm;
        StressedCall& call = calls.emplace_back(
            c, fmt::format("{} of {} by {}", name_of(op), count, name_of(algorithm)), team, gpu_);
        call.offset = std::exchange(bytes, bytes + call.workload->outline().slot_bytes);
      }
    }
    const PeerChannel channel = heap_.open(team, bytes, blocks);
    const std::vector<uint32_t> epochs(kernels::kMaxBlocks, UINT32_MAX - 500);
    gpu_.copy(channel.heaps[channel.rank], epochs.data(), sizeof(kernels::Control::epochs));
    for (StressedCall& call : calls) {
      call.operation =
          make_peer_collective({call.spec, team, call.workload->outline().work, gpu_, 0}, channel, gpu_);
      call.operation->select(call.spec.tuning.algorithm);
    }
    return calls;
  }

  // The lists' lengths have no common factor, so their values meet in many ways. A row ends in part of a
  // chunk, and in part of a scale's block.
  static Case exchange_case(int number, int ranks) {
    constexpr std::array kLayouts{ExpertLayout::ExpertMajor, ExpertLayout::RankMajor, ExpertLayout::Flat};
    constexpr std::array kTokens{33, 1, 70, 8, 150};
    const int experts = ranks * std::min(4, kMostExperts / ranks);
    ExpertParams own{.model = {2056, experts, std::min(experts, 6)},
                     .tokens = kTokens[number % kTokens.size()],
                     .layout = kLayouts[number % kLayouts.size()],
                     .dispatch_dtype = number % 2 == 0 ? DispatchType::Bf16 : DispatchType::Fp8E4m3};
    if (number % 7 >= 4) own.routing = {.kind = Routing::Kind::Zipf, .strength = 1.5};
    if (number % 7 % 3 == 1) own.masked = 0.5;
    if (number % 7 % 4 == 2) own.token_spread = TokenSpread::Ramp;
    return {.ranks = ranks,
            .op = Op::ExpertParallel,
            .backend = BackendKind::Peer,
            .seed = number + 1,
            .own = own};
  }

  Machine& machine_;
  Gpu& gpu_;
  StressRequest request_;
  PeerHeap heap_;
};

}  // namespace

std::vector<StressPart> peer_stress_parts(Machine& machine, const StressRequest& request) {
  const auto stress = std::make_shared<PeerStress>(machine, request);
  const auto part = [&](std::string name, const Grouping& group, auto test) {
    return StressPart{std::move(name), group, [stress, group, test] {
                        StressFinding finding = (*stress.*test)(group);
                        stress->release();
                        return finding;
                      }};
  };
  const Grouping domains = stress->domains();
  std::vector<StressPart> parts;
  if (stress->crosses_a_network())
    parts.push_back(part("expert exchanges across hosts", {}, &PeerStress::exchanges));
  if (!machine.world().any(machine.team(domains).size() > 1)) return parts;
  parts.push_back(part("collectives", domains, &PeerStress::collectives));
  parts.push_back(part("expert exchanges", domains, &PeerStress::exchanges));
  return parts;
}

}  // namespace ringside
