// What NVIDIA's management library knows of the GPUs that this rank may use.
#pragma once

#include "bench/runtime/nvml_library.hpp"
#include "bench/runtime/topology/driver_report.hpp"

namespace ringside {

class DriverView {
 public:
  DriverView();  // only lists the GPUs

  // The same on ranks that see the same GPUs and faults, so that one of them can report for all.
  [[nodiscard]] size_t fingerprint() const;

  [[nodiscard]] DriverReport report() const;

 private:
  void list_gpu(unsigned index);

  Nvml nvml_;
  DriverReport listed_;
  std::vector<Nvml::Handle> handles_;  // one for each listed GPU
};

}  // namespace ringside
