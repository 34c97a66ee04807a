// Whether device memory goes to MPI directly, or is staged through the host.
#pragma once

#include <optional>
#include <string>

#include "bench/model/fields.hpp"

namespace ringside {

// Where ranks differ, the last of these that any has is the job's.
enum class TransferChoice : uint8_t {
  DirectAsAware,
  DirectAsAsked,
  StagedForUcx,
  StagedAsUnaware,
  StagedAsAsked
};

// A variable is absent where it is not set.
struct MpiFacts {
  std::optional<std::string> wish;  // RINGSIDE_MPI_STAGING
  bool claims_cuda = false;         // MPIX_Query_cuda_support, which in Open MPI 4.1 only describes the build
  bool ucx_loaded = false;
  std::optional<std::string> pml;      // OMPI_MCA_pml
  std::optional<std::string> ucx_tls;  // UCX_TLS
};

// This process's, once MPI has started.
MpiFacts own_mpi_facts();

// Throws InputError where the wish is none of auto, always and never.
TransferChoice choose_transfer(const MpiFacts& facts);

bool is_staged(TransferChoice choice);

// `transfer` and `transfer_reason`, for a case's `resolved`.
Fields transfer_fields(TransferChoice choice);

}  // namespace ringside
