// What one rank measured.
#pragma once

#include <span>
#include <vector>

#include "bench/workloads/workload.hpp"
#include "timers/timer.hpp"

namespace ringside {

// Times are for one call.
struct Sample {
  bool spoiled = false;
  double time_us = 0;
  std::array<double, kMostPhases> phase_us{};
  std::array<int64_t, kMostPhases> start_ns{};  // on the host's shared clock; 0 where that is not known
};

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
  std::vector<size_t> phases;  // of each region
  size_t calls = 1;
  bool back_to_back = false;     // the gaps between regions count
  bool from_activities = false;  // the regions' times are those of their activities
  bool shared_clock = true;
};

class RankSamples {
 public:
  // Takes the regions of any number of whole samples.
  void add(std::span<const timers::Region> regions, const SampleForm& form);

  // Adds the kernel if it is new.
  std::vector<float>& times_of(const std::string& name, const KernelKey& key);

  std::vector<Sample> samples;
  std::vector<KernelTimes> kernels;  // in the order in which they first ran

  // The first few samples as the timer gave them, for a trace.
  std::vector<timers::Region> first_regions;
  SampleForm first_form;
};

}  // namespace ringside
