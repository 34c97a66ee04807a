// The three times of `beside` from a plain program that shares no code with Ringside: a 256 MiB all_gather on
// NCCL's windows, three BF16 GEMMs of 4096 cubed, and both at once. The ranks share GPU 0, so run it under
// MPS.
//
//   nvcc -ccbin mpicxx -std=c++20 -arch=sm_90 tests/proof/beside_plain.cu -lnccl -lcublas -o beside_plain
//   NCCL_MULTI_RANK_GPU_ENABLE=1 NCCL_NVLS_ENABLE=0 mpirun -np 2 ./beside_plain
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <mpi.h>
#include <nccl.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <source_location>
#include <vector>

namespace {

constexpr int kSide = 4096;
constexpr int kGemms = 3;
constexpr size_t kGatheredBytes = size_t{256} << 20;
constexpr int kWarmUps = 10;
constexpr int kSamples = 21;

void check(int status, std::source_location where = std::source_location::current()) {
  if (status == 0) return;
  std::fprintf(stderr, "error %d on line %u\n", status, where.line());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

__nv_bfloat16* random_matrix(unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> values(-1, 1);
  std::vector<__nv_bfloat16> matrix(size_t{kSide} * kSide);
  for (__nv_bfloat16& value : matrix) value = values(random);
  __nv_bfloat16* on_gpu = nullptr;
  check(cudaMalloc(&on_gpu, matrix.size() * sizeof matrix[0]));
  check(cudaMemcpy(on_gpu, matrix.data(), matrix.size() * sizeof matrix[0], cudaMemcpyHostToDevice));
  return on_gpu;
}

// Keeps the GPU waiting while the host queues the work.
__global__ void delay() {
  for (int i = 0; i < 200; ++i) __nanosleep(1000);
}

class Bench {
 public:
  Bench() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    for (cudaStream_t* stream : {&gather_stream_, &gemm_stream_})
      check(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
    for (cudaEvent_t* event : {&start_, &gathered_, &multiplied_}) check(cudaEventCreate(event));
    check(cublasCreate(&cublas_));
    check(cublasSetStream(cublas_, gemm_stream_));
  }

  void measure(const char* name, int blocks, int policy) {
    ncclUniqueId id;
    if (rank_ == 0) check(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.maxCTAs = blocks;
    config.CTAPolicy = policy;
    check(ncclCommInitRankConfig(&comm_, ranks_, id, rank_, &config));
    ncclWindow_t window = nullptr;
    check(ncclMemAlloc(reinterpret_cast<void**>(&buffer_), 2 * kGatheredBytes));
    check(ncclCommWindowRegister(comm_, buffer_, 2 * kGatheredBytes, &window, NCCL_WIN_COLL_SYMMETRIC));
    check(cudaMemcpy(buffer_, left_, size_t{kSide} * kSide * sizeof *left_, cudaMemcpyDeviceToDevice));

    const double alone_us = median_us({.gathers = true});
    const double compute_us = median_us({.multiplies = true});
    const double together_us = median_us({.gathers = true, .multiplies = true});
    if (rank_ == 0)
      std::printf("%-13s compute %7.1f  alone %7.1f  together %7.1f\n", name, compute_us, alone_us,
                  together_us);
    check(ncclCommWindowDeregister(comm_, window));
    check(ncclMemFree(buffer_));
    check(ncclCommDestroy(comm_));
  }

 private:
  struct Work {
    bool gathers = false;
    bool multiplies = false;
  };

  float sample_us(Work work) {
    const float one = 1;
    const float zero = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    delay<<<1, 1, 0, gather_stream_>>>();
    check(cudaEventRecord(start_, gather_stream_));
    check(cudaStreamWaitEvent(gemm_stream_, start_));
    if (work.gathers)
      check(ncclAllGather(buffer_, buffer_ + kGatheredBytes, kGatheredBytes / ranks_, ncclUint8, comm_,
                          gather_stream_));
    for (int i = 0; work.multiplies && i < kGemms; ++i) {
      check(cublasGemmEx(cublas_, CUBLAS_OP_T, CUBLAS_OP_N, kSide, kSide, kSide, &one, left_, CUDA_R_16BF,
                         kSide, right_, CUDA_R_16BF, kSide, &zero, product_, CUDA_R_16BF, kSide,
                         CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    }
    check(cudaEventRecord(gathered_, gather_stream_));
    check(cudaEventRecord(multiplied_, gemm_stream_));
    check(cudaDeviceSynchronize());
    float gathered_ms = 0;
    float multiplied_ms = 0;
    check(cudaEventElapsedTime(&gathered_ms, start_, gathered_));
    check(cudaEventElapsedTime(&multiplied_ms, start_, multiplied_));
    return 1000 * std::max(gathered_ms, multiplied_ms);
  }

  // A sample is the slowest rank's time.
  double median_us(Work work) {
    for (int i = 0; i < kWarmUps; ++i) sample_us(work);
    std::vector<float> times_us(kSamples);
    for (float& time_us : times_us) time_us = sample_us(work);
    MPI_Allreduce(MPI_IN_PLACE, times_us.data(), kSamples, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD);
    std::ranges::sort(times_us);
    return times_us[kSamples / 2];
  }

  int rank_ = 0;
  int ranks_ = 0;
  __nv_bfloat16* left_ = random_matrix(1);
  __nv_bfloat16* right_ = random_matrix(2);
  __nv_bfloat16* product_ = random_matrix(3);
  cudaStream_t gather_stream_ = nullptr;
  cudaStream_t gemm_stream_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t gathered_ = nullptr;
  cudaEvent_t multiplied_ = nullptr;
  cublasHandle_t cublas_ = nullptr;
  ncclComm_t comm_ = nullptr;
  char* buffer_ = nullptr;
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Bench bench;
  bench.measure("4 blocks", 4, NCCL_CTA_POLICY_DEFAULT);
  bench.measure("16 blocks", 16, NCCL_CTA_POLICY_DEFAULT);
  bench.measure("copy engines", 16, NCCL_CTA_POLICY_ZERO);
  MPI_Finalize();
}
