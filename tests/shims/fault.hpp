// What the test has asked of a shim.
#pragma once

#include <cstdlib>
#include <initializer_list>
#include <string_view>

inline bool fault_is(std::string_view fault, const char* variable = "FAULT") {
  const char* wanted = std::getenv(variable);
  return wanted != nullptr && fault == wanted;
}

// Whether $FAULT_RANK is "all", or this process by the launcher's word, since MPI may not be running.
inline bool is_faulty_rank() {
  if (fault_is("all", "FAULT_RANK")) return true;
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const char* own = std::getenv(name)) return fault_is(own, "FAULT_RANK");
  }
  return false;
}

inline bool strikes(std::string_view place) { return fault_is(place) && is_faulty_rank(); }
