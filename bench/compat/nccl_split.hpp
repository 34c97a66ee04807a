// NCCL_TESTS_SPLIT and NCCL_TESTS_SPLIT_MASK, which make groups of the ranks that get the same colour.
#pragma once

#include "bench/model/case.hpp"

namespace ringside::compat {

class Split {
 public:
  Split() = default;
  // From the environment. Throws InputError.
  explicit Split(int processes);

  [[nodiscard]] const Grouping& grouping() const { return grouping_; }
  [[nodiscard]] bool asked() const { return operator_ != '&' || operand_ != 0; }
  [[nodiscard]] int colour(int rank) const;
  [[nodiscard]] int ranks_in_first_group(int ranks) const;

 private:
  void read(const std::string& text);
  void find_grouping(int processes);

  char operator_ = '&';
  int operand_ = 0;
  Grouping grouping_;
};

}  // namespace ringside::compat
