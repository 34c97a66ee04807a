#include "bench/ops/expert/reference.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "bench/ops/random.hpp"

namespace ringside {
namespace {

using Ids = std::span<int32_t>;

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

  void operator()(Ids ids, Random& random) {
    if (weights_.empty()) {
      for (size_t slot = 0; slot < ids.size(); ++slot) {
        std::swap(others_[slot], others_[slot + random.below(others_.size() - slot)]);
        ids[slot] = others_[slot];
      }
      return;
    }
    std::vector<int32_t> taken = certain_;
    random.shuffle(others_);
    uint64_t point = random.below(total_);
    uint64_t end = 0;
    for (auto expert = others_.begin(); taken.size() < ids.size(); ++expert) {
      end += weights_[*expert] * open_slots_;
      if (point >= end) continue;
      taken.push_back(*expert);
      point += total_;
    }
    random.shuffle(taken);
    std::ranges::copy(taken, ids.begin());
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
void draw_from_groups(Ids ids, const ExpertParams& own, Random& random) {
  using Scored = std::pair<uint64_t, int32_t>;
  const int width = own.model.experts / own.routing.groups;
  std::vector<Scored> experts;
  std::vector<Scored> groups;
  for (int group = 0; group < own.routing.groups; ++group) {
    uint64_t best = 0;
    uint64_t second = 0;
    for (int expert = group * width; expert < (group + 1) * width; ++expert) {
      const uint64_t score = experts.emplace_back(random.next() >> 1, expert).first;
      second = std::max(second, std::min(best, score));
      best = std::max(best, score);
    }
    groups.emplace_back(best + second, group);
  }
  std::ranges::sort(groups, std::greater());
  for (size_t beaten = own.routing.top_groups; beaten < groups.size(); ++beaten) {
    std::fill_n(experts.begin() + groups[beaten].second * width, width, Scored{0, -1});
  }
  std::partial_sort(experts.begin(), experts.begin() + std::ssize(ids), experts.end(), std::greater());
  for (size_t slot = 0; slot < ids.size(); ++slot) ids[slot] = experts[slot].second;
}

// They fall from slot to slot and add up to 1. No two are close, so that a swap shows.
void draw_weights(std::span<float> weights, Random& random) {
  std::vector<uint64_t> parts;
  for (size_t left = weights.size(); left > 0; --left) parts.push_back(left * 1024 + random.below(512));
  const auto total = static_cast<float>(std::accumulate(parts.begin(), parts.end(), uint64_t{0}));
  for (size_t slot = 0; slot < weights.size(); ++slot)
    weights[slot] = static_cast<float>(parts[slot]) / total;
}

void mask_slots(std::vector<int32_t>& ids, const ExpertParams& own, int round, Random& random) {
  constexpr double kMaskedInLaterRounds = 0.05;
  const double share = round == 0 ? own.masked : std::max(own.masked, kMaskedInLaterRounds);
  for (int32_t& id : ids) id = random.fraction() < share ? -1 : id;
  const size_t tokens = ids.size() / own.model.top_k;
  if (round > 0 && tokens > 1) std::fill_n(&ids[random.below(tokens) * own.model.top_k], own.model.top_k, -1);
}

Choices draw_tokens(const Case& c, const Team& team, int round, ExpertDraw& draw) {
  const ExpertParams& own = experts_of(c);
  const auto top_k = static_cast<size_t>(own.model.top_k);
  size_t recorded_token = round;  // recorded tokens are dealt out in order, and start again when they run out
  for (int rank = 0; rank < team.rank; ++rank) recorded_token += expert_shape(c, team.size(), rank).tokens;
  Random random(kernels::mix(kernels::mix(static_cast<uint64_t>(c.seed), round), team.rank));
  Choices choices;
  choices.ids.resize(expert_shape(c, team.size(), team.rank).tokens * top_k);
  choices.weights.resize(choices.ids.size());
  for (size_t first = 0; first < choices.ids.size(); first += top_k) {
    const Ids ids(&choices.ids[first], top_k);
    if (own.routing.kind == Routing::Kind::Ids) {
      const size_t row = recorded_token++ % own.routing.recorded->rows();
      for (size_t slot = 0; slot < top_k; ++slot)
        ids[slot] = static_cast<int32_t>(own.routing.recorded->at(row, slot));
    } else if (own.routing.kind == Routing::Kind::GroupLimited) {
      draw_from_groups(ids, own, random);
    } else {
      draw(ids, random);
    }
    draw_weights({&choices.weights[first], top_k}, random);
    choices.tokens.push_back(static_cast<int32_t>(first / top_k));
  }
  mask_slots(choices.ids, own, round, random);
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

Choices route_tokens(const Case& c, const Team& team, int round) {
  const ExpertParams& own = experts_of(c);
  ExpertDraw draw(expert_weights(own, c.seed, team.size()), own.model);
  if (own.routing.kind != Routing::Kind::Ids && own.routing.kind != Routing::Kind::GroupLimited) {
    ExpertDraw trial = draw;
    draw_tokens(c, team, round, trial);
    draw.follow_lower_ranks(trial, team);
  }
  return draw_tokens(c, team, round, draw);
}

// A token travels as its number, its ids and its weights. The lists are padded to one length with -1.
std::vector<Choices> arriving_tokens(const kernels::ExpertShape& shape, const Team& team,
                                     const Choices& own) {
  const auto top_k = static_cast<size_t>(shape.top_k);
  std::vector<std::vector<int32_t>> chosen_by(team.size());
  size_t longest = 0;
  for (size_t i = 0; i < own.ids.size(); ++i) {
    if (own.ids[i] < 0) continue;
    std::vector<int32_t>& tokens = chosen_by[own.ids[i] / shape.local_experts];
    if (tokens.empty() || tokens.back() != own.tokens[i / top_k]) tokens.push_back(own.tokens[i / top_k]);
    longest = std::max(longest, tokens.size());
  }
  longest = std::ranges::max(team.all_gather(std::vector{longest}));

  const size_t token_words = 1 + 2 * top_k;
  std::vector<int32_t> words;
  for (size_t target = 0; target < chosen_by.size(); ++target) {
    for (const int32_t token : chosen_by[target]) {
      words.push_back(token);
      for (size_t i = token * top_k; i < (token + 1) * top_k; ++i)
        words.insert(words.end(), {own.ids[i], kernels::bits_as<int32_t>(own.weights[i])});
    }
    words.resize((target + 1) * longest * token_words, -1);
  }

  words = team.all_to_all(words);
  std::vector<Choices> arriving(team.size());
  for (size_t at = 0; at < words.size(); at += token_words) {
    if (words[at] < 0) continue;
    Choices& from = arriving[at / token_words / longest];
    from.tokens.push_back(words[at]);
    for (size_t slot = 0; slot < top_k; ++slot) {
      from.ids.push_back(words[at + 1 + 2 * slot]);
      from.weights.push_back(kernels::bits_as<float>(words[at + 2 + 2 * slot]));
    }
  }
  return arriving;
}

}  // namespace ringside
