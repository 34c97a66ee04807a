// What cannot be reached through `ringside run`. Every rank of an MPI job runs these together.
#include "bench/runtime/gpu.hpp"

#include <cupti.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "bench/analysis/statistics.hpp"
#include "bench/backends/backend.hpp"
#include "bench/backends/peer/peer_operations.hpp"
#include "bench/backends/peer/peer_plan.hpp"
#include "bench/config/plan.hpp"
#include "bench/measure/measure_case.hpp"
#include "bench/measure/validation.hpp"
#include "bench/ops/expert/expert.hpp"
#include "bench/ops/random.hpp"
#include "kernels/utility.hpp"

namespace ringside {
namespace {

Machine* shared_machine = nullptr;

class OnGpu : public testing::Test {
 protected:
  void TearDown() override { heap.release(); }

  Machine& machine = *shared_machine;
  World& world = machine.world();
  Gpu& gpu = *machine.gpu();
  const Team team = machine.team({});
  PeerHeap heap{machine};
};

// One shape and algorithm, with a slot of its own in the heap.
struct Call {
  std::unique_ptr<Workload> workload;
  std::unique_ptr<Operation> operation;
  size_t offset = 0;

  [[nodiscard]] std::byte* slot() const { return operation->slots() + offset; }
};

TEST_F(OnGpu, BackToBackCallsOfMixedSizesSurviveALateRankAndTheEpochWrapping) {
  constexpr int kCalls = 100'000;
  constexpr size_t kHeapBytes = size_t{256} << 20;
  const kernels::Channel channel =
      heap.open(team, kHeapBytes, machine.sms_per_rank(), kernels::launches_can_overlap());
  std::vector<uint32_t> epochs(kernels::kMaxBlocks, UINT32_MAX - 500);
  gpu.copy(channel.heaps[team.rank], epochs.data(), sizeof(kernels::Control::epochs));

  std::vector<Call> calls;
  size_t used = 0;
  const auto add = [&](Op op, int64_t count) {
    const Case c{.ranks = team.size(), .op = op, .count = count};
    for (const Algorithm algorithm : peer_algorithms(CollectiveShape(c, team), channel.max_blocks)) {
      Call& call = calls.emplace_back(Call{make_workload(c, team, gpu), nullptr, used});
      call.operation = make_peer_collective({c, team, call.workload->outline().work, gpu, 0}, channel, gpu);
      call.operation->select(algorithm);
      used += call.workload->outline().slot_bytes;
    }
  };
  for (const int64_t count : {1, 250, 4099, 30'000}) add(Op::AllReduce, count);
  for (const int64_t count : {2, 3000}) add(Op::ReduceScatter, count);
  add(Op::AllGather, 500);
  add(Op::Broadcast, 777);
  add(Op::Barrier, 0);
  add(Op::ReduceScatter, (int64_t{9} << 18) * channel.max_blocks / 16 / team.size());  // blocks of a whole SM
  ASSERT_LE(used, kHeapBytes);

  const Buffer memory = gpu.allocate(sizeof(kernels::Mismatch));
  gpu.zero(memory.get(), sizeof(kernels::Mismatch));
  Random random(7);  // the same on every rank
  for (int round = 0; round * std::ssize(calls) < kCalls; ++round) {
    random.shuffle(calls);
    for (const Call& call : calls) call.workload->fill(call.slot(), round);
    for (const Call& call : calls) {
      const uint64_t delay_ns = random.below(30'000);
      if (random.below(uint64_t{10} * team.size()) == static_cast<uint64_t>(team.rank))
        kernels::launch_spin(delay_ns, gpu.stream());
      call.operation->enqueue(0, call.offset);
    }
    for (const Call& call : calls)
      call.workload->check(call.slot(), round, kernels::as<kernels::Mismatch>(memory.get()));
  }
  kernels::Mismatch mismatch{};
  gpu.copy(&mismatch, memory.get(), sizeof mismatch);
  gpu.copy(epochs.data(), channel.heaps[team.rank], sizeof(kernels::Control::epochs));
  gpu.synchronize();
  EXPECT_EQ(mismatch.count, 0) << describe_mismatch(mismatch);
  EXPECT_GT(epochs[0], kCalls - 501);
  EXPECT_LT(epochs[0], 2 * kCalls) << "the epoch did not wrap";
}

TEST_F(OnGpu, EveryKernelGivesUpOnARankThatNeverArrives) {
  if (team.size() == 1) GTEST_SKIP() << "one rank waits for nobody";
  const int absent = team.size() - 1;
  const auto expect_timeout = [&](const Case& c, Algorithm algorithm, size_t phase) {
    const auto workload = make_workload(c, team, gpu);
    const Request request{c, team, workload->outline().work, gpu, workload->outline().slot_bytes};
    kernels::Channel channel = heap.open(team, size_t{64} << 20, machine.sms_per_rank(), false);
    channel.patience_ns = 20'000'000;
    const auto operation = c.op == Op::ExpertParallel ? make_peer_exchange(request, channel, machine)
                                                      : make_peer_collective(request, channel, gpu);
    operation->select(algorithm);
    workload->fill(operation->slots(), 0);
    gpu.synchronize();
    world.agree();
    if (team.rank == absent) return;
    for (int call = 0; call < 3; ++call) operation->enqueue(phase, 0);
    EXPECT_THROW(gpu.synchronize(), TimedOut) << name_of(c.op) << " " << name_of(algorithm);
  };
  expect_timeout({.op = Op::Barrier}, Algorithm::Direct, 0);
  expect_timeout({.op = Op::AllReduce, .count = 100}, Algorithm::Packets, 0);
  expect_timeout({.op = Op::AllReduce, .count = 100'000}, Algorithm::TwoShot, 0);
  expect_timeout({.op = Op::AllToAll, .count = 10'000}, Algorithm::Push, 0);
  for (const size_t phase : {0, 1}) {
    expect_timeout({.op = Op::ExpertParallel, .own = ExpertParams{.model = {256, 24, 2}, .tokens = 8}},
                   Algorithm::Direct, phase);
  }
}

TEST_F(OnGpu, TheDevicesCheckFindsOneCorruptedElement) {
  const Case c{.ranks = team.size(), .op = Op::AllReduce, .count = 100'000, .dtype = DataType::I32};
  Backends backends(machine, "");
  const Lane lane(c, team, gpu, backends.activate(BackendKind::Peer), world);
  Validator validator(lane, team, world);
  lane.operation->select(Algorithm::TwoShot);
  lane.workload->fill(lane.slot(0), 0);
  lane.operation->enqueue(0, 0);
  EXPECT_FALSE(validator.check_timed_output());

  const int32_t damage = INT32_MAX;
  const size_t output = CollectiveShape(c, team).output_offset(0);
  if (team.rank == team.size() - 1)
    gpu.copy(lane.slot(0) + output + 77'777 * sizeof damage, &damage, sizeof damage);
  const WrongData wrong = validator.check_timed_output().value_or(WrongData{});
  EXPECT_EQ(wrong.elements, 1);
  EXPECT_TRUE(
      wrong.reason.starts_with("rank " + std::to_string(team.size() - 1) + ", output[77777]: expected"))
      << wrong.reason;
  EXPECT_NE(wrong.reason.find("got 2147483647"), std::string::npos) << wrong.reason;
  backends.release();
}

// Before the tests that trace, since tracing never stops.
TEST_F(OnGpu, AnotherProfilerIsNamedAsTheCause) {
  CUpti_SubscriberHandle other = nullptr;
  ASSERT_EQ(cuptiSubscribe(
                &other, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr),
            CUPTI_SUCCESS);
  std::string message;
  try {
    timers::make_cupti_timer();
  } catch (const std::runtime_error& error) {
    message = error.what();
  }
  cuptiUnsubscribe(other);
  EXPECT_TRUE(message.starts_with("another profiler")) << message;
}

TEST_F(OnGpu, CuptiReadsATwentyMicrosecondSpinWithinOne) {
  const auto timer = timers::make_cupti_timer();
  for (int sample = 0; sample < 100; ++sample) {
    world.agree();
    timer->begin("spin", gpu.stream());
    kernels::launch_spin(20'000, gpu.stream());
    timer->end();
    gpu.synchronize();
  }
  std::vector<double> times_us;
  for (const timers::Region& region : timer->collect())
    times_us.push_back(static_cast<double>(region.end_ns - region.start_ns) / 1000);
  ASSERT_EQ(times_us.size(), 100);
  EXPECT_NEAR(median(times_us), 20, 1);
  if (world.rank() == 0) std::cout << "a 20 us spin reads " << median(times_us) << " us\n";
}

TEST_F(OnGpu, ActivitiesBelongToTheRegionThatLaunchedThem) {
  const Buffer memory = gpu.allocate(2048);
  const auto timer = timers::make_cupti_timer();
  const auto graph = gpu.capture([&] {
    for (int i = 0; i < 3; ++i) kernels::launch_spin(1000, gpu.stream());
  });
  kernels::launch_spin(1000, gpu.stream());  // in no region
  timer->begin("first", gpu.stream());
  kernels::launch_spin(50'000, gpu.stream());
  gpu.copy(memory.get(), memory.get() + 1024, 1024);
  timer->end();
  timer->begin("second", gpu.stream());
  graph();
  timer->end();
  timer->begin("empty", gpu.stream());
  timer->end();
  gpu.synchronize();
  const std::vector<timers::Region> regions = timer->collect();
  ASSERT_EQ(regions.size(), 3);
  ASSERT_EQ(regions[0].activities.size(), 2);
  EXPECT_EQ(*regions[0].activities[0].name, "ringside::kernels::spin(unsigned long)");
  EXPECT_EQ(*regions[0].activities[1].name, "memcpy device to device");
  EXPECT_GT(regions[0].end_ns - regions[0].start_ns, 50'000);
  EXPECT_EQ(regions[1].activities.size(), 3);
  EXPECT_TRUE(regions[2].activities.empty());
}

// Each call is a kernel that spins for the case's `size` in microseconds.
class Spins : public Backend {
  class Spin : public Operation {
   public:
    explicit Spin(const Request& request)
        : ns_(request.spec.size_bytes * 1000),
          stream_(request.device.stream()),
          memory_(request.device.allocate(request.slots_bytes)),
          copy_(std::get<LocalCall>(request.work)) {}
    [[nodiscard]] std::byte* slots() const override { return memory_.get(); }
    void enqueue(size_t /*step*/, size_t slot_offset) override {
      kernels::launch_spin(ns_, stream_);
      copy_.enqueue(slots() + slot_offset);
    }

   private:
    uint64_t ns_;
    kernels::Stream stream_;
    Buffer memory_;
    const LocalCall& copy_;
  };

 public:
  std::unique_ptr<Operation> prepare(const Request& request) override {
    return std::make_unique<Spin>(request);
  }
  void release() override {}
};

Case planned(const std::vector<std::pair<std::string, std::string>>& flags, int ranks) {
  return make_plan({.flags = flags}, {ranks, backends_for(true), Memory::Device}, {}).cases.at(0).spec;
}

TEST_F(OnGpu, TwoLanesRunAtOnceAndEachKeepsItsOwnTime) {
  const std::unique_ptr<Gpu> second = gpu.another_stream();
  Spins spins;
  for (const char* timer : {"cupti", "events"}) {
    for (const char* mode : {"latency", "throughput"}) {
      SCOPED_TRACE(testing::Message() << timer << " " << mode);
      const auto spin = [&](const char* us) {
        return planned({{"op", "copy"}, {"size", us}, {"timer", timer}, {"mode", mode}, {"iterations", "5"}},
                       team.size());
      };
      std::vector<Lane> lanes;
      lanes.emplace_back(spin("1000"), team, gpu, spins, world);
      lanes.emplace_back(spin("1500"), team, *second, spins, world);
      CaseResult result;
      measure_lanes(lanes, team, machine, nullptr, result, nullptr);
      ASSERT_EQ(result.status, CaseStatus::Ok) << result.reason;
      if (world.rank() != 0) continue;
      EXPECT_NEAR(result.phases.at(0).time_us.p50, 1050, 100);
      EXPECT_NEAR(result.phases.at(1).time_us.p50, 1550, 100);
      EXPECT_NEAR(result.time_us.value_or(Summary{}).p50, 1600, 150);  // one after the other, 2500
    }
  }
}

TEST_F(OnGpu, ACollectiveRunsBesideAGemmAndBothAreChecked) {
  const std::unique_ptr<Gpu> second = gpu.another_stream();
  Backends backends(machine, "");
  const std::unique_ptr<Backend> local = open_local_backend(machine, "");
  std::vector<Lane> lanes;
  lanes.emplace_back(
      planned({{"op", "all_gather"}, {"backend", "peer"}, {"size", "4MiB"}, {"blocks", "2"}}, team.size()),
      team, gpu, backends.activate(BackendKind::Peer), world);
  lanes.emplace_back(planned({{"op", "gemm"}, {"shape", "512x512x512"}}, team.size()), team, *second, *local,
                     world);
  CaseResult result;
  measure_lanes(lanes, team, machine, nullptr, result, nullptr);
  EXPECT_EQ(result.status, CaseStatus::Ok) << result.reason;
  if (world.rank() == 0) {
    EXPECT_EQ(result.phases.size(), 2);
    EXPECT_GT(result.metrics.get("tflop_s"), 0);
    EXPECT_GT(result.metrics.get("algbw_gb_s"), 0);
    EXPECT_EQ(result.kernels.at(0).phase + " " + result.kernels.back().phase, "all_gather gemm");
  }
  backends.release();
}

}  // namespace
}  // namespace ringside

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  constexpr double kPatienceS = 10;
  testing::InitGoogleTest(&argc, argv);
  ringside::World world;
  ringside::Machine machine(world, kPatienceS);
  if (machine.gpu() == nullptr) {
    std::cout << "no GPU: " << machine.no_gpu_reason() << '\n';
    return kSkipped;
  }
  ringside::shared_machine = &machine;
  return RUN_ALL_TESTS();
}
