#include "bench/cli/command.hpp"

#include <fmt/core.h>

#include "bench/backends/nccl/nccl_version.hpp"
#include "bench/backends/peer/rails/rails.hpp"
#include "bench/model/build.hpp"
#include "bench/runtime/settings.hpp"
#include "bench/system/host.hpp"

#ifdef RINGSIDE_WITH_CUDA
#include <cuda_runtime_api.h>

#include "bench/backends/nccl/nccl_library.hpp"
#endif

namespace ringside {
namespace {

#ifdef RINGSIDE_WITH_CUDA

std::string cuda_text() { return fmt::format("{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10); }

std::string nccl_text() {
  try {
    const NcclLibrary library(variable("RINGSIDE_NCCL"));
    return fmt::format("{} ({})", library.version_text(), library.path);
  } catch (const std::exception& error) {
    return fmt::format("none ({})", error.what());
  }
}

#else

std::string cuda_text() { return "none (this build has no CUDA)"; }
std::string nccl_text() { return cuda_text(); }

#endif

std::string network_text() {
  return rails_nccl_version() == 0 ? "none" : "for NCCL " + nccl_version_text(rails_nccl_version());
}

}  // namespace

std::string version_text() {
  const std::string_view version = build_version();
  const size_t plus = version.find('+');
  return fmt::format("ringside {}\ncommit: {}\nCUDA: {}\nMPI: {}\nNCCL: {}\nnetwork module: {}\n", version,
                     plus == std::string_view::npos ? "unknown" : version.substr(plus + 1), cuda_text(),
                     field_text(host_versions(), "mpi"), nccl_text(), network_text());
}

}  // namespace ringside
