// Reads a file piece by piece, whether it is gzipped or plain.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace ringside {

// Throws InputError where the file is missing, damaged or cut short, or comes to more than `limit_bytes`.
class GzipReader {
 public:
  GzipReader(std::filesystem::path path, size_t limit_bytes);
  std::string_view next();  // empty at the end, and valid until the next call

 private:
  std::filesystem::path path_;
  size_t limit_bytes_;
  uintmax_t stated_bytes_ = 0;
  uintmax_t read_bytes_ = 0;
  std::string piece_ = std::string(size_t{1} << 16, '\0');
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

}  // namespace ringside
