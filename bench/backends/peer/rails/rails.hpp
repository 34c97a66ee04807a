// The network under an exchange across hosts. gin.cu implements this with NCCL's device API. A build without
// those headers has none.cpp instead.
#pragma once

#include <functional>
#include <memory>

#include "kernels/relay/relay.hpp"

struct ncclComm;

namespace ringside {

// The version of NCCL's headers in this build, as ncclGetVersion gives it, or 0.
int rails_nccl_version();

class Rails {
 public:
  static constexpr int kPhases = 2;

  virtual ~Rails() = default;

  // Enqueues a kernel that puts this rank's parcels to the other ranks of its rail, and ends once theirs have
  // arrived. The channel's heaps are those of `window`. The phases must take turns.
  virtual void exchange(int phase, const kernels::Parcels& parcels, void* window,
                        const kernels::Channel& channel, kernels::Stream stream) = 0;
};

struct RailsRequest {
  ncclComm* comm;  // it outlasts the rails
  void* library;   // NCCL, as dlopen gave it
  int hosts;
};

// Collective over the communicator. `check` takes NCCL's status, and throws where that is an error.
std::unique_ptr<Rails> open_rails(const RailsRequest& request, const std::function<void(int)>& check);

}  // namespace ringside
