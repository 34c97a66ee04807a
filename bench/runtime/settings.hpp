// The settings and versions that a report records.
#pragma once

#include <string_view>

#include "bench/model/fields.hpp"

namespace ringside {

// Whether a variable tunes NCCL, UCX, MPI or CUDA, and cannot hold a launcher's key, token or address.
bool is_recorded_setting(std::string_view name);

// Those variables from the environment, and from NCCL's own files, by name.
Fields recorded_settings();

// A recorded variable's value as NCCL finds it: in the environment, or else in its files. Empty where unset.
std::string nccl_setting(std::string_view name);

// Of Ringside, the compiler, MPI, the kernel and the NVIDIA driver.
Fields host_versions();

}  // namespace ringside
