// A process's use of NCCL. The backends share one, since NCCL reads its settings and loads its plugins only
// once.
#pragma once

#include "bench/backends/nccl/nccl_choices.hpp"
#include "bench/backends/nccl/nccl_library.hpp"
#include "bench/runtime/machine.hpp"

namespace ringside {

struct NcclConnection {
  NcclLibrary::OwnedComm comm;
  Fields facts;  // what NCCL's log says of it
};

class NcclSession {
 public:
  // Throws Unsupported where the library cannot be loaded, or cannot serve this machine's ranks.
  static std::shared_ptr<NcclSession> open(Machine& machine, const std::string& path);

  NcclSession(Machine& machine, const std::string& path);

  [[nodiscard]] const NcclLibrary& library() const { return library_; }
  [[nodiscard]] NcclSetup& setup() { return setup_; }

  // The most blocks that a communicator may take, or 0 for NCCL's own choice. `asked` may be 0 too.
  [[nodiscard]] int block_limit(int asked) const;

  // Every communicator is made inside this, which returns what the log says of it.
  Fields watch_setup(const std::function<void()>& make_communicators);

  // The rest are collective over the world.

  NcclConnection connect(const Team& team, int blocks, Policy policy = Policy::Default);

  // After connecting. A plugin that did not load is an error, or with RINGSIDE_NCCL_PLUGINS=optional the
  // warning that this returns.
  std::string check_plugins();

  // Memory that is registered with the communicator, and must be freed before it. `handle` becomes NCCL's for
  // the registration, or null where NCCL has made none.
  enum class Use : uint8_t { OwnBuffer, CollectivesWindow, KernelsWindow };
  Buffer allocate(ncclComm* comm, size_t bytes, Use use, void*& handle);

  // Why kernels cannot reach the communicator's ranks through windows, or an empty string.
  std::string window_obstacle(ncclComm* comm);

 private:
  Machine& machine_;
  NcclLibrary library_;
  NcclSetup setup_;
};

}  // namespace ringside
