#include "bench/formats/gzip_reader.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {

GzipReader::GzipReader(std::filesystem::path path, size_t limit_bytes)
    : path_(std::move(path)), limit_bytes_(limit_bytes), file_(gzopen(path_.c_str(), "rb"), gzclose) {
  if (!file_) throw InputError("cannot read {}: {}", path_.string(), std::strerror(errno));
  std::error_code unsized;
  if (const uintmax_t bytes = std::filesystem::file_size(path_, unsized); !unsized) stated_bytes_ = bytes;
}

std::string_view GzipReader::next() {
  const int bytes = gzread(file_.get(), piece_.data(), piece_.size());
  int error = Z_OK;
  const char* message = gzerror(file_.get(), &error);  // it begins with the path
  if (error == Z_BUF_ERROR)
    throw InputError("{} is cut short: its compressed data ends early", path_.string());
  if (error != Z_OK) throw InputError("cannot read {}", message);
  read_bytes_ += bytes;
  if (std::max(stated_bytes_, read_bytes_) > limit_bytes_)
    throw InputError("{} comes to more than the limit of {}", path_.string(),
                     format_size(static_cast<int64_t>(limit_bytes_)));
  return std::string_view(piece_).substr(0, bytes);
}

}  // namespace ringside
