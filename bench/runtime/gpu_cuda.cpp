#include <fmt/format.h>

#include <atomic>

#include "bench/runtime/cublas.hpp"
#include "bench/runtime/gpu.hpp"
#include "bench/runtime/world.hpp"
#include "kernels/cuda_check.hpp"
#include "kernels/utility.hpp"

namespace ringside {
namespace {

using kernels::check_cuda;

GpuFacts facts_of(int index) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, index), "describing the GPU");
  GpuFacts facts{.major = properties.major,
                 .minor = properties.minor,
                 .sms = properties.multiProcessorCount,
                 .memory_bytes = static_cast<int64_t>(properties.totalGlobalMem)};
  const auto* id = reinterpret_cast<const uint8_t*>(properties.uuid.bytes);
  const auto part = [id](int from, int to) {
    return fmt::format("{:02x}", fmt::join(id + from, id + to, ""));
  };
  fmt::format_to(facts.uuid.data(), "GPU-{}-{}-{}-{}-{}", part(0, 4), part(4, 6), part(6, 8), part(8, 10),
                 part(10, 16));
  std::memcpy(facts.name.data(), properties.name, facts.name.size() - 1);
  check_cuda(cudaDeviceGetPCIBusId(facts.pci_bus_id.data(), facts.pci_bus_id.size(), index),
             "locating the GPU");

  // A client that cannot reach the daemon runs without MPS and says nothing. Toolkits before 12.3 lack the
  // name.
  constexpr int kMpsEnabledAttribute = 133;
  int mps = 0;
  if (cudaDeviceGetAttribute(&mps, static_cast<cudaDeviceAttr>(kMpsEnabledAttribute), index) != cudaSuccess) {
    cudaGetLastError();
  }
  facts.mps = mps != 0;
  return facts;
}

class CudaGpu : public Gpu {
 public:
  CudaGpu(int index, double patience_s)
      : index_(index), patience_ns_(static_cast<uint64_t>(patience_s * 1e9)) {
    check_cuda(cudaSetDevice(index), "selecting the GPU");
    // By default CUDA spins while it waits. A rank may have one CPU, and NCCL's network thread needs it then.
    check_cuda(cudaSetDeviceFlags(cudaDeviceScheduleYield), "choosing how to wait for the GPU");
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    stream_.reset(stream);
    facts_ = facts_of(index);
    check_cuda(cudaDeviceGetAttribute(&cache_bytes_, cudaDevAttrL2CacheSize, index), "describing the GPU");
    status_memory_ = CudaGpu::allocate_pinned(sizeof(Status));
    status_ = new (status_memory_.get()) Status{};
  }

  Buffer allocate(size_t bytes) override {
    void* data = nullptr;
    const cudaError_t status = cudaMalloc(&data, std::max<size_t>(bytes, 1));
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw Unsupported("does not fit in GPU memory: a rank needs {} MiB, and the GPU has {} MiB in all",
                        bytes >> 20, facts_.memory_bytes >> 20);
    }
    check_cuda(status, "allocating GPU memory");
    return {static_cast<std::byte*>(data), cudaFree};
  }

  Buffer allocate_pinned(size_t bytes) override {
    void* data = nullptr;
    if (cudaHostAlloc(&data, bytes, cudaHostAllocMapped) != cudaSuccess) {
      cudaGetLastError();
      throw Unsupported("does not fit in page-locked host memory: a rank needs {} MiB", bytes >> 20);
    }
    return {static_cast<std::byte*>(data), cudaFreeHost};
  }

  void copy(void* to, const void* from, size_t bytes) override {
    if (bytes > 0) check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "copying");
  }

  void zero(void* data, size_t bytes) override {
    check_cuda(cudaMemsetAsync(data, 0, bytes, stream()), "clearing");
  }

  void synchronize() override {
    check_cuda(cudaStreamSynchronize(stream()), "running on the GPU");
    const double patience_s = static_cast<double>(patience_ns_) / 1e9;
    if (const uint32_t missing = std::atomic_ref(status_->missing_rank).exchange(0); missing != 0) {
      throw TimedOut(fmt::format("a kernel waited {:g} s for rank {} of its group", patience_s, missing - 1),
                     static_cast<int>(missing) - 1);
    }
    if (std::atomic_ref(status_->gate_expired).exchange(0) != 0) {
      throw TimedOut(fmt::format("the GPU waited {:g} s for the ranks to start a call", patience_s));
    }
  }

  [[nodiscard]] int64_t free_bytes() const override {
    size_t free = 0;
    size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total), "asking for the free memory");
    return static_cast<int64_t>(free);
  }

  [[nodiscard]] size_t cache_bytes() const override { return static_cast<size_t>(cache_bytes_); }

  void evict_cache() override {
    const size_t bytes = 2 * cache_bytes();
    if (!filler_) {
      filler_ = allocate(bytes);
      zero(filler_.get(), bytes);
    }
    kernels::launch_evict(filler_.get(), bytes, stream());
  }

  void hold() override {
    kernels::launch_gate(&status_->gate, ++ticket_, patience_ns_, &status_->gate_expired, stream());
  }

  void release() noexcept override { std::atomic_ref(status_->gate).store(ticket_); }

  // Thread-local capture, since NCCL's own threads allocate meanwhile.
  std::function<void()> capture(const std::function<void()>& enqueue) override {
    check_cuda(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal), "starting a graph");
    std::exception_ptr failure;
    try {
      enqueue();
    } catch (...) {
      failure = std::current_exception();  // the capture must end either way
    }
    cudaGraph_t captured = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream(), &captured);
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> graph(captured, cudaGraphDestroy);
    if (failure) std::rethrow_exception(failure);
    check_cuda(status, "capturing a graph");
    cudaGraphExec_t instance = nullptr;
    check_cuda(cudaGraphInstantiateWithFlags(&instance, graph.get(), 0), "building a graph");
    return [owned = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy), stream = stream()] {
      check_cuda(cudaGraphLaunch(owned.get(), stream), "launching a graph");
    };
  }

  std::unique_ptr<timers::Timer> make_timer(TimerKind kind) override {
    return kind == TimerKind::Cupti ? timers::make_cupti_timer() : timers::make_event_timer();
  }

  [[nodiscard]] Fields versions() const override {
    int driver = 0;
    check_cuda(cudaDriverGetVersion(&driver), "reading the driver's version");
    const auto dotted = [](int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); };
    Fields versions{{"cuda", dotted(CUDART_VERSION)}, {"cuda_driver", dotted(driver)}};
    if (const uint32_t cupti = timers::cupti_version(); cupti != 0)
      versions.emplace_back("cupti", std::to_string(cupti));
    return versions;
  }

  GemmCall prepare_gemm(const GemmShape& shape, DataType input, DataType output) override {
    return prepare_cublas_gemm(*this, shape, input, output);
  }

  [[nodiscard]] std::unique_ptr<Gpu> another_stream() const override {
    return std::make_unique<CudaGpu>(index_, static_cast<double>(patience_ns_) / 1e9);
  }

  [[nodiscard]] Gpu* gpu() override { return this; }
  [[nodiscard]] const GpuFacts& facts() const override { return facts_; }
  [[nodiscard]] kernels::Stream stream() const override { return stream_.get(); }
  [[nodiscard]] uint64_t patience_ns() const override { return patience_ns_; }
  uint32_t* missing_rank() override { return &status_->missing_rank; }

 private:
  // In host memory that kernels can reach.
  struct Status {
    uint32_t gate;
    uint32_t gate_expired;
    uint32_t missing_rank;
  };

  void launch(kernels::AnyTask task, kernels::Grid grid) override {
    kernels::launch_task(task, grid, stream());
  }

  int index_;
  uint64_t patience_ns_;
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
  GpuFacts facts_;
  int cache_bytes_ = 0;
  Buffer status_memory_;
  Status* status_ = nullptr;
  uint32_t ticket_ = 0;
  Buffer filler_;
};

}  // namespace

std::vector<std::string> visible_gpu_uuids() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess || count == 0) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    throw Unsupported(driver == 0 ? "no NVIDIA driver could be loaded" : cudaGetErrorString(status));
  }
  std::vector<std::string> uuids;
  for (int index = 0; index < count; ++index) uuids.emplace_back(facts_of(index).uuid.data());
  return uuids;
}

std::unique_ptr<Gpu> open_gpu(int index, double patience_s) {
  auto gpu = std::make_unique<CudaGpu>(index, patience_s);
  if (gpu->facts().major < 8) {
    throw Unsupported("the {} is older than sm_80, which the kernels need", gpu->facts().name.data());
  }
  return gpu;
}

}  // namespace ringside
