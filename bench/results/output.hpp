// Where a library's output goes: the command's streams, and files that flags name.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <string_view>

namespace ringside {

struct Console {
  std::ostream& out;
  std::ostream& errors;
  bool is_terminal = false;  // so a line of progress can be written over

  void complain(const std::string& message) const { errors << "ringside: " + message + "\n"; }
};

// Does nothing where the flag was not given. Throws InputError where the file is one of `inputs`, or part of
// a run's results, or would be read as such, or has no folder to go in.
void check_output(std::string_view flag, const std::optional<std::string>& path,
                  std::span<const std::string> inputs);

// The same, and also where the file is already there and `overwrite` is not set.
void check_new_file(std::string_view flag, const std::string& path, std::span<const std::string> inputs,
                    bool overwrite);

// Throws InputError where writing a run into the folder would replace or remove one of `inputs`.
void check_run_folder(std::string_view flag, const std::filesystem::path& folder,
                      std::span<const std::string> inputs);

struct Output {
  std::string_view flag;
  std::optional<std::string> path;
};

// Checks each, and that no two are one file. Removes the old contents of all that are accepted, even where
// another is refused, so that a command that fails leaves no earlier result behind.
void clear_outputs(std::initializer_list<Output> outputs, std::span<const std::string> inputs);

}  // namespace ringside
