#include "bench/ops/expert/reference.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "bench/ops/random.hpp"

namespace ringside {
namespace {

using kernels::Term;
using Ids = std::vector<int32_t>;  // one token's

// Empty where the routing has none.
std::vector<uint64_t> expert_weights(const ExpertParams& own, int64_t seed, int ranks) {
  constexpr uint64_t kUnit = 1 << 20;
  const auto experts = static_cast<size_t>(own.model.experts);
  std::vector<uint64_t> weights;
  if (own.routing.kind == Routing::Kind::Zipf) {
    Random random(static_cast<uint64_t>(seed));
    weights = zipf_weights(experts, own.routing.strength, random);
  } else if (own.routing.kind == Routing::Kind::Counts) {
    weights.assign(own.routing.recorded->values.begin(), own.routing.recorded->values.end());
    weights.resize(experts);
  } else if (own.routing.kind == Routing::Kind::HotRank) {
    weights.assign(experts, kUnit);
    std::fill_n(weights.begin(), experts / ranks,
                std::max<uint64_t>(1, std::llround(own.routing.strength * kUnit)));
  }
  return weights;
}

// Draws a token's experts, all different, so that each expert's load is in proportion to its weight. Drawing
// them one after another would not do that: it gives the heavy experts too little. So the weights are laid
// end to end in a random order, and the token takes the experts under evenly spaced points.
class ExpertDraw {
 public:
  // An expert that would be due more than one slot of every token gets just one.
  ExpertDraw(std::vector<uint64_t> weights, const ModelShape& model)
      : weights_(std::move(weights)), open_slots_(model.top_k) {
    others_.resize(model.experts);
    std::iota(others_.begin(), others_.end(), 0);
    total_ = std::accumulate(weights_.begin(), weights_.end(), uint64_t{0});
    while (!weights_.empty() && open_slots_ > 0) {
      const auto heaviest =
          std::ranges::max_element(others_, [&](int a, int b) { return weights_[a] < weights_[b]; });
      if (weights_[*heaviest] * open_slots_ < total_) break;
      total_ -= weights_[*heaviest];
      --open_slots_;
      certain_.push_back(*heaviest);
      others_.erase(heaviest);
    }
  }

  void operator()(Ids& ids, Random& random) {
    if (weights_.empty()) {
      for (size_t slot = 0; slot < ids.size(); ++slot) {
        std::swap(others_[slot], others_[slot + random.below(others_.size() - slot)]);
        ids[slot] = others_[slot];
      }
      return;
    }
    const size_t top_k = ids.size();
    ids = certain_;
    random.shuffle(others_);
    uint64_t point = random.below(total_);
    uint64_t end = 0;
    for (auto expert = others_.begin(); ids.size() < top_k; ++expert) {
      end += weights_[*expert] * open_slots_;
      if (point >= end) continue;
      ids.push_back(*expert);
      point += total_;
    }
    random.shuffle(ids);
  }

  // A seed's routing is that of one draw that serves the ranks in turn, and each token reorders the experts
  // for the next. How it reorders them does not depend on their order. So every rank makes a `trial` from the
  // start, and this applies the lower ranks' reorderings. It is collective.
  void follow_lower_ranks(const ExpertDraw& trial, const Team& team) {
    std::vector<int16_t> own_move(others_.size() + certain_.size());
    for (size_t i = 0; i < others_.size(); ++i) own_move[others_[i]] = static_cast<int16_t>(trial.others_[i]);
    const std::vector<int16_t> moves = team.all_gather(own_move);
    for (size_t rank = team.rank; rank-- > 0;) {
      for (int32_t& expert : others_) expert = moves[rank * own_move.size() + expert];
    }
  }

 private:
  std::vector<uint64_t> weights_;  // empty where all are equal
  std::vector<int32_t> certain_;
  std::vector<int32_t> others_;
  uint64_t open_slots_;
  uint64_t total_ = 0;  // of the others' weights
};

// As DeepSeek-V3 does: a group scores the sum of its two best experts, and a token takes the best experts of
// the best groups.
void draw_from_groups(Ids& ids, const ExpertParams& own, Random& random) {
  struct Group {
    uint64_t score;
    int first_expert;
    uint64_t second_best;
  };
  const int width = own.model.experts / own.routing.groups;
  std::vector<uint64_t> scores(own.model.experts);
  std::vector<Group> groups;
  groups.reserve(own.routing.groups);
  for (int first = 0; first < own.model.experts; first += width) {
    uint64_t best = 0;
    uint64_t second = 0;
    for (uint64_t& score : std::span(scores).subspan(first, width)) {
      score = random.next() >> 1;
      second = std::max(second, std::min(best, score));
      best = std::max(best, score);
    }
    groups.push_back({best + second, first, second});
  }
  std::ranges::sort(groups, std::greater(),
                    [](const Group& g) { return std::pair(g.score, g.first_expert); });
  groups.resize(own.routing.top_groups);

  // Where the groups' two best could fill the slots, no expert below them all need be sorted.
  const uint64_t least =
      2 * groups.size() < ids.size() ? 0 : std::ranges::min(groups, {}, &Group::second_best).second_best;
  std::vector<std::pair<uint64_t, int32_t>> experts;
  experts.reserve(groups.size() * width);
  for (const Group& group : groups) {
    for (int expert = group.first_expert; expert < group.first_expert + width; ++expert) {
      if (scores[expert] >= least) experts.emplace_back(scores[expert], expert);
    }
  }
  std::partial_sort(experts.begin(), experts.begin() + std::ssize(ids), experts.end(), std::greater());
  for (size_t slot = 0; slot < ids.size(); ++slot) ids[slot] = experts[slot].second;
}

// They fall from slot to slot and add up to 1. No two are close, so that a swap shows.
void draw_weights(std::span<Term> token, Random& random) {
  uint64_t total = 0;
  for (size_t slot = 0; slot < token.size(); ++slot) {
    const uint64_t part = (token.size() - slot) * 1024 + random.below(512);
    token[slot].weight = static_cast<float>(part);
    total += part;
  }
  for (Term& choice : token) choice.weight /= static_cast<float>(total);
}

void mask_slots(std::span<Term> choices, double share, Random& random) {
  for (Term& choice : choices) {
    if (random.fraction() < share) choice.expert = -1;
  }
}

Random random_for(const Case& c, const Team& team, int round) {
  return Random(kernels::mix(kernels::mix(static_cast<uint64_t>(c.seed), round), team.rank));
}

Choices draw_tokens(const Case& c, const Team& team, ExpertDraw& draw, Random& random) {
  const ExpertParams& own = experts_of(c);
  const auto top_k = static_cast<size_t>(own.model.top_k);
  size_t recorded_token = 0;  // recorded tokens are dealt out in order, and start again when they run out
  for (int rank = 0; rank < team.rank; ++rank) recorded_token += expert_shape(c, team.size(), rank).tokens;
  Choices choices(expert_shape(c, team.size(), team.rank).tokens * top_k);
  Ids ids(top_k);
  for (size_t first = 0; first < choices.size(); first += top_k) {
    if (own.routing.kind == Routing::Kind::Ids) {
      const size_t row = recorded_token++ % own.routing.recorded->rows();
      for (size_t slot = 0; slot < top_k; ++slot)
        ids[slot] = static_cast<int32_t>(own.routing.recorded->at(row, slot));
    } else if (own.routing.kind == Routing::Kind::GroupLimited) {
      draw_from_groups(ids, own, random);
    } else {
      draw(ids, random);
    }
    for (size_t slot = 0; slot < top_k; ++slot)
      choices[first + slot] = {static_cast<int16_t>(ids[slot]), static_cast<int16_t>(slot)};
    draw_weights({&choices[first], top_k}, random);
  }
  return choices;
}

// Whole ranks trade places, so the busiest is as busy as before, and a token reaches as many.
Choices vary_routing(const Choices& drawn, const Case& c, const Team& team, int round) {
  constexpr double kLeastMasked = 0.05;
  const kernels::ExpertShape shape = expert_shape(c, team.size(), team.rank);
  const auto moved = [&](int expert) {
    const int rank = (expert / shape.local_experts + round) % shape.ranks;
    return static_cast<int16_t>(rank * shape.local_experts + (expert + round) % shape.local_experts);
  };
  Choices choices = drawn;
  if (choices.empty()) return choices;
  const auto slots_of = [&](size_t token) {
    return std::span(choices).subspan(token * shape.top_k, shape.top_k);
  };
  std::rotate(choices.begin(), choices.begin() + ptrdiff_t{round % shape.tokens} * shape.top_k,
              choices.end());
  for (Term& choice : choices) {
    if (choice.expert >= 0) choice.expert = moved(choice.expert);
  }
  Random random = random_for(c, team, round);
  for (int token = 0; token < shape.tokens; ++token) draw_weights(slots_of(token), random);
  mask_slots(choices, std::max(experts_of(c).masked, kLeastMasked), random);
  if (shape.tokens > 1) {
    for (Term& choice : slots_of(random.below(shape.tokens))) choice.expert = -1;
  }
  return choices;
}

}  // namespace

kernels::ExpertShape expert_shape(const Case& c, int ranks, int rank) {
  const ExpertParams& own = experts_of(c);
  const bool ramp = own.token_spread == TokenSpread::Ramp && ranks > 1;
  return {.rank = rank,
          .ranks = ranks,
          .capacity = own.tokens,
          .tokens = ramp ? own.tokens * rank / (ranks - 1) : own.tokens,
          .hidden = own.model.hidden,
          .experts = own.model.experts,
          .local_experts = own.model.experts / ranks,
          .top_k = own.model.top_k,
          .layout = own.layout,
          .type = own.dispatch_dtype,
          .scales = own.scales,
          .combine = own.combine};
}

std::vector<Choices> route_tokens(const Case& c, const Team& team) {
  constexpr int kRounds = 3;
  const ExpertParams& own = experts_of(c);
  ExpertDraw draw(expert_weights(own, c.seed, team.size()), own.model);
  Random random = random_for(c, team, 0);
  if (own.routing.kind != Routing::Kind::Ids && own.routing.kind != Routing::Kind::GroupLimited) {
    ExpertDraw trial = draw;
    Random same_numbers = random;
    draw_tokens(c, team, trial, same_numbers);
    draw.follow_lower_ranks(trial, team);
  }
  std::vector<Choices> rounds{draw_tokens(c, team, draw, random)};
  for (int round = 1; round < kRounds; ++round) rounds.push_back(vary_routing(rounds[0], c, team, round));
  mask_slots(rounds[0], own.masked, random);
  return rounds;
}

Selections selections_of(const Choices& choices, int top_k) {
  Selections selections;
  selections.reserve(choices.size());
  for (int32_t token = 0; token < std::ssize(choices) / top_k; ++token) {
    const auto first = std::ssize(selections);
    for (const Term& choice : std::span(choices).subspan(static_cast<size_t>(token) * top_k, top_k)) {
      if (choice.expert >= 0) selections.push_back({token, choice});
    }
    std::sort(selections.begin() + first, selections.end(),
              [](const Selection& a, const Selection& b) { return a.term.expert < b.term.expert; });
  }
  return selections;
}

// The lists travel padded to one length, with the token -1.
std::vector<Selections> arriving_selections(const kernels::ExpertShape& shape, const Team& team,
                                            const Selections& own) {
  const auto target_of = [&](const Selection& selection) {
    return selection.term.expert / shape.local_experts;
  };
  std::vector<size_t> counts(team.size());
  for (const Selection& selection : own) ++counts[target_of(selection)];
  const size_t longest = std::ranges::max(team.all_gather(std::vector{std::ranges::max(counts)}));

  Selections lists(longest * team.size(), {.token = -1});
  std::ranges::fill(counts, 0);
  for (const Selection& selection : own)
    lists[target_of(selection) * longest + counts[target_of(selection)]++] = selection;

  lists = team.all_to_all(lists);
  std::vector<Selections> arriving;
  for (int source = 0; source < team.size(); ++source) {
    const auto list = std::span(lists).subspan(source * longest, longest);
    arriving.emplace_back(list.begin(), std::ranges::find(list, -1, &Selection::token));
  }
  return arriving;
}

}  // namespace ringside
