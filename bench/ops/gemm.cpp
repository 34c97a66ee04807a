// gemm: every rank multiplies an M x K matrix by the transpose of an N x K one, as a linear layer does.
//
// The elements are random, with about the standard normal distribution: a GPU draws less power on plainer
// data, and runs faster. Each input repeats its rows after a prime number of them. So the host can work out
// every element of the output from a small product, and a GPU that computes wrongly does not judge itself.
#include "bench/ops/gemm.hpp"

#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "bench/ops/declare_axis.hpp"
#include "bench/ops/random.hpp"
#include "bench/ops/workload.hpp"
#include "kernels/verify/pattern.hpp"

namespace ringside {
namespace {

constexpr size_t kLeftPeriod = 127;
constexpr size_t kRightPeriod = 131;

// The rows that an input repeats.
struct Rows {
  Rows(size_t rows, size_t columns, DataType type, Random random) : bytes(rows * columns * size_of(type)) {
    for (size_t i = 0; i < rows * columns; ++i) {
      // Three even draws add up to nearly a normal one.
      const double drawn = 2 * (random.fraction() + random.fraction() + random.fraction()) - 3;
      const uint64_t bits = kernels::float_bits(drawn, type);
      std::memcpy(&bytes[i * size_of(type)], &bits, size_of(type));
      values.push_back(static_cast<float>(decode_narrow(bits, type)));
    }
  }

  std::vector<std::byte> bytes;
  std::vector<float> values;
};

// One round's inputs, and the product of their distinct rows.
struct Round {
  Round(const GemmShape& shape, DataType type, uint64_t seed)
      : left(std::min(shape.m, kLeftPeriod), shape.k, type, Random(kernels::mix(seed, 0))),
        right(std::min(shape.n, kRightPeriod), shape.k, type, Random(kernels::mix(seed, 1))),
        product(kLeftPeriod * kRightPeriod) {
    for (size_t row = 0; row * shape.k < left.values.size(); ++row) {
      for (size_t column = 0; column * shape.k < right.values.size(); ++column) {
        const float* own = &left.values[row * shape.k];
        product[row * kRightPeriod + column] =
            std::transform_reduce(own, own + shape.k, &right.values[column * shape.k], 0.0);
      }
    }
  }

  Rows left;
  Rows right;
  std::vector<double> product;
};

class GemmWorkload : public Workload {
 public:
  GemmWorkload(const Case& c, const Team& team, Device& device)
      : shape_(c.get<Gemms>().shape),
        type_(c.dtype),
        seed_(kernels::mix(c.seed, team.rank)),
        device_(device) {
    if (type_ != DataType::Bf16 && type_ != DataType::F16 && type_ != DataType::Fp8E4m3)
      throw Unsupported("gemm takes bf16, f16 and fp8_e4m3, not {}", name_of(type_));
    const GemmCall call = device.prepare_gemm(shape_, type_, output_type());
    right_ = kernels::round_up(shape_.m * shape_.k * size_of(type_), 1024);
    output_ = right_ + kernels::round_up(shape_.n * shape_.k * size_of(type_), 1024);
    const int repeats = c.get<Gemms>().repeats;
    const auto enqueue = [this, call, repeats](std::byte* slot) {
      for (int done = 0; done < repeats; ++done) call.enqueue(slot, slot + right_, slot + output_);
    };
    outline_.work = LocalCall{.enqueue = enqueue,
                              .resolved = {{"cublas", call.version}},
                              .calls_ahead = static_cast<size_t>(kMostGemmRepeats / repeats)};
    outline_.set_phases({"gemm"});
    outline_.volume.rates = {
        {"tflop_s", 2.0 * repeats * static_cast<double>(shape_.m * shape_.n * shape_.k) / 1e6}};
    outline_.slot_bytes = output_ + kernels::round_up(shape_.m * shape_.n * sizeof(uint16_t), 1024);
    outline_.has_skew = false;
  }

  void fill(std::byte* slot, int round) override {
    const Round& data = data_of(round);
    repeat(slot, shape_.m * shape_.k * size_of(type_), data.left.bytes);
    repeat(slot + right_, shape_.n * shape_.k * size_of(type_), data.right.bytes);
    const size_t output_bytes = shape_.m * shape_.n * sizeof(uint16_t);
    const std::vector nans(std::min<size_t>(output_bytes, 1 << 20), std::byte{0xff});
    repeat(slot + output_, output_bytes, nans);
  }

  // The output is rounded once, but its sum may be taken in any order, and FP8's in fewer bits than a
  // float's.
  void check(std::byte* slot, int round, kernels::Mismatch* found) override {
    const std::vector<double>& product = data_of(round).product;
    const double typical = std::sqrt(static_cast<double>(shape_.k));
    std::vector<float> value_of(1 << 16);
    for (size_t bits = 0; bits < value_of.size(); ++bits)
      value_of[bits] = static_cast<float>(decode_narrow(bits, output_type()));

    kernels::Mismatch own{};
    device_.copy(&own, found, sizeof own);
    std::vector<uint16_t> rows(std::min(shape_.m, kLeftPeriod) * shape_.n);
    for (size_t first = 0; first < shape_.m * shape_.n; first += rows.size()) {
      const size_t count = std::min(rows.size(), shape_.m * shape_.n - first);
      device_.copy(rows.data(), slot + output_ + first * sizeof(uint16_t), count * sizeof(uint16_t));
      device_.synchronize();
      for (size_t row = 0; row * shape_.n < count; ++row) {
        for (size_t column = 0; column < shape_.n; ++column) {
          const double expected = product[row * kRightPeriod + column % kRightPeriod];
          const size_t at = row * shape_.n + column;
          if (std::abs(value_of[rows[at]] - expected) <= std::abs(expected) / 128 + typical / 256) continue;
          own.note(0, output_type(), first + at, kernels::float_bits(expected, output_type()), rows[at]);
        }
      }
    }
    device_.copy(found, &own, sizeof own);
  }

  [[nodiscard]] std::string tensor_name(size_t /*step*/, uint32_t /*tensor*/) const override {
    return "product";
  }

 private:
  [[nodiscard]] DataType output_type() const { return type_ == DataType::F16 ? type_ : DataType::Bf16; }

  const Round& data_of(int round) {
    if (std::exchange(round_, round) != round)
      data_ = std::make_unique<Round>(shape_, type_, kernels::mix(seed_, round));
    return *data_;
  }

  // Fills device memory with copies of `pattern`, doubling what is there with each copy.
  void repeat(std::byte* to, size_t bytes, const std::vector<std::byte>& pattern) {
    device_.copy(to, pattern.data(), pattern.size());
    for (size_t done = pattern.size(); done < bytes; done *= 2)
      device_.copy(to + done, to, std::min(done, bytes - done));
  }

  GemmShape shape_;
  DataType type_;
  uint64_t seed_;
  Device& device_;
  size_t right_ = 0;  // offsets in a slot, which starts with the left input
  size_t output_ = 0;
  int round_ = -1;
  std::unique_ptr<Round> data_;  // of that round
};

std::vector<Axis> gemm_axes() {
  return {text_axis(
      {.name = "shape", .help = "of a GEMM, as MxNxK", .role = Role::Lead, .innermost = true}, &Gemms::shape,
      [](std::string_view text, AxisFiles&) { return parse_gemm_shape(text); }, show_gemm_shape)};
}

}  // namespace

GemmShape parse_gemm_shape(std::string_view text) {
  const std::string lower_case = canonical_name(text);
  const auto parts = split(lower_case, 'x');
  expect_form(parts.size() == 3 && text.find('-') == std::string_view::npos, text,
              "MxNxK, as in 4096x4096x4096");
  const auto side = [&](size_t i) { return static_cast<size_t>(parse_whole(parts[i], 1, kLargestGemmSide)); };
  return {side(0), side(1), side(2)};
}

std::string show_gemm_shape(const GemmShape& shape) {
  return fmt::format("{}x{}x{}", shape.m, shape.n, shape.k);
}

std::optional<Gemms> parse_beside(std::string_view text) {
  const auto parts = split(text, ':');
  const bool is_none = index_of_name("beside", parts[0], name_list("none", "gemm")) == 0;
  expect_form(is_none ? parts.size() == 1 : parts.size() == 2 || parts.size() == 3, text,
              "none, gemm:MxNxK or gemm:MxNxK:REPEATS");
  if (is_none) return std::nullopt;
  return Gemms{parse_gemm_shape(parts[1]),
               parts.size() == 3 ? static_cast<int>(parse_whole(parts[2], 1, kMostGemmRepeats)) : 1};
}

std::string show_beside(const std::optional<Gemms>& gemms) {
  if (!gemms) return "none";
  const std::string once = "gemm:" + show_gemm_shape(gemms->shape);
  return gemms->repeats == 1 ? once : fmt::format("{}:{}", once, gemms->repeats);
}

Case gemms_beside(const Case& c, const Gemms& gemms) {
  return {.ranks = c.ranks,
          .op = Op::Gemm,
          .backend = BackendKind::Local,
          .memory = c.memory,
          .dtype = op_type(Op::Gemm).dtype,
          .own = gemms,
          .sampling = c.sampling};
}

OpType gemm_op() {
  return {.name = "gemm",
          .reach = Reach::OneRank,
          .dtype = DataType::Bf16,
          .axes = gemm_axes,
          .shared = [](const Case&) { return SharedAxes{.dtype = true}; },
          .lead =
              [](const Case& c) {
                return Fields{{"shape", show_gemm_shape(c.get<Gemms>().shape)}};
              },
          .workload = construct<GemmWorkload>};
}

}  // namespace ringside
