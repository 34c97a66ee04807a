#include "bench/backends/peer/peer_domain.hpp"

#include <algorithm>

#include "kernels/cuda_check.hpp"

namespace ringside {

PeerDomain::PeerDomain(Machine& machine, const std::string& nccl_path, Team team)
    : machine_(machine), team_(std::move(team)), ranks_(team_.spans_hosts() ? 0 : team_.size()) {
  if (machine.world().any(team_.size() > 1)) try_windows(nccl_path);
  atomics_ = machine.world().max(ask_for_atomics());
}

void PeerDomain::try_windows(const std::string& nccl_path) {
  World& world = machine_.world();
  try {
    session_ = NcclSession::open(machine_, nccl_path);
    if (session_->library().mapped_pointer == nullptr)
      throw Unsupported("that needs NCCL 2.29.2, and this is {}", session_->library().version_text());
  } catch (const Unsupported& absence) {
    window_obstacle_ = absence.what();
  }
  if (const std::optional<int> lacking = world.first_rank(!window_obstacle_.empty())) {
    window_obstacle_ = world.broadcast(window_obstacle_, *lacking);
    return;
  }
  // Within a host CUDA IPC does as well, so a broken NCCL is a failure only across hosts.
  const bool needs_nccl = world.any(team_.spans_hosts());
  NcclConnection connection;
  try {
    world.together([&] {
      connection = session_->connect(team_, session_->block_limit(0));
      window_obstacle_ = session_->window_obstacle(connection.comm.get());
    });
  } catch (const SharedFailure& failure) {
    if (needs_nccl || failure.kind == SharedFailure::Kind::Timeout) throw;
    window_obstacle_ = failure.what();
  }
  if (needs_nccl) warning_ = session_->check_plugins();
  if (!window_obstacle_.empty()) return;
  const int mapped = session_->library().mapped_team(connection.comm.get()).ranks;
  if (mapped < ranks_) return;  // CUDA IPC reaches further
  ranks_ = mapped;
  connection_ = std::move(connection);
}

// CUDA answers only for GPUs that this process can see.
PeerAtomics PeerDomain::ask_for_atomics() const {
  const auto own_bus = machine_.gpu()->facts().pci_bus_id;
  const auto buses = machine_.world().all_gather(own_bus);
  int own = 0;
  kernels::check_cuda(cudaGetDevice(&own), "describing the GPU");
  PeerAtomics worst = PeerAtomics::Native;
  for (int place = 0; place < ranks_; ++place) {
    const int rank = first_rank() + place;
    const auto& bus = buses[team_.members[rank]];
    const bool same_host = team_.hosts[rank] == team_.hosts[team_.rank];
    if (same_host && bus == own_bus) continue;
    int peer = 0;
    int native = 0;
    if (same_host && cudaDeviceGetByPCIBusId(&peer, bus.data()) == cudaSuccess &&
        cudaDeviceGetP2PAttribute(&native, cudaDevP2PAttrNativeAtomicSupported, own, peer) == cudaSuccess) {
      if (native == 0) return PeerAtomics::Absent;
    } else {
      cudaGetLastError();
      worst = PeerAtomics::Unknown;
    }
  }
  return worst;
}

Fields PeerDomain::resolved() const {
  constexpr auto kAnswers = name_list("yes", "unknown", "no");
  Fields resolved{{"mapping", std::string(connection_.comm ? "window" : "ipc")},
                  {"native_atomics", std::string(kAnswers[static_cast<size_t>(atomics_)])}};
  if (connection_.comm) resolved.emplace_back("nccl", session_->library().version_text());
  if (!warning_.empty()) resolved.emplace_back("warning", warning_);
  return resolved;
}

// Teams may differ in their mapping, so both kinds meet the world equally often.
PeerDomain::Shared PeerDomain::share(size_t bytes) {
  World& world = machine_.world();
  Shared shared;
  cudaIpcMemHandle_t handle{};
  if (connection_.comm) {
    shared.own =
        session_->allocate(connection_.comm.get(), bytes, NcclSession::Use::KernelsWindow, shared.window);
    const NcclLibrary& nccl = session_->library();
    for (int place = 0; place < ranks_; ++place) {
      void* heap = nullptr;
      nccl.check(nccl.mapped_pointer(shared.window, 0, place, &heap), "mapping a window");
      shared.heaps.push_back(static_cast<std::byte*>(heap));
    }
  } else {
    shared.own = machine_.gpu()->allocate(bytes);
    if (team_.size() > 1)
      kernels::check_cuda(cudaIpcGetMemHandle(&handle, shared.own.get()), "sharing memory with other ranks");
    world.agree();
  }
  const std::vector<cudaIpcMemHandle_t> handles = world.all_gather(handle);
  if (!connection_.comm) open_ipc_handles(shared, handles);
  return shared;
}

void PeerDomain::open_ipc_handles(Shared& shared, const std::vector<cudaIpcMemHandle_t>& handles) const {
  for (const int member : team_.members) {
    void* heap = shared.own.get();
    if (member != machine_.world().rank()) {
      const cudaError_t status = cudaIpcOpenMemHandle(&heap, handles[member], cudaIpcMemLazyEnablePeerAccess);
      if (status != cudaSuccess) {
        cudaGetLastError();
        throw Unsupported(
            "cannot map rank {}'s GPU memory: {}. Each rank must see the others' GPUs: give srun "
            "--gpus-per-node, or --gres-flags=allow-task-sharing beside --gpus-per-task",
            member, cudaGetErrorString(status));
      }
      shared.imports.emplace_back(static_cast<std::byte*>(heap), cudaIpcCloseMemHandle);
    }
    shared.heaps.push_back(static_cast<std::byte*>(heap));
  }
}

Rails& PeerDomain::rails() {
  if (rails_) return *rails_;
  const auto refusal = [](const std::string& why) {
    return Unsupported("peer cannot cross hosts: {}. --group host runs it on each", why);
  };
  if (!window_obstacle_.empty()) throw refusal(window_obstacle_);
  const NcclLibrary& nccl = session_->library();
  if (const std::string mismatch = device_code_mismatch(rails_nccl_version(), nccl.version);
      !mismatch.empty())
    throw refusal(mismatch);
  const auto check = [&](int status) {
    constexpr const char* kDoing = "making a device communicator";
    if (status == NcclLibrary::kInvalidUsage) throw refusal(nccl.failure_text(status, kDoing));
    nccl.check(status, kDoing);
  };
  rails_ = open_rails({connection_.comm.get(), nccl.handle, team_.size() / ranks_}, check);
  return *rails_;
}

}  // namespace ringside
