// Decodes CUPTI's activity records and gives each to the region that launched it, by correlation alone.
#pragma once

#include <cupti_activity.h>

#include <unordered_map>

#include "timers/launched.hpp"

namespace ringside::timers {

inline constexpr CUpti_ExternalCorrelationKind kRegionKind = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2;

class ActivityLog {
 public:
  // Records may come in any order.
  void add(const CUpti_Activity& record);

  // Nothing says whose records they were, so this spoils every region of the next `take`.
  void note_lost_records(size_t count = 1) { lost_ += count; }

  // From now on, remembers when each call into CUDA began.
  void keep_calls() { keeps_calls_ = true; }

  // The regions with the external ids [first_id, first_id + count). Everything else is forgotten.
  std::vector<Region> take(uint64_t first_id, size_t count);

  // Every activity, whatever thread launched it.
  Launches take_all();

 private:
  struct Entry {
    Launched launched;
    uint32_t correlation = 0;
    uint32_t runtime_correlation = 0;
  };

  template <class Record>
  Entry& add_timed(const Record& record, const char* name, ActivityKind kind);
  void clear();

  std::vector<Entry> entries_;
  std::unordered_map<uint32_t, int64_t> start_of_call_ns_;
  std::unordered_map<uint32_t, uint64_t> region_of_call_;
  std::unordered_map<std::string, std::string> names_;  // mangled to readable; never shrinks
  size_t lost_ = 0;
  bool keeps_calls_ = false;
};

}  // namespace ringside::timers
