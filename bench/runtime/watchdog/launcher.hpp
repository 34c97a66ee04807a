// What Open MPI's mpirun, MPICH's mpiexec and srun tell a rank before MPI has started.
#pragma once

#include <string>

namespace ringside {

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

}  // namespace ringside
