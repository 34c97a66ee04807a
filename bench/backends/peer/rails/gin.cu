// Parcels between hosts, through NCCL's GPU-initiated networking.
//
// A parcel is cut into one piece for each context, and a piece is one put with a signal, even if it is empty.
// Each context has a signal for every phase and sender, which counts that sender's calls. A signal vouches
// only for its own put, which is all that some networks promise, and a later put may overtake an earlier one.
// But a sender's next put on the same signal needs this rank's answer in the other phase.
//
// So a connection never has more than two puts under way, and NCCL's own wait for room in a queue, which has
// no deadline, never begins. A rank that has given up puts no more.
#include <dlfcn.h>
#include <nccl.h>
#include <nccl_device.h>

#include <algorithm>

#include "bench/backends/peer/rails/rails.hpp"
#include "kernels/signalling.cuh"

namespace ringside {
namespace kernels {

struct RailWork {
  ncclDevComm comm;
  ncclWindow_t window;
  Parcels parcels;
  int first_signal;
  int contexts;
};

// A thread deals with one host on one context.
__global__ void __launch_bounds__(kHalfSmThreads / 2)
    exchange_parcels(const __grid_constant__ Channel channel, const __grid_constant__ RailWork work) {
  const ncclTeam rail = ncclTeamRail(work.comm);
  const Parcels& parcels = work.parcels;
  const auto for_each_piece = [&](auto handle) {
    for (int piece = threadIdx.x; piece < rail.nRanks * work.contexts; piece += blockDim.x) {
      // Each rank starts with the next host, so that they do not all queue at one.
      const int host = (rail.rank + piece / work.contexts) % rail.nRanks;
      if (host != rail.rank) handle(host, piece % work.contexts);
    }
  };
  if (has_given_up(channel)) return;

  for_each_piece([&](int host, int context) {
    const uint64_t bytes =
        reinterpret_cast<const uint64_t*>(channel.heaps[channel.rank] + parcels.lengths)[host];
    const uint64_t piece_bytes = round_up(ceil_div<uint64_t>(bytes, work.contexts), 256);
    const uint64_t start = lesser(context * piece_bytes, bytes);
    const uint64_t length = lesser(piece_bytes, bytes - start);
    const uint64_t at = length == 0 ? 0 : start;
    ncclGin(work.comm, context)
        .put(rail, host, work.window, parcels.inbox + rail.rank * parcels.stride + at, work.window,
             parcels.outbox + host * parcels.stride + at, length,
             ncclGin_WeakSignalInc{static_cast<ncclGinSignal_t>(work.first_signal + rail.rank)});
  });

  for_each_piece([&](int host, int context) {
    const ncclGin gin(work.comm, context);
    const auto signal = static_cast<ncclGinSignal_t>(work.first_signal + host);
    const auto calls = static_cast<uint32_t>(++*gin.getSignalShadowPtr(signal));
    const int sender = (host - rail.rank) * channel.ranks + channel.rank;  // counted from this host's rank 0
    Deadline deadline;
    while (static_cast<uint32_t>(gin.readSignal(signal, /*bits=*/32)) != calls &&
           !deadline.passed(channel, sender)) {
    }
  });
}

}  // namespace kernels

namespace {

class GinRails : public Rails {
 public:
  GinRails(const RailsRequest& request, const std::function<void(int)>& check) : request_(request) {
    constexpr int kMostSignals = 512;  // on EFA
    constexpr int kMostContexts = 4;
    const int signals = kPhases * request.hosts;
    ncclDevCommRequirements needs = NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER;
    needs.ginConnectionType = NCCL_GIN_CONNECTION_RAIL;
    needs.ginContextCount = std::clamp(kMostSignals / signals, 1, kMostContexts);
    needs.ginSignalCount = signals;
    needs.ginStrongSignalsRequired = false;
    needs.ginVaSignalsRequired = false;
    check(function<decltype(ncclDevCommCreate)>("ncclDevCommCreate")(request.comm, &needs, &comm_));
    contexts_ = std::min<int>(comm_.ginContextCount, needs.ginContextCount);
  }

  GinRails(const GinRails&) = delete;
  GinRails& operator=(const GinRails&) = delete;
  ~GinRails() override {
    function<decltype(ncclDevCommDestroy)>("ncclDevCommDestroy")(request_.comm, &comm_);
  }

  void exchange(int phase, const kernels::Parcels& parcels, void* window, const kernels::Channel& channel,
                kernels::Stream stream) override {
    const int threads = std::min<int>(kernels::round_up(request_.hosts * contexts_, kernels::kWarpThreads),
                                      kernels::kHalfSmThreads / 2);
    kernels::launch(kernels::exchange_parcels, {1, dim3(threads), stream}, channel,
                    kernels::RailWork{comm_, static_cast<ncclWindow_t>(window), parcels,
                                      phase * request_.hosts, contexts_});
  }

 private:
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(request_.library, name));
  }

  RailsRequest request_;
  ncclDevComm comm_{};
  int contexts_ = 1;
};

}  // namespace

int rails_nccl_version() { return NCCL_VERSION_CODE; }

std::unique_ptr<Rails> open_rails(const RailsRequest& request, const std::function<void(int)>& check) {
  return std::make_unique<GinRails>(request, check);
}

}  // namespace ringside
