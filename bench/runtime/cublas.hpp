// Matrix products through cuBLASLt, which is loaded at its first use. Only a build with CUDA has this.
#pragma once

#include "bench/runtime/device.hpp"

namespace ringside {

// As `Device::prepare_gemm`.
GemmCall prepare_cublas_gemm(Device& gpu, const GemmShape& shape, DataType input, DataType output);

}  // namespace ringside
