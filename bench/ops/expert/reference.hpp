// Which experts the tokens choose, and so what one rank must end up with. Each rank routes its own tokens.
// The reference is worked out serially on the host, and shares no code with the kernels that it checks.
#pragma once

#include "bench/ops/expert/expert.hpp"
#include "bench/ops/workload.hpp"
#include "kernels/expert/shape.hpp"
#include "kernels/verify/expert_tasks.hpp"

namespace ringside {

kernels::ExpertShape expert_shape(const Case& c, int ranks, int rank);

// The choices of one rank's tokens, as [token][top_k]. A token's experts differ from each other, or are -1.
using Choices = std::vector<kernels::Term>;

// This rank's choices for each round. Round 0 is the routing that the case asks for. The others are for
// validation: they move the same loads to other ranks and experts, draw new weights, and mask some slots and
// one whole token. It is collective over the world.
std::vector<Choices> route_tokens(const Case& c, const Team& team);

// Choices that are not masked, in the order of tokens and then experts.
struct Selection {
  int32_t token;
  kernels::Term term;
};
using Selections = std::vector<Selection>;

Selections selections_of(const Choices& choices, int top_k);

// For each rank of the team, its selections of this rank's experts. It is collective over the world.
std::vector<Selections> arriving_selections(const kernels::ExpertShape& shape, const Team& team,
                                            const Selections& own);

struct ExpertReference {
  std::vector<kernels::KnownWord> words;   // the counts, and each row's source
  std::vector<kernels::RowRecipe> rows;    // that arrive here, in the order of source and then token
  std::vector<kernels::RowRecipe> tokens;  // this rank's own
  std::vector<kernels::Term> terms;
  std::vector<kernels::Segment> segments;  // [local expert][source], or [source]
};

ExpertReference expert_reference(const kernels::ExpertShape& shape, const Selections& own,
                                 const std::vector<Selections>& arriving);

// Collective over the world.
Volume expert_volume(const kernels::ExpertShape& shape, const Team& team,
                     const std::vector<Selections>& arriving);

}  // namespace ringside
