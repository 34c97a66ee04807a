// What a launcher tells a rank before MPI has started. Nothing else reads a launcher's variables.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace ringside {

// Asks `ringside run` to make each launched process into so many ranks; see forked_ranks.hpp.
inline constexpr const char* kRanksPerProcessVariable = "RINGSIDE_RANKS_PER_PROCESS";

// Says that a drop-in follows the folder of `ringside run`. The run then prints no table, and creates the
// file that this names once the folder is its own and has its report.
inline constexpr const char* kFollowerVariable = "RINGSIDE_FOLLOWER_FILE";

// Among the ranks of one launched process.
struct PlaceInProcess {
  int index = 0;
  int ranks = 1;
  int first_process_id = 0;
};
inline PlaceInProcess own_place;

// Its numbers count forked ranks too.
struct Launcher {
  // Pmi is any other launcher that numbers its ranks as MPICH's does. Unknown is also no launcher at all.
  enum class Kind : uint8_t { Unknown, OpenMpi, Mpich, Slurm, Pmi };

  Kind kind = Kind::Unknown;
  const char* ranks_variable = "";  // that `ranks` came from, for messages
  int rank = 0;
  int ranks = 1;
  int local_rank = 0;
  bool one_host = true;
  // Under an unknown launcher `rank` is 0 in every process, but PMIx may say that this is not the first.
  bool is_first = true;
  std::string job;  // the same for the job's ranks on this host, and for no others; may be empty

  // Once a rank has died, the time between the others' SIGTERM and their SIGKILL.
  std::chrono::milliseconds grace{1000};

  // MPICH's mpiexec exits with a mix of its ranks' codes and signals, unless it is given a code through this.
  int abort_socket = -1;
};

Launcher find_launcher();

// Whether a launcher of any kind waits for this process to start MPI.
bool launcher_offers_mpi();

// Unsets what a launcher or a batch system has told this process, so that MPI does not take it for a rank.
void leave_outer_job();

// Also sets Open MPI's mpirun to start any number of unbound ranks here, unless the user has said otherwise.
void prepare_for_local_mpirun();

}  // namespace ringside
