// What cannot be reached through `ringside run`. Every rank of an MPI job runs these together.
#include "bench/runtime/gpu.hpp"

#include <cupti.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "bench/analysis/statistics.hpp"
#include "bench/backends/backend.hpp"
#include "bench/backends/peer/peer_operations.hpp"
#include "bench/config/plan.hpp"
#include "bench/measure/measure_case.hpp"
#include "bench/measure/validation.hpp"
#include "bench/ops/expert/expert.hpp"
#include "bench/ops/random.hpp"
#include "kernels/collectives/collectives.hpp"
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
  PeerHeap heap{machine, ""};
};

TEST_F(OnGpu, EveryKernelGivesUpOnARankThatNeverArrives) {
  if (team.size() == 1) GTEST_SKIP() << "one rank waits for nobody";
  const int absent = team.size() - 1;
  Machine impatient(world, /*patience_s=*/0.02);
  PeerHeap impatient_heap(impatient, "");
  Gpu& its_gpu = *impatient.gpu();
  const auto expect_timeout = [&](const Case& c, Algorithm algorithm, size_t phase) {
    const auto workload = make_workload(c, team, its_gpu);
    const Request request{c, team, workload->outline().work, its_gpu, workload->outline().slot_bytes};
    const auto operation =
        c.op == Op::ExpertParallel
            ? make_peer_exchange(request, impatient_heap, impatient)
            : make_peer_collective(request, impatient_heap.open(team, request.slots_bytes, 0), its_gpu);
    operation->select(algorithm);
    workload->fill(operation->slots(), 0);
    its_gpu.synchronize();
    world.agree();
    if (team.rank == absent) return;
    for (int call = 0; call < 3; ++call) operation->enqueue(phase, 0);
    EXPECT_THROW(its_gpu.synchronize(), TimedOut) << name_of(c.op) << " " << name_of(algorithm);
  };
  expect_timeout({.op = Op::Barrier}, Algorithm::Direct, 0);
  expect_timeout({.op = Op::AllReduce, .count = 100}, Algorithm::Packets, 0);
  expect_timeout({.op = Op::AllReduce, .count = 100}, Algorithm::TwoShotPackets, 0);
  expect_timeout({.op = Op::AllReduce, .count = 100'000}, Algorithm::TwoShot, 0);
  expect_timeout({.op = Op::AllToAll, .count = 10'000}, Algorithm::Push, 0);
  for (const ExpertLayout layout : {ExpertLayout::ExpertMajor, ExpertLayout::Flat}) {
    const Case c{.op = Op::ExpertParallel,
                 .own = ExpertParams{.model = {256, 24, 2}, .tokens = 8, .layout = layout}};
    for (const size_t phase : {kDispatch, kCombine}) expect_timeout(c, Algorithm::Direct, phase);
  }
  impatient_heap.release();
}

// Calls on one channel, for which the last rank is always late. So the others meet whatever old flags say.
class WithALateRank : public OnGpu {
 protected:
  static constexpr uint64_t kLateNs = 300'000;

  void be_late() {
    if (team.rank == team.size() - 1) kernels::launch_spin(kLateNs, gpu.stream());
  }

  // As if so many calls had gone by that touched no flag or mailbox of these.
  void skip_to_epoch(std::byte* own_heap, uint32_t epoch) {
    const std::vector<uint32_t> epochs(kernels::kMaxBlocks, epoch);
    gpu.copy(own_heap, epochs.data(), sizeof(kernels::Control::epochs));
  }

  void expect_no_mismatch() {
    kernels::Mismatch mismatch{};
    gpu.copy(&mismatch, found(), sizeof mismatch);
    gpu.synchronize();
    EXPECT_EQ(mismatch.count, 0) << describe_mismatch(mismatch);
  }

  void SetUp() override { gpu.zero(found(), sizeof(kernels::Mismatch)); }
  [[nodiscard]] kernels::Mismatch* found() const { return kernels::as<kernels::Mismatch>(memory_.get()); }

 private:
  Buffer memory_ = gpu.allocate(sizeof(kernels::Mismatch));
};

TEST_F(WithALateRank, ACallTakesNothingFromOneAtTheSameEpochBeforeTheWrap) {
  for (const Algorithm algorithm : {Algorithm::Packets, Algorithm::TwoShotPackets, Algorithm::TwoShot}) {
    const Case large{.ranks = team.size(), .op = Op::AllReduce, .count = 20'000};
    const Case small{.ranks = team.size(), .op = Op::AllReduce, .count = 1};
    const auto workload = make_workload(large, team, gpu);
    const auto small_workload = make_workload(small, team, gpu);
    const size_t slot_bytes = workload->outline().slot_bytes;
    const PeerChannel channel = heap.open(team, 2 * slot_bytes, 1);
    const auto call = make_peer_collective({large, team, workload->outline().work, gpu, 0}, channel, gpu);
    const auto small_call =
        make_peer_collective({small, team, small_workload->outline().work, gpu, 0}, channel, gpu);
    call->select(algorithm);
    small_call->select(Algorithm::Packets);
    skip_to_epoch(channel.heaps[team.rank], 1);
    for (int round = 0; round < 2; ++round) {
      be_late();
      workload->fill(call->slots(), round);
      call->enqueue(0, 0);  // at epoch 2
      workload->check(call->slots(), round, found());
      skip_to_epoch(channel.heaps[team.rank], UINT32_MAX - 3);
      for (int i = 0; i < 3; ++i) small_call->enqueue(0, slot_bytes);
    }
    expect_no_mismatch();
  }
}

TEST_F(WithALateRank, ADispatchTakesNoCountsFromOneThatWas65536CallsEarlier) {
  for (const ExpertLayout layout : {ExpertLayout::ExpertMajor, ExpertLayout::Flat}) {
    const Case c{.op = Op::ExpertParallel,
                 .own = ExpertParams{.model = {256, 24, 3}, .tokens = 40, .layout = layout}};
    const auto workload = make_workload(c, team, gpu);
    const auto call = make_peer_exchange(
        {c, team, workload->outline().work, gpu, workload->outline().slot_bytes}, heap, machine);
    for (int round = 0; round < 2; ++round) {
      skip_to_epoch(call->slots() - kHeapDataOffset, round << 16);
      be_late();
      workload->fill(call->slots(), round);
      call->enqueue(kDispatch, 0);
      workload->before_step(kCombine, call->slots(), round);
      call->enqueue(kCombine, 0);
      workload->check(call->slots(), round, found());
    }
    expect_no_mismatch();
  }
}

TEST_F(WithALateRank, DataThatLooksLikeAnEmptyMailboxArrives) {
  constexpr size_t kWords = 600;
  const Case c{.ranks = team.size(), .op = Op::AllGather, .count = kWords, .dtype = DataType::U32};
  const auto workload = make_workload(c, team, gpu);
  const auto& shape = std::get<CollectiveShape>(workload->outline().work);
  const auto call = make_peer_collective({c, team, workload->outline().work, gpu, 0},
                                         heap.open(team, shape.slot_bytes(), 0), gpu);
  call->select(Algorithm::Packets);
  Random random(3);  // the same on every rank
  for (int round = 0; round < 6; ++round) {
    std::vector<uint32_t> all(kWords * team.size());
    for (uint32_t& word : all) word = random.below(4) == 0 ? 0 : kernels::kRarePattern ^ random.below(3);
    be_late();
    gpu.copy(call->slots() + shape.input_offset(team.rank), all.data() + kWords * team.rank,
             shape.bytes(kWords));
    call->enqueue(0, 0);
    std::vector<uint32_t> gathered(all.size());
    gpu.copy(gathered.data(), call->slots() + shape.output_offset(team.rank), shape.bytes(all.size()));
    gpu.synchronize();
    EXPECT_EQ(gathered, all);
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
