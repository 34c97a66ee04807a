#include "bench/runtime/machine.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "bench/system/host.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

bool has_gpu_on_pci_bus(const std::string& root) {
  constexpr std::string_view kNvidia = "0x10de";
  constexpr std::string_view kDisplayController = "0x03";
  std::error_code no_bus;
  for (const fs::path& device : fs::directory_iterator(root + "/sys/bus/pci/devices", no_bus)) {
    if (first_in(device / "vendor") == kNvidia && first_in(device / "class").starts_with(kDisplayController))
      return true;
  }
  return false;
}

// The CUDA Toolkit has a stub of the same name, for linking on machines without a driver.
bool has_driver_library() {
  constexpr int kStubLibrary = 34;
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) return false;
  const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(library, "cuDriverGetVersion"));
  int version = 0;
  return get_version == nullptr || get_version(&version) != kStubLibrary;
}

}  // namespace

int choose_gpu(std::span<const GpuView> views, int rank) {
  const GpuView& own = views[rank];
  const auto earlier = std::ranges::count_if(views.first(rank), [&](const GpuView& other) {
    return other.host == own.host && other.digest == own.digest;
  });
  return static_cast<int>(earlier % own.count);
}

std::string sharing_problem(std::span<const GpuInfo> gpus) {
  if (gpus.empty()) return {};
  const auto sharers = [](const GpuInfo& gpu) { return gpu.ranks.size(); };
  const auto who_shares = [](const GpuInfo& gpu) {
    return fmt::format("ranks {} share the GPU {} of {}", fmt::join(gpu.ranks, ", "), gpu.pci_bus_id,
                       gpu.host);
  };
  const GpuInfo& fullest = *std::ranges::max_element(gpus, {}, sharers);
  const GpuInfo& emptiest = *std::ranges::min_element(gpus, {}, sharers);
  if (sharers(fullest) != sharers(emptiest)) {
    return fmt::format(
        "{}, while other GPUs have {} each. Its ranks found {} GPUs there: it may have lost one, or have "
        "been given too many ranks",
        who_shares(fullest), sharers(emptiest), std::ranges::count(gpus, fullest.host, &GpuInfo::host));
  }
  for (const GpuInfo& gpu : gpus) {
    if (sharers(gpu) == 1 || gpu.mps) continue;
    return who_shares(gpu) +
           " without MPS, so they would take turns and each call would take milliseconds. Give each rank a "
           "GPU, or put scripts/with-mps in front of mpirun";
  }
  return {};
}

bool has_nvidia_hardware(const std::string& root) {
  std::error_code unreadable;
  return fs::exists(root + "/proc/driver/nvidia", unreadable) ||
         fs::exists(root + "/dev/nvidiactl", unreadable) || has_gpu_on_pci_bus(root) || has_driver_library();
}

}  // namespace ringside
