#include "bench/analysis/cluster/run_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "bench/analysis/cluster/verdict.hpp"
#include "bench/model/environment.hpp"
#include "bench/ops/backend_table.hpp"

namespace ringside {
namespace {

// The survey gives a NIC its RDMA name where it has one. A container may hide that, but not the PCI ids.
constexpr auto kRdmaNames =
    name_list("mlx", "ib", "roce", "rdma", "efa", "bnxt_re", "irdma", "hfi", "opa", "ionic_", "erdma", "cxi");
constexpr auto kRdmaModels = name_list("15b3:", "1d0f:efa");  // every ConnectX, and AWS's EFA

// As NCCL finds it: in the case's own variables, the job's, or NCCL's files, of which the user's comes first.
std::string setting(const RunInfo& run, const std::string& environment, const std::string& name) {
  for (const std::string& origin : std::vector<std::string>{
           environment_field(environment) + ".", "", "NCCL_CONF_FILE:", "~/.nccl.conf:", "/etc/nccl.conf:"}) {
    if (const Value* value = find_field(run.environment, origin + name))
      return canonical_name(to_text(*value));
  }
  return {};
}

}  // namespace

// A report may name a backend that this program lacks.
bool ranks_work_alone(const CaseResult& result) {
  const auto backend =
      std::ranges::find(kBackendTypes, field_text(result.params, "backend"), &BackendType::name);
  return backend != kBackendTypes.end() && backend->reach == Reach::OneRank;
}

RankPlaces places_of_ranks(const RunInfo& run) {
  RankPlaces places;
  for (const HostInfo& host : run.hosts) {
    int local_rank = 0;
    for (const int rank : host.ranks) places[rank] = {host.name, rank, local_rank++};
  }
  for (const GpuInfo& gpu : run.gpus) {
    for (const int rank : gpu.ranks) {
      // The GPUs are those of a resumed run's last job, which may have had other hosts.
      const auto place = places.find(rank);
      if (place != places.end() && (place->second.host == gpu.host || run.resumed_from.empty()))
        place->second.gpu = canonical_bus_id(gpu.pci_bus_id);
    }
  }
  return places;
}

std::map<std::string, const HostTopology*> kinds_by_host(const RunInfo& run) {
  std::map<std::string, const HostTopology*> kinds;
  for (const HostTopology& kind : run.topology) {
    kinds[kind.name] = &kind;
    for (const std::string& name : kind.alike) kinds[name] = &kind;
  }
  return kinds;
}

std::vector<std::string> rdma_nics(const HostTopology& host) {
  std::vector<std::string> names;
  for (const PciDevice& nic : host.nics) {
    if (std::ranges::any_of(kRdmaNames, [&](auto start) { return nic.name.starts_with(start); }) ||
        std::ranges::any_of(kRdmaModels, [&](auto start) { return nic.model.starts_with(start); }))
      names.push_back(nic.name);
  }
  return names;
}

bool asks_for_sockets(const RunInfo& run, const std::string& environment) {
  const std::string disabled = setting(run, environment, "NCCL_IB_DISABLE");
  return setting(run, environment, "NCCL_NET") == "socket" || std::strtoll(disabled.c_str(), nullptr, 0) != 0;
}

bool turns_off_rack_links(const RunInfo& run) { return setting(run, "", "NCCL_MNNVL_ENABLE") == "0"; }

std::optional<std::string> idle_rdma_nics(const HostTopology& host) {
  const std::vector<std::string> names = rdma_nics(host);
  if (names.empty()) return {};
  return fmt::format(
      "NCCL used TCP sockets beside RDMA NICs ({}); check libibverbs, /dev/infiniband and the network "
      "plugin, or set NCCL_NET=Socket if sockets are meant",
      some_of(names));
}

}  // namespace ringside
