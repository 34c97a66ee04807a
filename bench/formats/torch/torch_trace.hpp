// Reads the trace that torch.profiler writes for one rank.
#pragma once

#include <filesystem>
#include <functional>

#include "bench/model/job_trace.hpp"

namespace ringside {

inline constexpr size_t kLargestTraceBytes = size_t{8} << 30;  // once decompressed

// By how a regular file begins, gzipped or not. A pipe is never taken for one, since it can be read only
// once.
bool is_torch_trace(const std::filesystem::path& file);

// Each throws InputError. `more_text` gives the next piece of the file, and nothing at its end.
Trace read_torch_trace(const std::filesystem::path& file);
Trace read_torch_trace(const std::function<std::string_view()>& more_text, const std::string& source);

}  // namespace ringside
