// What an ordinary run's cases say outright: missed expectations, a soak's findings, throttled GPUs, a fall
// back on sockets, and cases that have no result.
#pragma once

#include "bench/model/pairs.hpp"
#include "bench/model/result.hpp"

namespace ringside {

Diagnosis findings_of_cases(const Report& report);

}  // namespace ringside
