// Which experts every rank's tokens choose. Any rank can work out any other's.
#pragma once

#include <vector>

#include "bench/model/case.hpp"
#include "kernels/expert/shape.hpp"

namespace ringside {

kernels::ExpertShape expert_shape(const Case& c, int ranks, int rank);

// One rank's tokens, [token][top_k]. A token's ids differ from each other, or are -1.
struct Choices {
  std::vector<int32_t> ids;
  std::vector<float> weights;
};

// Round 0 is the routing that the case asks for. Later rounds draw afresh, and also mask some slots and one
// whole token.
std::vector<Choices> route_tokens(const Case& c, int ranks, int round);

}  // namespace ringside
