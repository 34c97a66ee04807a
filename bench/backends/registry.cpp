#include "bench/backends/registry.hpp"

#include <utility>

namespace ringside {

Backends::Entry& Backends::open(BackendKind kind) {
  const auto [found, fresh] = entries_.try_emplace(kind);
  Entry& entry = found->second;
  if (!fresh) return entry;
  try {
    machine_.world().together([&] {
      if (kind == BackendKind::Mpi || kind == BackendKind::Plugin) {
        entry.backend = kind == BackendKind::Mpi ? make_mpi_backend(machine_) : make_plugin_backend(machine_);
        return;
      }
      if (machine_.gpu() == nullptr) throw Unsupported("it needs a GPU: " + machine_.no_gpu_reason());
#ifdef RINGSIDE_WITH_CUDA
      entry.backend =
          kind == BackendKind::Nccl ? make_nccl_backend(machine_, nccl_path_) : make_peer_backend(machine_);
#endif
    });
  } catch (const SharedFailure& failure) {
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
