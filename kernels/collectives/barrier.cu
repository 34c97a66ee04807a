// One block tells every peer that it has arrived, and waits to hear the same from each.
#include "kernels/collectives/collectives.hpp"
#include "kernels/signalling.cuh"

namespace ringside::kernels {

struct NoWork {};

__global__ void barrier(const __grid_constant__ Channel channel, NoWork) {
  const Call call(channel);
  call.arrive(Stage::Entry);
  call.wait(Stage::Entry);
  call.end();
}

void launch_barrier(const Channel& channel, Stream stream) {
  launch_call(barrier, channel, {1, kFewestThreads}, NoWork{}, stream);
}

bool launches_can_overlap() {
  constexpr int kFirstToCaptureIt = 12030;  // into a graph
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, barrier), "loading the kernels for this GPU");
  return CUDART_VERSION >= kFirstToCaptureIt && attributes.ptxVersion >= 90;
}

}  // namespace ringside::kernels
