// What one rank measured.
#pragma once

#include <cmath>
#include <span>

#include "timers/timer.hpp"

namespace ringside {

// Of one call, or of one phase of it, in one sample.
struct Timing {
  double time_us = 0;
  int64_t start_ns = 0;  // on the host's shared clock; 0 where that is not known, or means nothing
};

// The time of a sample that has lost a record. It is the longest over the ranks if any rank has it.
inline constexpr double kSpoiled = INFINITY;

struct KernelKey {
  size_t phase = 0;
  std::array<int, 3> grid{};
  std::array<int, 3> block{};

  bool operator==(const KernelKey&) const = default;
};

struct KernelTimes {
  std::string name;
  KernelKey key;
  std::vector<float> times_us;
};

// How the regions of one sample add up.
struct SampleForm {
  std::vector<const char*> phases;
  std::vector<size_t> phase_of_region;
  size_t calls = 1;
  bool back_to_back = false;     // the gaps between regions count, and their overlaps count once
  bool from_activities = false;  // the regions' times are those of their activities
  bool shared_clock = true;
  bool has_skew = true;
  bool lists_steps = false;  // each region's own time is reported, and there is no trace
};

class RankSamples {
 public:
  // Takes the regions of that many whole samples.
  void add(size_t count, std::span<const timers::Region> regions, const SampleForm& form);

  // Adds the kernel if it is new.
  std::vector<float>& times_of(const std::string& name, const KernelKey& key);

  std::vector<Timing> samples;
  std::vector<Timing> phases;        // [sample][phase]
  std::vector<double> regions_us;    // [sample][region], where the steps are listed
  std::vector<KernelTimes> kernels;  // in the order in which they first ran

  // The first few samples as the timer gave them, for a trace.
  std::vector<timers::Region> first_regions;

 private:
  void add_times(std::span<const timers::Region> regions, const SampleForm& form);
};

}  // namespace ringside
