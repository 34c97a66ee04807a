#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "bench/model/errors.hpp"
#include "bench/runtime/device.hpp"

namespace ringside {
namespace {

constexpr size_t kPageBytes = 4096;

// The tightest limit on this process's control group and those above it, as under Slurm or in a container.
size_t group_limit_bytes() {
  size_t least = SIZE_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(3);; group = group.parent_path()) {
      if (size_t limit = 0; std::ifstream("/sys/fs/cgroup" / group.relative_path() / "memory.max") >> limit)
        least = std::min(least, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

// Linux grants more than it has and kills the process later, so an allocation's success says nothing.
size_t available_bytes() {
  static const size_t limit = group_limit_bytes();
  std::ifstream table("/proc/meminfo");
  for (std::string word; table >> word;) {
    if (size_t kibibytes = 0; word == "MemAvailable:" && table >> kibibytes)
      return std::min(kibibytes << 10, limit);
  }
  return limit;
}

class HostDevice : public Device {
 public:
  explicit HostDevice(int ranks_on_host) : ranks_on_host_(ranks_on_host) {}

  Buffer allocate(size_t bytes) override {
    const size_t share = available_bytes() / 4 * 3 / ranks_on_host_;  // MPI needs room of its own
    const auto refusal = [&](const std::string& why) {
      return Unsupported("does not fit in host memory: a rank needs {} MiB and {}", bytes >> 20, why);
    };
    if (bytes > share) throw refusal(fmt::format("its share is {} MiB", share >> 20));
    void* data = std::aligned_alloc(kPageBytes, kernels::round_up(bytes + 1, kPageBytes));
    if (data == nullptr) throw refusal("the system refused");
    return {static_cast<std::byte*>(data), std::free};
  }

  void copy(void* to, const void* from, size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  void zero(void* data, size_t bytes) override { std::memset(data, 0, bytes); }
  void synchronize() override {}

  [[nodiscard]] size_t cache_bytes() const override {
    constexpr long kLeastAssumed = 32 << 20;
    return static_cast<size_t>(std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), kLeastAssumed));
  }

  void evict_cache() override {
    constexpr size_t kLineBytes = 64;
    filler_.resize(2 * cache_bytes(), 1);
    const volatile char* data = filler_.data();
    for (size_t at = 0; at < filler_.size(); at += kLineBytes) static_cast<void>(data[at]);
  }

  GemmCall prepare_gemm(const GemmShape& /*shape*/, DataType /*input*/, DataType /*output*/) override {
    throw Unsupported("gemm needs a GPU, and this case is on host memory");
  }

  [[nodiscard]] Gpu* gpu() override { return nullptr; }
  [[nodiscard]] kernels::Stream stream() const override { return nullptr; }

 private:
  size_t ranks_on_host_;
  std::vector<char> filler_;
};

}  // namespace

std::unique_ptr<Device> make_host_device(int ranks_on_host) {
  return std::make_unique<HostDevice>(ranks_on_host);
}

}  // namespace ringside
