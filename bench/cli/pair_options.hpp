// The flags that say how pairs are measured, which `links` and `accept` share.
#pragma once

#include <map>

#include "bench/cli/command.hpp"
#include "bench/job/stages.hpp"

namespace ringside {

class PairFlags {
 public:
  // `own`, and then these. A command that fits the size to the network has other defaults.
  std::vector<Option> options(std::vector<Option> own, bool fits_size);

  // Throws InputError.
  [[nodiscard]] LinksOptions chosen() const;

 private:
  std::optional<std::string> between_, rounds_;
  std::map<std::string, std::optional<std::string>> axes_;
};

}  // namespace ringside
