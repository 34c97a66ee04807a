#include "bench/formats/files.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <system_error>

#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

// Returns errno, or 0.
int put(const std::filesystem::path& path, std::string_view text, std::ios::openmode mode) {
  std::ofstream file(path, std::ios::binary | mode);
  file << text;
  file.close();
  return file ? 0 : errno;
}

[[noreturn]] void cannot_write(int error, const std::filesystem::path& path) {
  throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
}

}  // namespace

std::string read_file(const std::filesystem::path& path, size_t limit_bytes) {
  const auto check_size = [&](uintmax_t bytes) {
    if (bytes <= limit_bytes) return;
    throw InputError(fmt::format("{} is larger than the limit of {}", path.string(),
                                 format_size(static_cast<int64_t>(limit_bytes))));
  };
  std::error_code unsized;  // a pipe's size shows only as it is read
  if (const uintmax_t bytes = std::filesystem::file_size(path, unsized); !unsized) check_size(bytes);
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> piece{};
  while (file) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), static_cast<size_t>(file.gcount()));
    check_size(text.size());
  }
  if (!file.eof()) throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  return text;
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  // A device or a link, such as /dev/stdout, is written through rather than replaced.
  const auto status = std::filesystem::symlink_status(path);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    if (const int error = put(path, text, std::ios::trunc)) cannot_write(error, path);
    return;
  }
  const std::filesystem::path partial = path.string() + kPartial;
  if (const int error = put(partial, text, std::ios::trunc)) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    cannot_write(error, path);
  }
  std::filesystem::rename(partial, path);
}

void append_to_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code no_size;  // of a device, or of a file that is not there yet
  const uintmax_t before = std::filesystem::file_size(path, no_size);
  if (const int error = put(path, text, std::ios::app)) {
    if (!no_size) std::filesystem::resize_file(path, before, no_size);
    cannot_write(error, path);
  }
}

}  // namespace ringside
