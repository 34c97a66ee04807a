#include "bench/runtime/watchdog/launcher.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cstdlib>

namespace ringside {
namespace {

std::string text_of(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int number_of(const char* name) { return std::atoi(text_of(name).c_str()); }

Launcher placed(const char* ranks, const char* rank, const char* local_rank) {
  const int count = std::max(1, number_of(ranks));
  return {ranks, std::clamp(number_of(rank), 0, count - 1), count, number_of(local_rank)};
}

// The innermost launcher comes first, since an mpirun may start its helpers through srun. SLURM_NTASKS is no
// sign of a launch: a batch script has it too.
Launcher of_process() {
  Launcher found;
  if (number_of("OMPI_COMM_WORLD_SIZE") > 0) {
    found = placed("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK");
    found.one_host = number_of("OMPI_COMM_WORLD_LOCAL_SIZE") == found.ranks;
    found.job = text_of("PMIX_NAMESPACE");
  } else if (number_of("MPI_LOCALNRANKS") > 0) {
    found = placed("PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID");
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
    found = placed("SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID");
    found.one_host = number_of("SLURM_STEP_NUM_NODES") == 1;
    found.job = text_of("SLURM_JOB_ID") + "." + text_of("SLURM_STEP_ID");
  } else if (number_of("PMI_SIZE") > 0) {
    found = placed("PMI_SIZE", "PMI_RANK", "PMI_RANK");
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
  if (found.ranks_variable == nullptr && own_place.ranks > 1)
    found.job = std::to_string(own_place.first_process_id);
  return found;
}

bool launcher_offers_mpi() {
  return !text_of("OMPI_COMM_WORLD_SIZE").empty() || !text_of("PMI_SIZE").empty() ||
         !text_of("PMIX_RANK").empty();
}

}  // namespace ringside
