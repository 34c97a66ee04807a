#include "bench/runtime/gpu.hpp"
#include "bench/runtime/world.hpp"

namespace ringside {

std::vector<std::string> visible_gpu_uuids() { throw Unsupported("this build has no CUDA"); }

std::unique_ptr<Gpu> open_gpu(int /*index*/, double /*patience_s*/) {
  throw std::logic_error("this build has no GPU to open");
}

}  // namespace ringside
