#include "bench/runtime/error_counters.hpp"

#include <algorithm>
#include <filesystem>

#include "bench/runtime/machine.hpp"
#include "bench/runtime/nvml_library.hpp"
#include "bench/runtime/parcel.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

struct GpuCounter {
  unsigned field;  // of nvmlDeviceGetFieldValues
  const char* name;
  bool grave = false;
  unsigned links = 1;  // where the driver counts for each link by itself
};

constexpr unsigned kLinksOfNvlink5 = 18;

constexpr std::array kGpuCounters{GpuCounter{3, "corrected ECC errors"},
                                  GpuCounter{4, "uncorrected ECC errors", true},
                                  GpuCounter{144, "rows of memory that wait to be remapped", true},
                                  GpuCounter{145, "failures to remap a row of memory", true},
                                  GpuCounter{94, "PCIe replays"},
                                  GpuCounter{38, "NVLink CRC errors in flits"},
                                  GpuCounter{45, "NVLink CRC errors in data"},
                                  GpuCounter{52, "NVLink replays"},
                                  GpuCounter{59, "NVLink recoveries"},
                                  GpuCounter{208, "NVLink receive errors", false, kLinksOfNvlink5},
                                  GpuCounter{214, "failed NVLink recoveries", true, kLinksOfNvlink5},
                                  GpuCounter{215, "NVLink recovery events", false, kLinksOfNvlink5}};

struct NicCounter {
  const char* file;
  bool grave = false;
  int64_t most = INT64_MAX;  // InfiniBand's stop there
};

// Discards and timeouts are left out: a sound fabric under load has them too.
constexpr std::array kPortCounters{NicCounter{"counters/link_downed", true, 255},
                                   NicCounter{"counters/link_error_recovery", false, 255},
                                   NicCounter{"counters/symbol_error", false, 65535},
                                   NicCounter{"counters/port_rcv_errors", false, 65535},
                                   NicCounter{"counters/local_link_integrity_errors", false, 15},
                                   NicCounter{"counters/excessive_buffer_overrun_errors", false, 15}};
constexpr std::array kInterfaceCounters{NicCounter{"carrier_down_count", true},
                                        NicCounter{"statistics/rx_errors"},
                                        NicCounter{"statistics/tx_errors"}};

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), fs::directory_iterator()};
}

// Returns whether it found any.
bool add_counters(const fs::path& folder, const std::string& nic, std::span<const NicCounter> known,
                  CounterReading& reading) {
  bool found = false;
  for (const auto& [file, grave, most] : known) {
    int64_t value = 0;
    if (!(std::ifstream(folder / file) >> value)) continue;
    reading.counters.push_back({.nic = nic,
                                .name = fs::path(file).filename(),
                                .grave = grave,
                                .after = value,
                                .is_full = value == most});
    found = true;
  }
  return found;
}

}  // namespace

CounterReading read_gpu_counters(const char* uuid) {
  const Nvml nvml;
  Nvml::Handle gpu = nullptr;
  CounterReading reading;
  if (!nvml.call("nvmlDeviceGetHandleByUUID", uuid, &gpu)) return reading;
  for (const auto& [field, name, grave, links] : kGpuCounters) {
    std::optional<uint64_t> sum;
    for (unsigned link = 0; link < links; ++link) {
      if (const std::optional<uint64_t> value = nvml.field(gpu, field, link)) sum = sum.value_or(0) + *value;
    }
    if (sum) reading.counters.push_back({.name = name, .grave = grave, .after = static_cast<int64_t>(*sum)});
  }
  return reading;
}

CounterReading read_nic_counters(const std::string& root) {
  CounterReading reading;
  for (const fs::path& device : entries_of(root + "/sys/class/infiniband")) {
    const std::vector<fs::path> ports = entries_of(device / "ports");
    bool found = false;
    for (const fs::path& port : ports) {
      const std::string name =
          device.filename().string() + (ports.size() > 1 ? ":" + port.filename().string() : "");
      found |= add_counters(port, name, kPortCounters, reading);
    }
    reading.lacks_some |= !found;
  }
  for (const fs::path& interface : entries_of(root + "/sys/class/net")) {
    const std::string name = interface.filename();
    if (name != "lo" && add_counters(interface, name, kInterfaceCounters, reading))
      reading.sent_bytes[name] = first_in<int64_t>(interface / "statistics/tx_bytes");
  }
  return reading;
}

std::optional<std::vector<ErrorCounter>> raised_counters(const CounterReading& before,
                                                         const CounterReading& after) {
  constexpr int64_t kLeastSentBytes = 1 << 20;
  const auto is_idle = [&](const std::string& nic) {
    return before.sent_bytes.contains(nic) && after.sent_bytes.contains(nic) &&
           after.sent_bytes.at(nic) - before.sent_bytes.at(nic) < kLeastSentBytes;
  };
  std::vector<ErrorCounter> raised;
  bool any_read = false;
  for (ErrorCounter counter : after.counters) {
    const auto earlier = std::ranges::find_if(before.counters, [&](const ErrorCounter& each) {
      return each.nic == counter.nic && each.name == counter.name;
    });
    if (earlier == before.counters.end() || is_idle(counter.nic)) continue;
    any_read = true;
    counter.before = earlier->after;
    // A NIC's link goes down at every boot, but a GPU's grave error stands until it is reset.
    const bool stands = counter.nic.empty() && counter.grave && counter.after > 0;
    if (counter.after > counter.before || stands || counter.is_full) raised.push_back(std::move(counter));
  }
  if (raised.empty() && (!any_read || after.lacks_some)) return {};
  return raised;
}

ErrorWatch::ErrorWatch(const Machine& machine)
    : machine_(machine), gpu_before_(read_own_gpu()), nics_before_(read_own_nics()) {}

CounterReading ErrorWatch::read_own_gpu() const {
  const int rank = machine_.world().rank();
  if (machine_.gpu() == nullptr || machine_.seats()[rank].gpu != rank) return {};
  return read_gpu_counters(machine_.gpu()->facts().uuid.data());
}

CounterReading ErrorWatch::read_own_nics() const {
  const World& world = machine_.world();
  return machine_.spans_hosts() && world.host_leader() == world.rank() ? read_nic_counters()
                                                                       : CounterReading();
}

ErrorCounts ErrorWatch::gather() const {
  const auto of_gpu = raised_counters(gpu_before_, read_own_gpu());
  const auto of_nics = raised_counters(nics_before_, read_own_nics());
  Parcel sent;
  sent.put(of_gpu.has_value(), of_nics.has_value());
  for (const auto& raised : {of_gpu, of_nics}) {
    for (const ErrorCounter& each : raised.value_or(std::vector<ErrorCounter>()))
      sent.put(each.nic, each.name, each.grave, each.before, each.after, each.is_full);
  }
  ErrorCounts counts;
  int rank = 0;
  for (Parcel& received : sent.gather(machine_.world())) {
    bool gpu_read = false;
    bool nics_read = false;
    received.take(gpu_read, nics_read);
    counts.gpus_read += gpu_read ? 1 : 0;
    counts.hosts_read += nics_read ? 1 : 0;
    while (received.has_more()) {
      ErrorCounter& each = counts.raised.emplace_back(ErrorCounter{rank});
      received.take(each.nic, each.name, each.grave, each.before, each.after, each.is_full);
    }
    ++rank;
  }
  return counts;
}

}  // namespace ringside
