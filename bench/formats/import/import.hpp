// Other tools' output, read as reports. docs/import.md says what is taken from each.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/model/result.hpp"

namespace ringside {

// What the user says where the file does not.
struct ImportHints {
  std::vector<Op> ops;  // one for all the tables that name none, or one for each
  std::optional<int> ranks;
  std::optional<Mode> mode;
};

struct Imported {
  std::vector<Report> tables;      // at least one; a table may repeat an id
  std::vector<std::string> notes;  // what was left out or looks wrong
};

// The tables of all the files, in order. Throws InputError that names the file.
Imported import_files(std::span<const std::string> paths, const ImportHints& hints);

}  // namespace ringside
