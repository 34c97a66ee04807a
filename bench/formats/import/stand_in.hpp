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
  bool repeats_exchanges = false;  // 0.1 printed the first half of such a row twice
};

// Lines that say what measured a case, and what its figures cannot show.
std::string stand_in_comments(const Case& c, const RunInfo& run);

// Absent unless these lines end in such comments.
std::optional<StandIn> stand_in_ending(std::span<const LogLine> lines);

}  // namespace ringside
