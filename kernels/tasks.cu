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

template <class Task>
void launch_task(const Task& task, Grid grid, Stream stream) {
  constexpr unsigned kThreads = 128;
  constexpr size_t kMostBlocks = 16384;
  if (grid.rows == 0 || grid.columns == 0) return;
  unsigned width = 1;
  while (width < kThreads && width < grid.columns) width *= 2;
  const dim3 block(width, kThreads / width);
  const size_t across = lesser(ceil_div<size_t>(grid.columns, block.x), kMostBlocks);
  const size_t down = lesser(ceil_div<size_t>(grid.rows, block.y), kMostBlocks / across);
  launch(run_task<Task>, {dim3(across, down), block, stream}, task, grid);
}

template void launch_task(const FillInput&, Grid, Stream);
template void launch_task(const ExpectOutput&, Grid, Stream);

template void launch_task(const FillTokens&, Grid, Stream);
template void launch_task(const ExpectWords&, Grid, Stream);
template void launch_task(const ExpectRows&, Grid, Stream);
template void launch_task(const StandInExperts&, Grid, Stream);
template void launch_task(const ExpectCombined&, Grid, Stream);

template void launch_task(const MarkChoices&, Grid, Stream);
template void launch_task(const CountRows&, Grid, Stream);
template void launch_task(const PlaceChoices&, Grid, Stream);
template void launch_task(const FindScales&, Grid, Stream);
template void launch_task(const PackTokens&, Grid, Stream);
template void launch_task(const SumCounts&, Grid, Stream);
template void launch_task(const UnpackTokens&, Grid, Stream);
template void launch_task(const PackResults&, Grid, Stream);
template void launch_task(const SumResults&, Grid, Stream);

}  // namespace ringside::kernels
