// Which of a team's ranks can map each other's memory, and the network between those that cannot. A domain is
// a host or an NVLink domain where NCCL has windows, and otherwise a host, through CUDA IPC.
#pragma once

#include <cuda_runtime_api.h>

#include "bench/backends/nccl/nccl_session.hpp"
#include "bench/backends/peer/rails/rails.hpp"

namespace ringside {

// Whether CUDA promises that a store to a peer's memory arrives whole. The worst over the ranks is the last.
enum class PeerAtomics : uint8_t { Native, Unknown, Absent };

// Every member that does more than answer is collective over the world.
class PeerDomain {
 public:
  PeerDomain(Machine& machine, const std::string& nccl_path, Team team);

  [[nodiscard]] const Team& team() const { return team_; }

  // The team splits into domains of so many consecutive ranks. It is 0 where it has no such split.
  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] int first_rank() const { return team_.rank / ranks_ * ranks_; }
  [[nodiscard]] PeerAtomics atomics() const { return atomics_; }
  [[nodiscard]] bool has_rails() const { return rails_ != nullptr; }
  [[nodiscard]] Fields resolved() const;

  // Memory that the domain's ranks have all mapped. It goes before the domain does.
  struct Shared {
    Buffer own;
    std::vector<Buffer> imports;  // they go first, on every rank
    std::vector<std::byte*> heaps;
    void* window = nullptr;
  };
  Shared share(size_t bytes);

  // Throws Unsupported where the team's domains cannot reach each other from a kernel.
  Rails& rails();

 private:
  void try_windows(const std::string& nccl_path);
  void open_ipc_handles(Shared& shared, const std::vector<cudaIpcMemHandle_t>& handles) const;
  [[nodiscard]] PeerAtomics ask_for_atomics() const;

  Machine& machine_;
  Team team_;
  int ranks_;
  std::string window_obstacle_;  // empty where there are windows
  std::string warning_;
  PeerAtomics atomics_ = PeerAtomics::Unknown;
  std::shared_ptr<NcclSession> session_;
  NcclConnection connection_;  // only with windows
  std::unique_ptr<Rails> rails_;
};

}  // namespace ringside
