// The collectives, through MPI's own calls.
#pragma once

#include "bench/backends/backend.hpp"
#include "bench/backends/mpi/staging.hpp"

namespace ringside {

// Throws Unsupported where MPI cannot express the case. It needs no memory, so it can come first.
void check_mpi_collective(const Job& job);

std::unique_ptr<Operation> make_mpi_collective(const Job& job, MPI_Comm comm, const Staging& staging);

}  // namespace ringside
