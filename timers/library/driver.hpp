// The CUDA driver, loaded at run time. The program's own CUDA runtime sits on the same one, whatever its
// version, so this library needs no runtime and creates no context.
#pragma once

namespace ringside::timers {

// Throws Failure, with the reason, where there is none.
void require_gpu();

// Waits for the calling thread's context, and for the primary context of each GPU that has one.
void synchronize_contexts();

}  // namespace ringside::timers
