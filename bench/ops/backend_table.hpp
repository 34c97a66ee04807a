// Every backend: what the planner knows of it, and the function that opens it.
#pragma once

#include "bench/ops/op.hpp"

namespace ringside {

// Where a dispatch leaves its rows.
enum class RowOrder : uint8_t {
  Fixed,      // in the order of their sources and tokens
  Labelled,   // in any order, which `segments` and `sources` give
  Unlabelled  // in any order, and only their data says whose they are
};

struct BackendType {
  std::string_view name;
  Reach reach = Reach::Team;
  bool needs_gpu = false;     // it takes only device memory
  bool host_calls = false;    // its work does not show on a GPU, so the host's clock times it
  bool needs_plugin = false;  // it takes part only where the axis `plugin` is set
  bool only_by_name = false;  // it takes part only where it is named
  RowOrder row_order = RowOrder::Fixed;
  CombineMode combine = CombineMode::RankLocalReduce;  // where a case names none
  bool aliases = false;                                // the rest say whether it takes the axes `aliased`,
  bool registers = false;                              // `registered`,
  bool fuses = false;                                  // `fused`,
  bool has_policy = false;                             // `policy`,
  bool chooses = false;                                // and `algorithm` for every operation
};

class Backend;
class Machine;

// Collective. Throws Unsupported where the backend is not there.
using OpenBackend = std::unique_ptr<Backend>(Machine& machine, const std::string& nccl_path);
OpenBackend open_mpi_backend, open_nccl_backend, open_peer_backend, open_plugin_backend, open_local_backend,
    open_nccl_ep_backend;

struct BackendRow {
  BackendType type;
  OpenBackend* open;
};

// The first rows are in the order of `BackendKind`; a new one goes at the end. Only the registry reads this
// at run time, so a program that plans or reads results links no backend.
inline constexpr std::array kBackendTable{
    BackendRow{{.name = "mpi", .host_calls = true}, open_mpi_backend},
    BackendRow{{.name = "nccl",
                .needs_gpu = true,
                .aliases = true,
                .registers = true,
                .fuses = true,
                .has_policy = true},
               open_nccl_backend},
    BackendRow{{.name = "peer", .needs_gpu = true, .aliases = true, .chooses = true}, open_peer_backend},
    BackendRow{{.name = "plugin", .needs_plugin = true, .row_order = RowOrder::Labelled},
               open_plugin_backend},
    BackendRow{{.name = "local", .reach = Reach::OneRank}, open_local_backend},
    BackendRow{{.name = "nccl_ep",
                .needs_gpu = true,
                .only_by_name = true,
                .row_order = RowOrder::Unlabelled,
                .combine = CombineMode::DirectSend},
               open_nccl_ep_backend},
};

inline constexpr auto kBackendTypes = [] {
  std::array<BackendType, kBackendTable.size()> types;
  for (size_t row = 0; row < types.size(); ++row) types[row] = kBackendTable[row].type;
  return types;
}();

inline const BackendType& backend_type(BackendKind kind) { return kBackendTypes[static_cast<size_t>(kind)]; }
inline std::string_view name_of(BackendKind kind) { return backend_type(kind).name; }

// Those that can take part unasked, on a machine with GPUs or on one without.
inline std::vector<BackendKind> backends_for(bool gpus) {
  std::vector<BackendKind> kinds;
  for (size_t row = 0; row < kBackendTypes.size(); ++row) {
    const BackendType& type = kBackendTypes[row];
    if (!type.only_by_name && (gpus || !type.needs_gpu)) kinds.push_back(static_cast<BackendKind>(row));
  }
  return kinds;
}

// Whether the call's work shows on the GPU, so that a GPU's timer can time it.
inline bool runs_on_gpu(const Case& c) {
  const BackendType& type = backend_type(c.backend);
  return type.needs_gpu || (!type.host_calls && c.memory == Memory::Device);
}

}  // namespace ringside
