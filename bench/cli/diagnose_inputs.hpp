// Finds every result under a folder, so that `diagnose` passes over none of them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace ringside {

struct FoundResult {
  enum class Kind : uint8_t { Links, Run, Launches, TopologyFile };

  Kind kind = Kind::Run;
  std::filesystem::path path;                   // a folder, or a topology's file
  std::vector<std::filesystem::path> launches;  // of Launches: the numbered folders, dead ones included
};

// In the order of their paths. Throws InputError where a folder cannot be listed.
std::vector<FoundResult> find_results(const std::filesystem::path& folder);

}  // namespace ringside
