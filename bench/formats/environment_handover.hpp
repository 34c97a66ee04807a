// How `launch` and the jobs that it starts tell each other about environments.
//
// `launch` cannot see into a wrapper script, so it asks: it sets the variable below to "ask", and a `run`
// that needs environments lists them in its output and ends. Each later job finds its environment in the
// variable.
#pragma once

#include <span>

#include "bench/model/environment.hpp"

namespace ringside {

// Open MPI's mpirun passes on to other hosts only what begins with OMPI_. srun and MPICH pass on everything.
inline constexpr const char* kHandoverVariable = "OMPI_RINGSIDE_ENV";
inline constexpr std::string_view kHandoverQuestion = "ask";

std::string environment_to_text(const Environment& environment);  // on one line
Environment environment_from_text(std::string_view text);         // throws InputError

std::string environment_listing(std::span<const Environment> environments);

// Empty where a job's output has no listing. Throws InputError where it has only part of one.
std::vector<Environment> listed_environments(std::string_view output);

}  // namespace ringside
