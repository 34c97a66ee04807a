#include "kernels/launch.cuh"
#include "kernels/memory.cuh"
#include "kernels/utility.hpp"

namespace ringside::kernels {

__global__ void gate(const uint32_t* word, uint32_t ticket, uint64_t patience_ns, uint32_t* expired) {
  const uint64_t start_ns = clock_ns();
  while (load_relaxed(word) != ticket) {
    if (clock_ns() - start_ns > patience_ns) return store_relaxed(expired, 1U);
  }
}

__global__ void evict(uint4* buffer, size_t vectors) {
  const size_t index = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  if (index >= vectors) return;
  const uint4 value = load_data(buffer + index);
  if ((value.x & value.y & value.z & value.w) == ~0U) buffer[index] = {};  // keeps the load alive
}

__global__ void spin(uint64_t duration_ns) {
  const uint64_t start_ns = clock_ns();
  while (clock_ns() - start_ns < duration_ns) {
  }
}

void launch_gate(const uint32_t* word, uint32_t ticket, uint64_t patience_ns, uint32_t* expired,
                 Stream stream) {
  launch(gate, {1, 1, stream}, word, ticket, patience_ns, expired);
}

void launch_evict(std::byte* buffer, size_t bytes, Stream stream) {
  constexpr size_t kThreads = 512;
  const size_t vectors = bytes / sizeof(uint4);
  launch(evict, {dim3(ceil_div(vectors, kThreads)), kThreads, stream}, reinterpret_cast<uint4*>(buffer),
         vectors);
}

void launch_spin(uint64_t duration_ns, Stream stream) { launch(spin, {1, 1, stream}, duration_ns); }

}  // namespace ringside::kernels
