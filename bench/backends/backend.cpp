#include "bench/backends/backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "bench/backends/peer/peer_stress.hpp"

namespace ringside {

std::vector<Algorithm> choose_candidates(const Case& c, const std::vector<Algorithm>& offered,
                                         std::vector<Algorithm> preferred) {
  if (c.tuning.algorithm == Algorithm::Auto) return preferred;
  if (std::ranges::find(offered, c.tuning.algorithm) != offered.end()) return {c.tuning.algorithm};
  std::vector<std::string_view> names;
  for (const Algorithm algorithm : offered) names.push_back(name_of(algorithm));
  throw Unsupported("{} cannot run this case; {} can", name_of(c.tuning.algorithm), fmt::join(names, ", "));
}

#ifndef RINGSIDE_WITH_CUDA
// Such a build never has a GPU, so it opens none of these.
std::unique_ptr<Backend> open_nccl_backend(Machine& /*machine*/, const std::string& /*nccl_path*/) {
  return {};
}
std::unique_ptr<Backend> open_peer_backend(Machine& /*machine*/, const std::string& /*nccl_path*/) {
  return {};
}
std::unique_ptr<Backend> open_nccl_ep_backend(Machine& /*machine*/, const std::string& /*nccl_path*/) {
  return {};
}
std::vector<StressPart> peer_stress_parts(Machine& /*machine*/, const StressRequest& /*request*/) {
  return {};
}
#endif

Backends::Entry& Backends::open(BackendKind kind) {
  const auto [found, fresh] = entries_.try_emplace(kind);
  Entry& entry = found->second;
  if (!fresh) return entry;
  try {
    machine_.world().together([&] {
      const BackendRow& row = kBackendTable.at(static_cast<size_t>(kind));
      if (row.type.needs_gpu && machine_.gpu() == nullptr)
        throw Unsupported("it needs a GPU: " + machine_.no_gpu_reason());
      entry.backend = row.open(machine_, nccl_path_);
    });
  } catch (const SharedFailure& failure) {
    if (failure.kind == SharedFailure::Kind::Input) throw;
    entry = {nullptr, failure.what(), !failure.is_plain_absence()};
  }
  return entry;
}

Backend& Backends::activate(BackendKind kind) {
  Entry& entry = open(kind);
  if (!entry.backend) throw Unsupported(entry.absence);
  if (active_ != entry.backend.get()) release();
  active_ = entry.backend.get();
  return *active_;
}

void Backends::release() {
  if (Backend* last = std::exchange(active_, nullptr)) last->release();
}

Fields Backends::versions() const {
  Fields all;
  for (const auto& [kind, entry] : entries_) {
    const Fields own = entry.backend ? entry.backend->versions() : Fields();
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

}  // namespace ringside
