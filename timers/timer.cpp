#include "timers/timer.hpp"

#ifdef RINGSIDE_WITH_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace ringside::timers {

void Timer::begin([[maybe_unused]] const char* label, CUstream_st* stream) {
#ifdef RINGSIDE_WITH_CUDA
  nvtxRangePushA(label);
#endif
  start(stream);
}

void Timer::end() {
  stop();
#ifdef RINGSIDE_WITH_CUDA
  nvtxRangePop();
#endif
}

}  // namespace ringside::timers
