// The settings and versions that a report records.
#pragma once

#include <string_view>

#include "bench/model/secrets.hpp"

namespace ringside {

// The tuning variables of the environment, and of NCCL's own files, by name and without secrets.
Fields recorded_settings();

// A variable's true value as NCCL finds it: in the environment, or else in its files. Empty where unset.
std::string nccl_setting(std::string_view name);

// Of Ringside, the compiler, MPI, the kernel and the NVIDIA driver.
Fields host_versions();

}  // namespace ringside
