// Whether the ranks of some launches shared a GPU. Times with sharing and without cannot be compared.
#pragma once

#include "bench/model/launches.hpp"

namespace ringside {

class GpuSharing {
 public:
  // Keeps pointers into `set`.
  void add(const LaunchSet& set) {
    for (const Launch& launch : set.launches) {
      if (launch.report.run.ranks > 0) (launch.report.run.shared_gpu ? with_ : without_) = &launch;
    }
  }

  [[nodiscard]] bool any() const { return with_ != nullptr; }

  // Empty where the launches agree.
  [[nodiscard]] std::string conflict() const {
    if (with_ == nullptr || without_ == nullptr) return {};
    return "ranks shared a GPU in " + with_->path + " and did not in " + without_->path;
  }

 private:
  const Launch* with_ = nullptr;
  const Launch* without_ = nullptr;
};

}  // namespace ringside
