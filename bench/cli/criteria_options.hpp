// The flags that say what figures are judged by, and what another tool's log does not.
#pragma once

#include "bench/cli/command.hpp"
#include "bench/config/criteria_files.hpp"
#include "bench/formats/import/import.hpp"
#include "bench/ops/op.hpp"

namespace ringside {

class CriteriaFlags {
 public:
  Option spec_option() {
    return {"--spec", "FILE", "what was bought, as JSON; what it leaves out is probed", &spec_};
  }
  Option threshold_option() {
    return {"--threshold", "SHARE",
            "the least loss of rate that counts as slow [10%, or 4% where it is steady]", &threshold_};
  }

  // Throws InputError.
  [[nodiscard]] CriteriaRequest request() const {
    if (!threshold_) return {.spec_path = spec_};
    const double share = parse_option("--threshold", *threshold_, parse_number);
    if (share <= 0 || share >= 1)
      throw InputError("--threshold: expected a share between 0 and 100%, such as 10%");
    return {.spec_path = spec_, .threshold = share};
  }

 private:
  std::optional<std::string> spec_, threshold_;
};

class LogFlags {
 public:
  Option op_option() {
    return {"--op", "OP", "where a log does not name it; a list gives one for each table", &op_};
  }
  Option ranks_option() { return {"--ranks", "N", "where a log does not give it", &ranks_}; }

  // Throws InputError.
  [[nodiscard]] ImportHints hints() const {
    constexpr int64_t kMostRanks = 1 << 16;
    ImportHints hints;
    if (op_) {
      for (const std::string_view op : split(*op_, ','))
        hints.ops.push_back(static_cast<Op>(index_of_name("operation", op, op_names())));
    }
    if (ranks_) hints.ranks = static_cast<int>(whole_option("--ranks", *ranks_, 1, kMostRanks));
    return hints;
  }

 private:
  std::optional<std::string> op_, ranks_;
};

}  // namespace ringside
