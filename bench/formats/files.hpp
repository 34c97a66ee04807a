// Whole files in and out, with errors that name the file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace ringside {

inline constexpr size_t kLargestInputBytes = size_t{64} << 20;

// Follows a file's name while it is being written.
inline constexpr const char* kPartial = ".partial";

// Throws InputError where the file is missing, unreadable or larger than `limit_bytes`.
std::string read_file(const std::filesystem::path& path, size_t limit_bytes = kLargestInputBytes);

// The file appears whole or not at all. Throws std::system_error.
void write_file(const std::filesystem::path& path, std::string_view text);

// Where it fails, the file is as it was. Throws std::system_error.
void append_to_file(const std::filesystem::path& path, std::string_view text);

}  // namespace ringside
