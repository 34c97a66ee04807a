// Where a drop-in command's log differs from the original's, for its writer and its reader.
#pragma once

#include <span>

#include "bench/formats/import/log_lines.hpp"
#include "bench/model/case.hpp"
#include "bench/model/result.hpp"

namespace ringside {

// Its figures differ from the original's, so the gate must tell the two apart.
inline constexpr std::string_view kStandInSource = "ringside drop-in";

struct StandIn {
  BackendKind backend = BackendKind::Mpi;
  Memory memory = Memory::Device;
  bool shared_gpu = false;
};

// Whether a row's second half is a case of its own. An exchange cannot be in place without a copy, which
// Ringside would time. nccl-tests makes none, and leaves the result unchecked.
inline bool runs_in_place(Op op) { return op != Op::AllToAll && op != Op::SendRecv; }

// Lines that say what measured a case, and what its figures cannot show.
std::string stand_in_comments(const Case& c, const RunInfo& run);

// Absent unless these lines end in such comments.
std::optional<StandIn> stand_in_ending(std::span<const LogLine> lines);

}  // namespace ringside
