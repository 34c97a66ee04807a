// NCCL's versions, as the numbers that it gives. NCCL EP numbers its own alike.
#pragma once

#include <fmt/core.h>

#include <string>

namespace ringside {

constexpr int nccl_version(int minor) { return 20000 + 100 * minor; }

inline std::string nccl_version_text(int version) {
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

// Why device code that was compiled with one version's headers cannot run on a library, or an empty string.
// `built` is 0 where there is no such code.
inline std::string device_code_mismatch(int built, int loaded) {
  if (built == 0) return "this build has no network module, which needs the headers of NCCL 2.30.7 or later";
  const bool runs_on_later = built >= nccl_version(31);
  if (loaded == built || (runs_on_later && loaded > built)) return {};
  return fmt::format("this build's network module needs NCCL {}{}, and the library is {}",
                     nccl_version_text(built), runs_on_later ? " or later" : " exactly",
                     nccl_version_text(loaded));
}

}  // namespace ringside
