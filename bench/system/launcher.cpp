#include "bench/system/launcher.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "bench/model/enums.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

using Kind = Launcher::Kind;

int number_of(const char* name) { return std::atoi(variable(name).c_str()); }

// From the names of a launcher's variables.
Launcher placed(Kind kind, const char* ranks, const char* rank, const char* local_rank) {
  const int count = std::max(1, number_of(ranks));
  return {.kind = kind,
          .ranks_variable = ranks,
          .rank = std::clamp(number_of(rank), 0, count - 1),
          .ranks = count,
          .local_rank = number_of(local_rank)};
}

// The innermost launcher comes first, since an mpirun may start its helpers through srun. SLURM_NTASKS is no
// sign of a launch: a batch script has it too.
Launcher of_process() {
  Launcher found;
  if (number_of("OMPI_COMM_WORLD_SIZE") > 0) {
    found =
        placed(Kind::OpenMpi, "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK");
    found.one_host = number_of("OMPI_COMM_WORLD_LOCAL_SIZE") == found.ranks;
    found.job = variable("PMIX_NAMESPACE");
    if (!variable("PRTE_LAUNCHED").empty()) found.grace = std::chrono::milliseconds(250);  // from Open MPI 5
  } else if (number_of("MPI_LOCALNRANKS") > 0) {
    found = placed(Kind::Mpich, "PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID");
    found.one_host = number_of("MPI_LOCALNRANKS") == found.ranks;
    ucred proxy{};
    socklen_t length = sizeof proxy;
    if (const int link = number_of("PMI_FD");
        link > 0 && getsockopt(link, SOL_SOCKET, SO_PEERCRED, &proxy, &length) == 0) {
      found.job = std::to_string(proxy.pid);
      found.abort_socket = link;
    }
  } else if (number_of("SLURM_STEP_NUM_TASKS") > 0 &&
             (number_of("PMI_SIZE") == 0 || number_of("PMI_SIZE") == number_of("SLURM_STEP_NUM_TASKS"))) {
    found = placed(Kind::Slurm, "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID");
    found.one_host = number_of("SLURM_STEP_NUM_NODES") == 1;
    found.job = variable("SLURM_JOB_ID") + "." + variable("SLURM_STEP_ID");
  } else if (number_of("PMI_SIZE") > 0) {
    found = placed(Kind::Pmi, "PMI_SIZE", "PMI_RANK", "PMI_RANK");
    found.one_host = false;
  }
  return found;
}

}  // namespace

Launcher find_launcher() {
  Launcher found = of_process();
  found.rank = found.rank * own_place.ranks + own_place.index;
  found.local_rank = found.local_rank * own_place.ranks + own_place.index;
  found.ranks *= own_place.ranks;
  found.is_first = found.rank == 0 && (found.kind != Kind::Unknown || number_of("PMIX_RANK") <= 0);
  if (found.kind == Kind::Unknown && own_place.ranks > 1)
    found.job = std::to_string(own_place.first_process_id);
  return found;
}

bool launcher_offers_mpi() {
  return !variable("OMPI_COMM_WORLD_SIZE").empty() || !variable("PMI_SIZE").empty() ||
         !variable("PMIX_RANK").empty();
}

void leave_outer_job() {
  constexpr auto kOfOuterJob =
      name_list("SLURM_", "PBS_", "LSB_", "PMI_", "PMIX_", "OMPI_COMM_WORLD_", "OMPI_UNIVERSE_SIZE",
                "OMPI_MCA_orte_", "OMPI_MCA_ess", "OMPI_MCA_pmix", "PRTE_LAUNCHED");
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry)
    names.emplace_back(*entry, std::strcspn(*entry, "="));
  for (const std::string& name : names) {
    const auto begins = [&](std::string_view prefix) { return name.starts_with(prefix); };
    if (std::ranges::any_of(kOfOuterJob, begins)) unsetenv(name.c_str());
  }
}

void prepare_for_local_mpirun() {
  leave_outer_job();
  for (const auto& [name, value] : {std::pair{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                                    {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                                    {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
                                    {"OMPI_MCA_hwloc_base_binding_policy", "none"},
                                    {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
                                    {"PRTE_MCA_hwloc_default_binding_policy", "none"}}) {
    setenv(name, value, /*overwrite=*/0);
  }
}

}  // namespace ringside
