#include "kernels/expert/packed_combine.hpp"
#include "kernels/expert/packed_dispatch.hpp"
#include "kernels/launch.cuh"
#include "kernels/verify/collective_tasks.hpp"
#include "kernels/verify/expert_tasks.hpp"

namespace ringside::kernels {

template <class Task>
__global__ void run_task(const __grid_constant__ Task task, Grid grid) {
  for (size_t row = blockIdx.y * size_t{blockDim.y} + threadIdx.y; row < grid.rows;
       row += size_t{gridDim.y} * blockDim.y) {
    for (size_t column = blockIdx.x * size_t{blockDim.x} + threadIdx.x; column < grid.columns;
         column += size_t{gridDim.x} * blockDim.x) {
      task(row, column);
    }
  }
}

void launch_task(AnyTask task, Grid grid, Stream stream) {
  constexpr unsigned kThreads = 128;
  constexpr size_t kMostBlocks = 16384;
  if (grid.rows == 0 || grid.columns == 0) return;
  unsigned width = 1;
  while (width < kThreads && width < grid.columns) width *= 2;
  const dim3 block(width, kThreads / width);
  const size_t across = lesser(ceil_div<size_t>(grid.columns, block.x), kMostBlocks);
  const size_t down = lesser(ceil_div<size_t>(grid.rows, block.y), kMostBlocks / across);
  const auto launch_kernel = [&]<class Task>(const Task* known) {
    launch(run_task<Task>, {dim3(across, down), block, stream}, *known, grid);
  };
  std::visit(launch_kernel, task);
}

}  // namespace ringside::kernels
