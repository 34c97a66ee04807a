// The arguments of `links` that say what to measure.
#pragma once

#include "bench/cli/command.hpp"
#include "bench/measure/links/link_map.hpp"
#include "bench/measure/runner.hpp"

namespace ringside {

class LinksOptions {
 public:
  // `own` are the command's other options.
  std::vector<Option> options(std::vector<Option> own);

  // Each throws InputError.
  [[nodiscard]] Case base_case(Runner& runner) const;  // collective
  [[nodiscard]] Pairing pairing(const Case& base, size_t hosts) const;
  [[nodiscard]] int most_rounds() const;

 private:
  std::optional<std::string> between_;
  std::optional<std::string> rounds_;
  std::array<std::optional<std::string>, 7> axes_;
};

}  // namespace ringside
