// gemm's data and its check, on a host that multiplies as the definition says.
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "bench/config/plan.hpp"
#include "bench/ops/backend_table.hpp"
#include "bench/ops/workload.hpp"
#include "kernels/verify/pattern.hpp"
#include "tests/unit/teams.hpp"

namespace ringside {
namespace {

double element(const std::byte* data, size_t index, DataType type) {
  uint64_t bits = 0;
  std::memcpy(&bits, data + index * size_of(type), size_of(type));
  return decode_narrow(bits, type);
}

class MultiplyingHost : public Device {
 public:
  Buffer allocate(size_t bytes) override { return {static_cast<std::byte*>(std::malloc(bytes)), std::free}; }
  void copy(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  void zero(void* data, size_t bytes) override { std::memset(data, 0, bytes); }
  void synchronize() override {}
  [[nodiscard]] size_t cache_bytes() const override { return 0; }
  void evict_cache() override {}
  [[nodiscard]] Gpu* gpu() override { return nullptr; }
  [[nodiscard]] kernels::Stream stream() const override { return nullptr; }

  GemmCall prepare_gemm(const GemmShape& shape, DataType input, DataType output) override {
    return {[=, this](const std::byte* left, const std::byte* right, std::byte* product) {
      last_left = left;
      last_product = kernels::as<uint16_t>(product);
      for (size_t i = 0; i < shape.m * shape.n; ++i) {
        float sum = 0;
        for (size_t k = 0; k < shape.k - terms_left_out; ++k)
          sum += static_cast<float>(element(left, i / shape.n * shape.k + k, input) *
                                    element(right, i % shape.n * shape.k + k, input));
        last_product[i] = kernels::float_bits(sum, output);
      }
    }};
  }

  size_t terms_left_out = 0;
  const std::byte* last_left = nullptr;
  uint16_t* last_product = nullptr;
};

class Gemm : public testing::TestWithParam<const char*> {
 protected:
  static constexpr size_t kRows = 140;  // both are past the number after which an input repeats
  static constexpr size_t kColumns = 135;

  static Case planned() {
    const SweepRequest request{.flags = {{"op", "gemm"}, {"shape", "140x135x16"}, {"dtype", GetParam()}}};
    return make_plan(request, {.backends = backends_for(false)}, {}).cases.at(0).spec;
  }

  void multiply(int round) {
    workload->fill(slot.get(), round);
    std::get<LocalCall>(workload->outline().work).enqueue(slot.get());
  }

  kernels::Mismatch check(int round) {
    kernels::Mismatch found{};
    workload->check(slot.get(), round, &found);
    return found;
  }

  MultiplyingHost host;
  const Case c = planned();
  const std::unique_ptr<Workload> workload = make_workload(c, lone_rank(), host);
  const Buffer slot = host.allocate(workload->outline().slot_bytes);
};

TEST_P(Gemm, TheRightProductPassesAndOneWrongElementShows) {
  multiply(0);
  EXPECT_EQ(check(0).count, 0);
  const size_t last = kRows * kColumns - 1;
  host.last_product[last] ^= 0x4000;  // the exponent's top bit
  EXPECT_EQ(check(0).count, 1);
  EXPECT_EQ(check(0).index, last);
}

TEST_P(Gemm, NoProductAStaleOneAndALostTermAllShow) {
  workload->fill(slot.get(), 0);
  EXPECT_EQ(check(0).count, kRows * kColumns);
  multiply(0);
  EXPECT_GT(check(1).count, kRows * kColumns * 9 / 10);
  host.terms_left_out = 1;
  multiply(1);
  EXPECT_GT(check(1).count, kRows * kColumns * 3 / 4);
}

TEST_P(Gemm, TheDataIsAboutStandardNormalAndTheRateCountsTwoOperationsATerm) {
  multiply(0);
  const size_t count = kRows * 16;
  double sum = 0;
  double squares = 0;
  for (size_t i = 0; i < count; ++i) {
    sum += element(host.last_left, i, c.dtype);
    squares += std::pow(element(host.last_left, i, c.dtype), 2);
  }
  EXPECT_NEAR(sum / count, 0, 0.1);
  EXPECT_NEAR(squares / count, 1, 0.1);
  EXPECT_DOUBLE_EQ(workload->outline().volume.rates.at(0).in_one_us, 0.6048);
}

INSTANTIATE_TEST_SUITE_P(EveryType, Gemm, testing::Values("bf16", "f16", "fp8_e4m3"));

}  // namespace
}  // namespace ringside
