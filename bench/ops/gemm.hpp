// GEMMs, as an operation of their own and beside another.
#pragma once

#include "bench/ops/op.hpp"

namespace ringside {

inline constexpr int64_t kLargestGemmSide = 1 << 18;

// All of a call's GEMMs wait on a stream that has not started, and it has room for about a thousand launches.
inline constexpr int kMostGemmRepeats = 256;

// "MxNxK". Throws InputError.
GemmShape parse_gemm_shape(std::string_view text);
std::string show_gemm_shape(const GemmShape& shape);

// A value of the axis `beside`. Throws InputError.
std::optional<Gemms> parse_beside(std::string_view text);
std::string show_beside(const std::optional<Gemms>& gemms);

// The case that runs `gemms` beside `c`, and is timed as that is.
Case gemms_beside(const Case& c, const Gemms& gemms);

}  // namespace ringside
