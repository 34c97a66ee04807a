// Files in and out, with errors that name the file.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace ringside {

inline constexpr size_t kLargestInputBytes = size_t{64} << 20;

// Follows a file's name while it is being written.
inline constexpr const char* kPartial = ".partial";

// Reads a file piece by piece. Throws InputError where it is missing, unreadable or larger than
// `limit_bytes`.
class FileReader {
 public:
  FileReader(std::filesystem::path path, size_t limit_bytes);
  std::string_view next();  // empty at the end, and valid until the next call

 private:
  std::filesystem::path path_;
  size_t limit_bytes_;
  uintmax_t stated_bytes_ = 0;  // 0 for a pipe, whose size shows only as it is read
  uintmax_t read_bytes_ = 0;
  std::string piece_ = std::string(size_t{1} << 16, '\0');
  std::ifstream file_;
};

// The whole file. Throws as FileReader does.
std::string read_file(const std::filesystem::path& path, size_t limit_bytes = kLargestInputBytes);

// The file appears whole or not at all. Throws std::system_error.
void write_file(const std::filesystem::path& path, std::string_view text);

// Where it fails, the file is as it was. Throws std::system_error.
void append_to_file(const std::filesystem::path& path, std::string_view text);

}  // namespace ringside
