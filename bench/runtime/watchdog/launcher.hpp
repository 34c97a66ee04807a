// What Open MPI's mpirun, MPICH's mpiexec and srun tell a rank before MPI has started.
#pragma once

#include <string>

namespace ringside {

// Asks `ringside run` to make each launched process into so many ranks; see forked_ranks.hpp.
inline constexpr const char* kRanksPerProcessVariable = "RINGSIDE_RANKS_PER_PROCESS";

// Among the ranks of one launched process.
struct PlaceInProcess {
  int index = 0;
  int ranks = 1;
  int first_process_id = 0;
};
inline PlaceInProcess own_place;

// Its numbers count forked ranks too.
struct Launcher {
  const char* ranks_variable = nullptr;  // null without one of those launchers
  int rank = 0;
  int ranks = 1;
  int local_rank = 0;
  bool one_host = true;
  std::string job;  // the same for the job's ranks on this host, and for no others; may be empty

  // MPICH's mpiexec exits with a mix of its ranks' codes and signals, unless it is given a code through this.
  int abort_socket = -1;
};

Launcher find_launcher();

// Whether a launcher of any kind waits for this process to start MPI.
bool launcher_offers_mpi();

}  // namespace ringside
