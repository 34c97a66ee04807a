// The backends of a run, each opened when it is first asked for. Every member is collective.
#pragma once

#include <map>

#include "bench/backends/backend.hpp"

namespace ringside {

class Backends {
 public:
  // An empty `nccl_path` leaves the search to the dynamic loader.
  Backends(Machine& machine, std::string nccl_path) : machine_(machine), nccl_path_(std::move(nccl_path)) {}

  // Why the backend is not there, or an empty string. Throws SharedFailure where a setting is bad input.
  const std::string& absence(BackendKind kind) { return open(kind).absence; }

  // Whether it should be there: it failed, or only some ranks lack it.
  bool is_broken(BackendKind kind) { return open(kind).broken; }

  // Only one backend holds buffers at a time, so this releases those of the last.
  Backend& activate(BackendKind kind);
  void release();

  [[nodiscard]] Fields versions() const;

 private:
  struct Entry {
    std::unique_ptr<Backend> backend;
    std::string absence;
    bool broken = false;
  };

  Entry& open(BackendKind kind);

  Machine& machine_;
  std::string nccl_path_;
  std::map<BackendKind, Entry> entries_;
  Backend* active_ = nullptr;
};

// Each throws Unsupported where its backend is not there. The last two exist only in a build with CUDA.
std::unique_ptr<Backend> make_mpi_backend(Machine& machine);
std::unique_ptr<Backend> make_plugin_backend(Machine& machine);
std::unique_ptr<Backend> make_nccl_backend(Machine& machine, const std::string& path);
std::unique_ptr<Backend> make_peer_backend(Machine& machine);

}  // namespace ringside
