// Which experts the tokens choose, and so what one rank must end up with. Each rank routes its own tokens.
// The reference is worked out serially on the host, and shares no code with the kernels that it checks.
#pragma once

#include "bench/ops/expert/expert.hpp"
#include "bench/ops/workload.hpp"
#include "kernels/expert/shape.hpp"
#include "kernels/verify/expert_tasks.hpp"

namespace ringside {

kernels::ExpertShape expert_shape(const Case& c, int ranks, int rank);

// Some of one rank's tokens, in order. A token's ids differ from each other, or are -1.
struct Choices {
  std::vector<int32_t> ids;  // [token][top_k]
  std::vector<float> weights;
  std::vector<int32_t> tokens;  // each one's number on its rank
};

// Both are collective over the world.

// All of this rank's tokens. Round 0 is the routing that the case asks for. Later rounds draw afresh, and
// also mask some slots and one whole token.
Choices route_tokens(const Case& c, const Team& team, int round);

// For each rank of the team, those of its tokens that chose one of this rank's experts.
std::vector<Choices> arriving_tokens(const kernels::ExpertShape& shape, const Team& team, const Choices& own);

struct ExpertReference {
  std::vector<kernels::KnownWord> words;   // the ids and weights going in, and every small tensor coming out
  std::vector<kernels::RowRecipe> rows;    // that arrive here, in the order of source and then token
  std::vector<kernels::RowRecipe> tokens;  // this rank's own
  std::vector<kernels::Term> terms;
  std::vector<kernels::Segment> segments;  // [local expert][source], or [source]
};

ExpertReference expert_reference(const kernels::ExpertShape& shape, const Choices& own,
                                 const std::vector<Choices>& arriving);

// Collective over the world.
Volume expert_volume(const kernels::ExpertShape& shape, const Team& team,
                     const std::vector<Choices>& arriving);

}  // namespace ringside
