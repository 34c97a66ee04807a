// The one environment of a sweep that a process can measure, and how `launch` and its jobs tell each other of
// it.
//
// `launch` cannot see into a wrapper script, so it asks: it sets the variable below to "ask", and a `run`
// that needs environments lists them in a file in its folder and ends. Each later job finds its environment
// in the variable.
#pragma once

#include <filesystem>

#include "bench/config/plan.hpp"
#include "bench/model/environment.hpp"

namespace ringside {

// Open MPI's mpirun passes on to other hosts only what begins with OMPI_. srun and MPICH pass on everything.
inline constexpr const char* kHandoverVariable = "OMPI_RINGSIDE_ENV";
inline constexpr std::string_view kHandoverQuestion = "ask";

// For the same reason, each NAME=VALUE of one side of a gate is also set with this in front.
inline constexpr std::string_view kSettingPrefix = "OMPI_RINGSIDE_SET_";

std::string environment_to_text(const Environment& environment);  // on one line

// Empty where the job has listed none. Throws InputError.
std::vector<Environment> listed_environments(const std::filesystem::path& folder);

// Keeps the cases of the environment that this process was started for. Throws InputError where that is none
// of theirs, or a variable was not there from the start. It also throws where `launch` has asked for the
// environments, having listed them in `answer_folder` unless that is empty.
void keep_own_environment(std::vector<PlannedCase>& cases, const std::string& answer_folder);

// A launcher passes few variables on to other hosts, so `launch` packs a job's into some that travel. A rank
// that lacks any of them sets them and starts afresh here, since the loader and libraries' constructors read
// some. Call it before MPI or CUDA starts. Where it fails, planning finds the variables missing.
void adopt_environment(char** argv);

}  // namespace ringside
