#include "bench/backends/backend.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ringside {

std::unique_ptr<Session> Backend::open_session(const Case& c, const std::vector<std::vector<int>>& /*teams*/,
                                               size_t /*bytes*/) {
  throw Unsupported(
      fmt::format("{} prepares one call at a time, so it cannot replay a job's order", name_of(c.backend)));
}

std::vector<Algorithm> choose_candidates(const Case& c, const std::vector<Algorithm>& offered,
                                         std::vector<Algorithm> preferred) {
  if (c.algorithm == Algorithm::Auto) return preferred;
  if (std::find(offered.begin(), offered.end(), c.algorithm) != offered.end()) return {c.algorithm};
  std::vector<std::string_view> names;
  for (const Algorithm algorithm : offered) names.push_back(name_of(algorithm));
  throw Unsupported(
      fmt::format("{} cannot run this case; {} can", name_of(c.algorithm), fmt::join(names, ", ")));
}

}  // namespace ringside
