// Turns a CUDA runtime error into an exception.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "kernels/cuda_error.hpp"

namespace ringside::kernels {

inline void check_cuda(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next call would report it again
  throw CudaError(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status));
}

}  // namespace ringside::kernels
