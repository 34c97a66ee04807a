// Copies of stored results that are fit to publish. aliases.hpp says what they lack.
#pragma once

#include <filesystem>

#include "bench/results/aliases.hpp"

namespace ringside {

// A new folder, which is removed with all that it holds unless it has been moved away.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& stem);  // throws InputError
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path path;
};

// Each input is a report, or a folder with results in it or under it. Only the files that Ringside reads are
// copied. These throw InputError.

// `out` must be new or empty, and appears whole or not at all. Returns the number of runs.
size_t write_anonymous_copy(const std::filesystem::path& input, const std::filesystem::path& out);

// Returns the copies, which keep the inputs' last names.
std::vector<std::string> copy_anonymously(const std::vector<std::string>& inputs,
                                          const ScratchFolder& scratch);

}  // namespace ringside
