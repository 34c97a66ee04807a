#include "bench/formats/import/stand_in.hpp"

#include <fmt/core.h>

namespace ringside {
namespace {

constexpr std::string_view kMeasured = "# Measured by Ringside";
constexpr std::string_view kOnNccl = "on NCCL ";
constexpr std::string_view kOnPeer = "on its own kernels";
constexpr std::string_view kNoGpu = "# No GPU is in use: these figures are of MPI on host memory";
constexpr std::string_view kShared =
    "# Ranks share a GPU: these figures say nothing about NVLink or a network";

bool has(const LogLine& line, std::string_view comment) { return line.has(text_after(comment, " ")); }

}  // namespace

std::string stand_in_comments(const Case& c, const RunInfo& run) {
  std::string library = "on " + field_text(run.versions, "mpi");
  if (c.backend == BackendKind::Nccl) library = std::string(kOnNccl) + field_text(run.versions, "nccl");
  if (c.backend == BackendKind::Peer) library = kOnPeer;
  std::string text =
      fmt::format("{} {} {}\n", kMeasured, field_text(run.versions, "ringside"), trim(library));
  if (c.memory == Memory::Host) text += fmt::format("{}\n", kNoGpu);
  if (run.shared_gpu) text += fmt::format("{}\n", kShared);
  return text;
}

std::optional<StandIn> stand_in_ending(std::span<const LogLine> lines) {
  const auto take = [&](std::string_view comment) {
    const bool found = !lines.empty() && has(lines.back(), comment);
    if (found) lines = lines.first(lines.size() - 1);
    return found;
  };
  StandIn stand_in;
  stand_in.shared_gpu = take(kShared);
  if (take(kNoGpu)) stand_in.memory = Memory::Host;
  if (lines.empty() || !has(lines.back(), kMeasured)) return std::nullopt;
  stand_in.repeats_exchanges = lines.back().has("Ringside 0.1.");
  if (lines.back().has(kOnNccl)) stand_in.backend = BackendKind::Nccl;
  if (lines.back().has(kOnPeer)) stand_in.backend = BackendKind::Peer;
  return stand_in;
}

}  // namespace ringside
