#include "bench/formats/files.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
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

FileReader::FileReader(std::filesystem::path path, size_t limit_bytes)
    : path_(std::move(path)), limit_bytes_(limit_bytes) {
  std::error_code unsized;
  if (const uintmax_t bytes = std::filesystem::file_size(path_, unsized); !unsized) stated_bytes_ = bytes;
  file_.open(path_, std::ios::binary);
}

std::string_view FileReader::next() {
  file_.read(piece_.data(), std::ssize(piece_));
  if (!file_ && !file_.eof()) throw InputError("cannot read {}: {}", path_.string(), std::strerror(errno));
  read_bytes_ += file_.gcount();
  if (std::max(stated_bytes_, read_bytes_) > limit_bytes_) {
    throw InputError("{} is larger than the limit of {}", path_.string(),
                     format_size(static_cast<int64_t>(limit_bytes_)));
  }
  return std::string_view(piece_).substr(0, file_.gcount());
}

std::string read_file(const std::filesystem::path& path, size_t limit_bytes) {
  FileReader file(path, limit_bytes);
  std::string text;
  for (std::string_view piece = file.next(); !piece.empty(); piece = file.next()) text += piece;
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
