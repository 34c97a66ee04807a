// The few parts of cuBLASLt's interface that are used are declared here, so that a build needs none of its
// files.
#include "bench/runtime/cublas.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <library_types.h>

#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr int kNotSupported = 15;
constexpr int kComputeInFloat = 68;
constexpr int kTransposeFirst = 3;  // an attribute of a product
constexpr int kMostWorkspace = 1;   // and two of a preference
constexpr int kReductionSchemes = 3;
constexpr uint32_t kReduceInFloat = 2;
constexpr uint64_t kWorkspaceBytes = 32 << 20;  // what NVIDIA advises for Hopper and later

struct Suggestion {
  std::array<uint64_t, 8> algorithm;
  size_t workspace_bytes;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

// It stays loaded for the life of the process.
void* library() {
  const std::string name = fmt::format("libcublasLt.so.{}", CUDART_VERSION / 1000);
  void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw LibraryAbsent("cuBLAS is not there: {}", dlerror());
  return handle;
}

// The arguments' own types are the function's parameter types.
template <class Result = int, class... Arguments>
auto function(const char* name) {
  static void* const handle = library();
  void* found = dlsym(handle, name);
  if (found == nullptr) throw LibraryAbsent("cuBLAS has no {}", name);
  return reinterpret_cast<Result (*)(Arguments...)>(found);
}

void check(int status, const char* doing) {
  if (status == 0) return;
  throw std::runtime_error(
      fmt::format("{} failed: {}", doing, function<const char*, int>("cublasLtGetStatusString")(status)));
}

template <class... Arguments>
int try_call(const char* name, Arguments... arguments) {
  return function<int, Arguments...>(name)(arguments...);
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  check(try_call(name, arguments...), name);
}

using Object = std::unique_ptr<void, int (*)(void*)>;

// `kind` is what comes before Create and Destroy in the functions' names.
template <class... Arguments>
Object create(const std::string& kind, Arguments... arguments) {
  void* made = nullptr;
  call((kind + "Create").c_str(), &made, arguments...);
  return {made, function<int, void*>((kind + "Destroy").c_str())};
}

// cuBLAS stores by columns, so its matrix is the transpose of ours.
Object layout(DataType type, uint64_t rows, uint64_t columns) {
  const cudaDataType code = type == DataType::F16    ? CUDA_R_16F
                            : type == DataType::Bf16 ? CUDA_R_16BF
                                                     : CUDA_R_8F_E4M3;
  return create("cublasLtMatrixLayout", code, columns, rows, static_cast<int64_t>(columns));
}

// In cuBLAS's terms it is the right input, transposed, times the left. That is the only form that FP8 has.
class Gemm {
 public:
  Gemm(Device& gpu, const GemmShape& shape, DataType input, DataType output)
      : stream_(gpu.stream()),
        left_(layout(input, shape.m, shape.k)),
        right_(layout(input, shape.n, shape.k)),
        output_(layout(output, shape.m, shape.n)),
        workspace_(gpu.allocate(kWorkspaceBytes)) {
    const int32_t transposed = 1;
    call("cublasLtMatmulDescSetAttribute", product_.get(), kTransposeFirst, &transposed, sizeof transposed);
    const Object wishes = create("cublasLtMatmulPreference");
    call("cublasLtMatmulPreferenceSetAttribute", wishes.get(), kMostWorkspace, &kWorkspaceBytes,
         sizeof kWorkspaceBytes);
    call("cublasLtMatmulPreferenceSetAttribute", wishes.get(), kReductionSchemes, &kReduceInFloat,
         sizeof kReduceInFloat);
    int found = 0;
    const int status = try_call("cublasLtMatmulAlgoGetHeuristic", handle_.get(), product_.get(), right_.get(),
                                left_.get(), output_.get(), output_.get(), wishes.get(), 1, &best_, &found);
    if (status != kNotSupported) check(status, "choosing a GEMM's kernel");
    if (found > 0) return;
    throw Unsupported(
        "cuBLAS has no kernel for this shape in {} on this GPU{}", name_of(input),
        size_of(input) == 1 ? "; FP8 needs sm_89 or later, and N and K in multiples of 16" : "");
  }

  void operator()(const std::byte* left, const std::byte* right, std::byte* output) const {
    static constexpr float kOne = 1;
    static constexpr float kZero = 0;
    call("cublasLtMatmul", handle_.get(), product_.get(), &kOne, right, right_.get(), left, left_.get(),
         &kZero, output, output_.get(), output, output_.get(), &best_.algorithm, workspace_.get(),
         kWorkspaceBytes, stream_);
  }

 private:
  kernels::Stream stream_;
  Object handle_ = create("cublasLt");
  Object product_ = create("cublasLtMatmulDesc", kComputeInFloat, CUDA_R_32F);
  Object left_;
  Object right_;
  Object output_;
  Buffer workspace_;
  Suggestion best_{};
};

}  // namespace

GemmCall prepare_cublas_gemm(Device& gpu, const GemmShape& shape, DataType input, DataType output) {
  const auto gemm = std::make_shared<const Gemm>(gpu, shape, input, output);
  const size_t version = function<size_t>("cublasLtGetVersion")();
  return {[gemm](const std::byte* left, const std::byte* right, std::byte* product) {
            (*gemm)(left, right, product);
          },
          fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100)};
}

}  // namespace ringside
