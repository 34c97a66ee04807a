// A run's timelines in Chrome's trace format, which Perfetto opens. Each rank is a process there.
#pragma once

#include <filesystem>

#include "bench/model/result.hpp"

namespace ringside {

// Every member throws std::system_error.
class TraceFile {
 public:
  TraceFile(std::filesystem::path path, const RunInfo& run);

  // Cases are laid end to end, without the time that passed between them.
  void add(const std::string& id, Timeline timeline);
  void finish() const;

 private:
  std::filesystem::path path_;
  std::vector<size_t> named_lanes_;  // by rank
  int64_t used_ns_ = 0;
};

// Whether a file is there, with contents that TraceFile did not write.
bool holds_other_than_trace(const std::filesystem::path& path);

}  // namespace ringside
