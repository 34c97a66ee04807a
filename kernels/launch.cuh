// A checked kernel launch.
#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda_check.hpp"
#include "kernels/portable.hpp"

namespace ringside::kernels {

struct Launch {
  dim3 blocks;
  dim3 threads;
  Stream stream;
  bool early = false;  // may become resident while the kernel before it runs; see signalling.cuh
};

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Launch& how, const Arguments&... arguments) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{how.blocks, how.threads, 0, how.stream, &early, how.early ? 1U : 0U};
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

}  // namespace ringside::kernels
