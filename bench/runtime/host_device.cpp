#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "bench/runtime/device.hpp"
#include "bench/runtime/world.hpp"

namespace ringside {
namespace {

constexpr size_t kPageBytes = 4096;

// The tightest limit on this process's control group and those above it, as under Slurm or in a container.
size_t group_limit_bytes() {
  size_t least = SIZE_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string path = line.substr(3) + "/"; !path.empty(); path.resize(path.rfind('/'))) {
      if (size_t limit = 0; std::ifstream("/sys/fs/cgroup" + path + "/memory.max") >> limit)
        least = std::min(least, limit);
    }
    if (size_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) least = std::min(least, limit);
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
    void* data =
        bytes <= share ? std::aligned_alloc(kPageBytes, kernels::round_up(bytes + 1, kPageBytes)) : nullptr;
    if (data == nullptr) {
      throw Unsupported(
          fmt::format("does not fit in host memory: a rank needs {} MiB and its share is {} MiB", bytes >> 20,
                      share >> 20));
    }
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
