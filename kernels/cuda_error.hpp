// What `check_cuda` throws. Code that is built without CUDA may catch it too.
#pragma once

#include <stdexcept>

namespace ringside::kernels {

class CudaError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ringside::kernels
