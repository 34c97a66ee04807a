// The rows of an nccl-tests table, read by its header.
#pragma once

#include "bench/formats/import/nccl_table.hpp"

namespace ringside {

struct NcclLayout {
  // Those of every release since 2022 stand in where a log has lost its header.
  std::vector<std::string> columns{"size",  "count",  "type", "redop", "root",  "time",  "algbw",
                                   "busbw", "#wrong", "time", "algbw", "busbw", "#wrong"};
  bool in_place_first = false;
};

// A row, which logging may have spread over several lines.
class NcclRow {
 public:
  static bool begins(std::span<const std::string_view> words);

  NcclRow(const LogLine& line, const NcclLayout& layout);

  void extend(const LogLine& line);
  [[nodiscard]] bool complete() const;
  [[nodiscard]] const LogLine& first_line() const { return *first_line_; }

  // Adds each half that is whole. Returns whether all of the row could be read.
  bool read(std::vector<NcclTiming>& timings) const;

 private:
  [[nodiscard]] std::string_view cell(std::string_view column, size_t from = 0) const;

  const LogLine* first_line_;
  std::vector<std::string> columns_;
  bool in_place_first_;
  std::vector<std::string_view> cells_;
};

}  // namespace ringside
