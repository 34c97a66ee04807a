#include "timers/library/failure.hpp"
#include "timers/library/recording.hpp"

namespace ringside::timers {

std::unique_ptr<Recording> start_recording(Recording::Detail /*detail*/) {
  throw no_gpu("this build has no CUDA");
}

}  // namespace ringside::timers
