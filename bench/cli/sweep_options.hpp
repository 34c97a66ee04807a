// The arguments that say what to sweep, which `run` and `plan` share.
#pragma once

#include "bench/cli/command.hpp"
#include "bench/config/plan.hpp"

namespace ringside {

class SweepFlags {
 public:
  // `own` are the command's other options.
  std::vector<Option> options(std::vector<Option> own);
  [[nodiscard]] SweepRequest request() const;

 private:
  std::optional<std::string> config_;
  std::vector<std::string> only_;
  std::vector<std::optional<std::string>> axis_values_{axes().size()};
};

}  // namespace ringside
