// Measures an all_gather beside three GEMMs on a simulated GPU, and prints the case's row and its JSON.
// usage: simulated_overlap FAULT [AXIS VALUE]...
//
// The data is real, and goes through MPI. The clock is not: a GEMM takes 100 us, and the all_gather 80 alone
// and 350 beside GEMMs, or twice that on rank 1. FAULT is none; `copies`, for a call that launches no kernel;
// or `gemm` or `call`, whose output is then wrong, but only while both run.
#include <fmt/core.h>

#include <cstring>
#include <map>
#include <utility>

#include "bench/config/plan.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/formats/run_table.hpp"
#include "bench/measure/measure_case.hpp"
#include "kernels/verify/pattern.hpp"

namespace ringside {
namespace {

// What the streams of one GPU share.
struct Simulation {
  std::string fault;
  std::map<const void*, int64_t> free_at_ns;  // by stream
  int64_t now_ns = 1;
  int held = 0;
  bool overlapping = false;  // both streams were held since the last synchronize
  std::vector<timers::Activity> launched;

  void launch(const void* stream, const std::string& name, int64_t time_us, int blocks) {
    int64_t& end_ns = free_at_ns[stream];
    const int64_t start_ns = std::max(end_ns, now_ns);
    end_ns = start_ns + 1000 * time_us;
    launched.push_back({&name, start_ns, end_ns, {blocks, 1, 1}});
  }
};

class SimulatedTimer : public timers::Timer {
 public:
  explicit SimulatedTimer(Simulation& simulation) : simulation_(simulation) {}
  std::vector<timers::Region> collect() override { return std::exchange(regions_, {}); }

 private:
  void start(CUstream_st* /*stream*/) override { simulation_.launched.clear(); }
  void stop() override {
    const std::vector<timers::Activity>& all = simulation_.launched;
    regions_.push_back({.start_ns = all.front().start_ns, .end_ns = all.back().end_ns, .activities = all});
  }

  Simulation& simulation_;
  std::vector<timers::Region> regions_;
};

void multiply(const GemmShape& shape, const std::byte* left, const std::byte* right, std::byte* product) {
  const auto at = [](const std::byte* matrix, size_t index) {
    return decode_narrow(reinterpret_cast<const uint16_t*>(matrix)[index], DataType::Bf16);
  };
  for (size_t place = 0; place < shape.m * shape.n; ++place) {
    double sum = 0;
    for (size_t i = 0; i < shape.k; ++i)
      sum += at(left, place / shape.n * shape.k + i) * at(right, place % shape.n * shape.k + i);
    reinterpret_cast<uint16_t*>(product)[place] = kernels::float_bits(sum, DataType::Bf16);
  }
}

// One stream. Its work is done at once, on the host.
class SimulatedGpu : public Gpu {
 public:
  SimulatedGpu(Simulation& simulation, Device& host) : simulation_(simulation), host_(host) {}

  GemmCall prepare_gemm(const GemmShape& shape, DataType /*input*/, DataType /*output*/) override {
    return {[this, shape](const std::byte* left, const std::byte* right, std::byte* product) {
      static const std::string name = "product";
      multiply(shape, left, right, product);
      if (simulation_.overlapping && simulation_.fault == "gemm") std::memset(product, 0x7f, 2);
      simulation_.launch(this, name, 100, 132);
    }};
  }

  void synchronize() override {
    for (const auto& [stream, end_ns] : simulation_.free_at_ns)
      simulation_.now_ns = std::max(simulation_.now_ns, end_ns);
    simulation_.overlapping = false;
  }
  void hold() override { simulation_.overlapping = ++simulation_.held > 1; }
  void release() noexcept override { --simulation_.held; }
  std::unique_ptr<timers::Timer> make_timer(TimerKind /*kind*/) override {
    return std::make_unique<SimulatedTimer>(simulation_);
  }

  Buffer allocate(size_t bytes) override { return host_.allocate(bytes); }
  Buffer allocate_pinned(size_t bytes) override { return host_.allocate(bytes); }
  void copy(void* to, const void* from, size_t bytes) override { host_.copy(to, from, bytes); }
  void zero(void* data, size_t bytes) override { host_.zero(data, bytes); }
  void evict_cache() override {}
  std::function<void()> capture(const std::function<void()>& /*enqueue*/) override {
    throw Unsupported("no graphs");
  }
  uint32_t* missing_rank() override { return nullptr; }
  [[nodiscard]] Gpu* gpu() override { return this; }
  [[nodiscard]] kernels::Stream stream() const override { return nullptr; }
  [[nodiscard]] size_t cache_bytes() const override { return 0; }
  [[nodiscard]] const GpuFacts& facts() const override { return facts_; }
  [[nodiscard]] Fields versions() const override { return {}; }
  [[nodiscard]] int64_t free_bytes() const override { return 0; }
  [[nodiscard]] uint64_t patience_ns() const override { return 0; }
  [[nodiscard]] std::unique_ptr<Gpu> another_stream() const override {
    return std::make_unique<SimulatedGpu>(simulation_, host_);
  }

 private:
  Simulation& simulation_;
  Device& host_;
  GpuFacts facts_;
};

class SimulatedCall : public Operation {
 public:
  SimulatedCall(std::unique_ptr<Operation> real, const Request& request, Simulation& simulation)
      : real_(std::move(real)), shape_(std::get<CollectiveShape>(request.work)), simulation_(simulation) {}

  [[nodiscard]] std::byte* slots() const override { return real_->slots(); }
  void enqueue(size_t step, size_t slot_offset) override {
    static const std::string name = "gather";
    real_->enqueue(step, slot_offset);
    if (simulation_.overlapping && simulation_.fault == "call")
      slots()[slot_offset + shape_.output_offset(shape_.rank())] ^= std::byte{1};
    const int64_t time_us = simulation_.overlapping ? 350 : 80;
    simulation_.launch(this, name, time_us * (shape_.rank() + 1), simulation_.fault == "copies" ? 0 : 4);
  }

 private:
  std::unique_ptr<Operation> real_;
  const CollectiveShape& shape_;
  Simulation& simulation_;
};

class SimulatedBackend : public Backend {
 public:
  SimulatedBackend(Machine& machine, Simulation& simulation)
      : mpi_(open_mpi_backend(machine, "")), host_(machine.device(Memory::Host)), simulation_(simulation) {}

  std::unique_ptr<Operation> prepare(const Request& request) override {
    on_host_ = request.spec;
    on_host_.memory = Memory::Host;
    return std::make_unique<SimulatedCall>(
        mpi_->prepare({on_host_, request.team, request.work, host_, request.slots_bytes}), request,
        simulation_);
  }

 private:
  std::unique_ptr<Backend> mpi_;
  Device& host_;
  Simulation& simulation_;
  Case on_host_;
};

void measure(const std::vector<std::string>& words) {
  World world;
  Machine machine(world, 10);
  SweepRequest request{
      .flags = {{"op", "all_gather"}, {"size", "4KiB"}, {"beside", "gemm:8x16x8:3"}, {"iterations", "3"}}};
  for (size_t i = 2; i + 1 < words.size(); i += 2) request.flags.emplace_back(words[i], words[i + 1]);
  const PlannedCase planned =
      make_plan(request, {world.size(), {BackendKind::Nccl}, Memory::Device}, {}).cases.at(0);

  Simulation simulation{words.at(1)};
  SimulatedGpu gpu(simulation, machine.device(Memory::Host));
  SimulatedBackend backend(machine, simulation);
  CaseResult result{.id = planned.id, .params = case_params(planned.spec)};
  world.together([&] { measure_case(planned.spec, machine, gpu, backend, nullptr, result, nullptr); });
  if (world.rank() == 0) fmt::print("{}{}\n", case_row(result, {}), case_to_json(result));
}

}  // namespace
}  // namespace ringside

int main(int argc, char** argv) { ringside::measure({argv, argv + argc}); }
