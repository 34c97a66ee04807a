#include "bench/runtime/gpu.hpp"
#include "bench/runtime/world.hpp"

namespace ringside {

std::unique_ptr<Gpu> open_gpu(int /*local_rank*/, double /*patience_s*/) {
  throw Unsupported("this build has no CUDA");
}

}  // namespace ringside
