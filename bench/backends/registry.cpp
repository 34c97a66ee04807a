#include "bench/backends/registry.hpp"

#include <utility>

namespace ringside {
namespace {

std::unique_ptr<Backend> make_backend(BackendKind kind, Machine& machine,
                                      [[maybe_unused]] const std::string& nccl_path) {
  if (kind == BackendKind::Mpi) return make_mpi_backend(machine);
  if (kind == BackendKind::Plugin) return make_plugin_backend(machine);
  if (machine.gpu() == nullptr) throw Unsupported("it needs a GPU: " + machine.no_gpu_reason());
#ifdef RINGSIDE_WITH_CUDA
  if (kind == BackendKind::Nccl) return make_nccl_backend(machine, nccl_path);
  if (kind == BackendKind::Peer) return make_peer_backend(machine);
#endif
  throw std::logic_error("the registry lacks this backend");
}

}  // namespace

Backends::Entry& Backends::open(BackendKind kind) {
  const auto [found, fresh] = entries_.try_emplace(kind);
  Entry& entry = found->second;
  if (!fresh) return entry;
  try {
    machine_.world().together([&] { entry.backend = make_backend(kind, machine_, nccl_path_); });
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
