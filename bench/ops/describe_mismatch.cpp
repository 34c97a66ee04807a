// A wrong element as text, in its own type and as bits.
#include <fmt/core.h>

#include <cmath>

#include "bench/ops/workload.hpp"
#include "kernels/verify/pattern.hpp"

namespace ringside {
namespace {

std::string value_text(uint64_t bits, DataType type) {
  if (type == DataType::F64) return fmt::format("{}", kernels::bits_as<double>(bits));
  if (type == DataType::F32) return fmt::format("{}", kernels::bits_as<float>(static_cast<uint32_t>(bits)));
  if (is_float(type)) return fmt::format("{:g}", decode_narrow(bits, type));
  const size_t spare_bits = 64 - 8 * size_of(type);
  return is_signed(type) ? std::to_string(static_cast<int64_t>(bits << spare_bits) >> spare_bits)
                         : std::to_string(bits);
}

}  // namespace

double decode_narrow(uint64_t bits, DataType type) {
  const kernels::FloatFormat format = format_of(type);
  const int width = format.exponent_bits + format.mantissa_bits;
  const auto magnitude = static_cast<uint32_t>(bits) & ((1U << width) - 1);
  if (magnitude > format.largest) return std::nan("");
  const auto exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const uint32_t one = 1U << format.mantissa_bits;
  const double value =
      std::ldexp(magnitude % one + (exponent == 0 ? 0 : one),
                 std::max(exponent, 1) + 1 - (1 << (format.exponent_bits - 1)) - format.mantissa_bits);
  return bits >> width != 0 ? -value : value;
}

std::string describe_mismatch(const kernels::Mismatch& mismatch) {
  const auto show = [&](uint64_t bits) {
    return fmt::format("{} (0x{:0{}x})", value_text(bits, mismatch.type), bits, 2 * size_of(mismatch.type));
  };
  return fmt::format("[{}]: expected {}, got {}", mismatch.index, show(mismatch.expected_bits),
                     show(mismatch.actual_bits));
}

}  // namespace ringside
