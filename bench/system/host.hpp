// This process's host and environment.
#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

namespace ringside {

std::string own_host_name();

// An environment variable's value. `variable` gives an empty string where it is not set.
std::optional<std::string> find_variable(const char* name);
std::string variable(const char* name);

// The memory that this process has in RAM.
int64_t resident_bytes();

// The first word or number of a file such as those in /sys. Empty, or 0, where the file is not there.
template <class T = std::string>
T first_in(const std::string& path) {
  T value{};
  std::ifstream(path) >> value;
  return value;
}

// Throws std::system_error, with `what` and errno, unless a system call has `worked`.
void check_errno(bool worked, std::string_view what);

}  // namespace ringside
