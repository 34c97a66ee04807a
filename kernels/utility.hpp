// Small kernels that set the stage for a measurement.
#pragma once

#include "kernels/portable.hpp"

namespace ringside::kernels {

// Holds the stream until the host sets `*word` to `ticket`. At the deadline it sets `*expired` and lets go.
void launch_gate(const uint32_t* word, uint32_t ticket, uint64_t patience_ns, uint32_t* expired,
                 Stream stream);

// Reads a buffer that is larger than the L2 cache. Reading leaves no dirty lines to write back later.
void launch_evict(std::byte* buffer, size_t bytes, Stream stream);

// Spins for a known time, against which a timer can be checked.
void launch_spin(uint64_t duration_ns, Stream stream);

}  // namespace ringside::kernels
