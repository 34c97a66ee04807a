// NCCL_TESTS_SPLIT and NCCL_TESTS_SPLIT_MASK, which make groups of the processes that get the same colour.
#pragma once

#include "bench/model/case.hpp"

namespace ringside::compat {

class Split {
 public:
  Split() = default;
  // From the environment. Throws InputError.
  Split(int processes, int ranks_each);

  [[nodiscard]] const Grouping& grouping() const { return grouping_; }
  [[nodiscard]] bool asked() const { return operator_ != '&' || operand_ != 0; }
  [[nodiscard]] int colour(int rank) const;
  [[nodiscard]] int ranks_in_first_group(int ranks) const;

 private:
  void read(const std::string& text);
  void find_grouping(int processes);

  char operator_ = '&';
  int operand_ = 0;
  int ranks_each_ = 1;
  Grouping grouping_;
};

}  // namespace ringside::compat
