// The choices that shape an expert exchange. docs/expert-parallel.md defines each.
#pragma once

#include <cstdint>

namespace ringside::kernels {

enum class ExpertLayout : uint8_t { ExpertMajor, RankMajor, Flat };
enum class DispatchType : uint8_t { Bf16, Fp8E4m3 };
enum class ScaleRule : uint8_t { Exact, PowerOfTwo };
enum class CombineMode : uint8_t { RankLocalReduce, DirectSend };

}  // namespace ringside::kernels
