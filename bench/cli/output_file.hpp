// A file that a flag names as an output.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ringside {

// Does nothing where the flag was not given. Throws InputError where the file is one of `inputs`, or part of
// a run's results, or has no folder to go in.
void check_output(std::string_view flag, const std::optional<std::string>& path,
                  std::span<const std::string> inputs);

}  // namespace ringside
