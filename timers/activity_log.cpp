#include "timers/activity_log.hpp"

#include <cupti.h>
#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>

namespace ringside::timers {
namespace {

// Later versions of these records only add fields at the end, so the oldest that CUDA 12 has reads them all.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;
using FillRecord = CUpti_ActivityMemset4;

std::string demangled(const char* name) {
  if (!std::string_view(name).starts_with("_Z")) return name;  // or a kernel named "f" would become "float"
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name, nullptr, nullptr, nullptr),
                                                    std::free);
  return text ? text.get() : name;
}

const char* copy_name(uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
      return "memcpy host to device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
      return "memcpy device to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
      return "memcpy device to device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
      return "memcpy peer to peer";
    default:
      return "memcpy";
  }
}

}  // namespace

template <class Record>
ActivityLog::Entry& ActivityLog::add_timed(const Record& record, const char* name, ActivityKind kind) {
  const auto [known, fresh] = names_.try_emplace(name);
  if (fresh) known->second = demangled(name);
  const Activity activity{&known->second, static_cast<int64_t>(record.start),
                          static_cast<int64_t>(record.end)};
  entries_.push_back(
      {{activity, &known->first, kind, record.deviceId, record.streamId}, record.correlationId});
  return entries_.back();
}

void ActivityLog::add(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const auto& kernel = reinterpret_cast<const KernelRecord&>(record);
      Activity& activity =
          add_timed(kernel, kernel.name == nullptr ? "unnamed kernel" : kernel.name, ActivityKind::Kernel)
              .launched.activity;
      activity.grid = {kernel.gridX, kernel.gridY, kernel.gridZ};
      activity.block = {kernel.blockX, kernel.blockY, kernel.blockZ};
      break;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      const auto& copy = reinterpret_cast<const CopyRecord&>(record);
      add_timed(copy, copy_name(copy.copyKind), ActivityKind::Copy).runtime_correlation =
          copy.runtimeCorrelationId;
      break;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      add_timed(reinterpret_cast<const PeerCopyRecord&>(record), copy_name(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP),
                ActivityKind::Copy);
      break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      add_timed(reinterpret_cast<const FillRecord&>(record), "memset", ActivityKind::Fill);
      break;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER: {
      const auto& call = reinterpret_cast<const CUpti_ActivityAPI&>(record);
      if (keeps_calls_) start_of_call_ns_[call.correlationId] = static_cast<int64_t>(call.start);
      break;
    }
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION: {
      const auto& link = reinterpret_cast<const CUpti_ActivityExternalCorrelation&>(record);
      if (link.externalKind == kRegionKind) region_of_call_[link.correlationId] = link.externalId;
      break;
    }
    default:
      break;
  }
}

std::vector<Region> ActivityLog::take(uint64_t first_id, size_t count) {
  std::vector<Region> regions(count, Region{.spoiled = lost_ != 0});
  std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
    return a.launched.activity.start_ns < b.launched.activity.start_ns;
  });
  for (const Entry& entry : entries_) {
    auto call = region_of_call_.find(entry.correlation);
    if (call == region_of_call_.end()) call = region_of_call_.find(entry.runtime_correlation);
    if (call == region_of_call_.end() || call->second - first_id >= count) continue;
    Region& region = regions[call->second - first_id];
    const Activity& activity = entry.launched.activity;
    region.spoiled |= !has_times(activity);
    if (region.activities.empty()) region.start_ns = activity.start_ns;
    region.end_ns = std::max(region.end_ns, activity.end_ns);
    region.activities.push_back(activity);
  }
  clear();
  return regions;
}

Launches ActivityLog::take_all() {
  Launches all{.dropped_records = lost_};
  for (Entry& entry : entries_) {
    auto call = start_of_call_ns_.find(entry.correlation);
    if (call == start_of_call_ns_.end()) call = start_of_call_ns_.find(entry.runtime_correlation);
    if (call != start_of_call_ns_.end()) entry.launched.launch_ns = call->second;
    all.activities.push_back(entry.launched);
  }
  clear();
  return all;
}

void ActivityLog::clear() {
  entries_.clear();
  region_of_call_.clear();
  start_of_call_ns_.clear();
  lost_ = 0;
}

}  // namespace ringside::timers
