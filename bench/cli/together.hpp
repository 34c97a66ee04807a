// Steps that the ranks take together, for the commands that run under MPI.
#pragma once

#include <optional>

#include "bench/model/errors.hpp"
#include "bench/runtime/world.hpp"

namespace ringside {

inline constexpr double kDefaultTimeoutS = 600;

// Runs a step on all ranks, and turns bad input on any of them back into an InputError.
template <class Step>
void as_input(World& world, Step step) {
  try {
    world.together(step);
  } catch (const SharedFailure& failure) {
    if (failure.kind == SharedFailure::Kind::Input) throw InputError(failure.what());
    throw;
  }
}

template <class Step>
void on_rank_0(World& world, Step step) {
  world.together([&] {
    if (world.rank() == 0) step();
  });
}

// Collective. Throws InputError where the launcher belongs to another MPI library, or where the ranks differ
// in their version, their arguments or the number of ranks in their process.
void check_launch(World& world, const std::vector<std::string>& command_line);

double parse_timeout_s(const std::optional<std::string>& text);

// The flag, or else $RINGSIDE_NCCL, or else empty.
std::string nccl_path(const std::optional<std::string>& flag);

std::string utc_now(const char* format = "%Y-%m-%dT%H:%M:%SZ");

}  // namespace ringside
