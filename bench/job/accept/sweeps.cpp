#include "bench/job/accept/sweeps.hpp"

#include <algorithm>
#include <bit>

#include "bench/formats/json.hpp"

namespace ringside {
namespace {

constexpr int64_t kRestingBytes = 4096;
const Json kFourCollectives{"all_reduce", "all_gather", "reduce_scatter", "all_to_all"};

// CUDA's events need no permission to profile, which CUPTI may lack on a new cluster.
Json back_to_back(int batch, int samples) {
  return {
      {"mode", "throughput"}, {"timer", "events"}, {"warmup", 2}, {"batch", batch}, {"iterations", samples}};
}

Json with_library(Json defaults, bool on_nccl) {
  defaults.update(on_nccl ? Json{{"backend", "nccl"}, {"memory", "device"}}
                          : Json{{"backend", "mpi"}, {"memory", "host"}, {"timer", "host"}});
  return defaults;
}

SweepRequest request_for(const char* name, const Json& defaults, const Json& sweeps) {
  return {.config_path = name,
          .config_text = dump_json({{"name", name}, {"defaults", defaults}, {"sweeps", sweeps}})};
}

// A power of two that leaves room for the outputs, and for checking them.
int64_t size_within(double wanted_bytes, int64_t memory_bytes) {
  const double bytes = std::max(256.0 * 1024, std::min(wanted_bytes, static_cast<double>(memory_bytes) / 16));
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)));
}

}  // namespace

// The full GEMM runs for seconds, so that the GPUs get warm and meet their power limits.
SweepRequest AcceptSweeps::gpus(bool resting) const {
  const auto size = [&](int64_t bytes) {
    return resting ? kRestingBytes : size_within(static_cast<double>(bytes), memory_bytes);
  };
  return request_for("gpus", back_to_back(4, quick ? 5 : 15),
                     {{{"op", "gemm"},
                       {"dtype", "bf16"},
                       {"shape", resting ? "128x128x128" : "8192x8192x8192"},
                       {"batch", 10},
                       {"iterations", quick ? 10 : 400}},
                      {{"op", "copy"}, {"direction", "device"}, {"size", size(1024 * kMebibyte)}},
                      {{"op", "copy"},
                       {"direction", Json::array({"host_to_device", "device_to_host"})},
                       {"size", size(128 * kMebibyte)}}});
}

SweepRequest AcceptSweeps::hosts(bool resting) const {
  const int64_t bytes =
      resting ? kRestingBytes : size_within((quick ? 256.0 : 1024.0) * kMebibyte, memory_bytes);
  const Json ops = quick ? Json::array({"all_reduce", "all_to_all"}) : kFourCollectives;
  return request_for("hosts", with_library(back_to_back(4, quick ? 5 : 15), true),
                     Json::array({{{"op", ops}, {"group", "host"}, {"size", bytes}}}));
}

// all_to_all connects every rank to every other, which takes too long for a quick check of a large job.
SweepRequest AcceptSweeps::job(double pair_gb_s, int ranks_per_host) const {
  constexpr double kCallS = 0.025;
  const double rail_bytes = std::max(pair_gb_s * 1e9 * kCallS, 2.0 * kMebibyte);
  Json sweeps = Json::array();
  if (ranks_per_host > 1)
    sweeps.push_back(
        {{"op", "all_gather"}, {"group", "local_rank"}, {"size", size_within(rail_bytes, memory_bytes)}});
  sweeps.push_back({{"op", quick ? Json("all_reduce") : kFourCollectives},
                    {"size", size_within(rail_bytes * ranks_per_host, memory_bytes)}});
  return request_for("job", with_library(back_to_back(1, quick ? 5 : 9), on_nccl), sweeps);
}

SweepRequest AcceptSweeps::first_call() const {
  Json defaults = with_library(back_to_back(1, 1), on_nccl);
  defaults["warmup"] = 1;
  return request_for("communicator", defaults,
                     Json::array({{{"op", "all_reduce"}, {"size", kRestingBytes}}}));
}

}  // namespace ringside
