#include "bench/workloads/routing.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "bench/workloads/random.hpp"

namespace ringside {
namespace {

using Ids = std::span<int32_t>;

// Empty where the routing has none.
std::vector<uint64_t> expert_weights(const Case& c, int ranks) {
  constexpr uint64_t kUnit = 1 << 20;
  const auto experts = static_cast<size_t>(c.model.experts);
  std::vector<uint64_t> weights;
  if (c.routing.kind == Routing::Kind::Zipf) {
    Random random(static_cast<uint64_t>(c.seed));
    weights = zipf_weights(experts, c.routing.strength, random);
  } else if (c.routing.kind == Routing::Kind::Counts) {
    weights.assign(c.routing.recorded->values.begin(), c.routing.recorded->values.end());
    weights.resize(experts);
  } else if (c.routing.kind == Routing::Kind::HotRank) {
    weights.assign(experts, kUnit);
    std::fill_n(weights.begin(), experts / ranks,
                std::max<uint64_t>(1, std::llround(c.routing.strength * kUnit)));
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
      const auto heaviest = std::max_element(others_.begin(), others_.end(),
                                             [&](int a, int b) { return weights_[a] < weights_[b]; });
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
    std::copy(taken.begin(), taken.end(), ids.begin());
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
void draw_from_groups(Ids ids, const Case& c, Random& random) {
  using Scored = std::pair<uint64_t, int32_t>;
  const int width = c.model.experts / c.routing.groups;
  std::vector<Scored> experts;
  std::vector<Scored> groups;
  for (int group = 0; group < c.routing.groups; ++group) {
    uint64_t best = 0;
    uint64_t second = 0;
    for (int expert = group * width; expert < (group + 1) * width; ++expert) {
      const uint64_t score = experts.emplace_back(random.next() >> 1, expert).first;
      second = std::max(second, std::min(best, score));
      best = std::max(best, score);
    }
    groups.emplace_back(best + second, group);
  }
  std::sort(groups.begin(), groups.end(), std::greater());
  for (size_t beaten = c.routing.top_groups; beaten < groups.size(); ++beaten) {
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

void mask_slots(std::vector<int32_t>& ids, const Case& c, int round, Random& random) {
  constexpr double kMaskedInLaterRounds = 0.05;
  const double share = round == 0 ? c.masked : std::max(c.masked, kMaskedInLaterRounds);
  for (int32_t& id : ids) id = random.fraction() < share ? -1 : id;
  const size_t tokens = ids.size() / c.model.top_k;
  if (round > 0 && tokens > 1) std::fill_n(&ids[random.below(tokens) * c.model.top_k], c.model.top_k, -1);
}

}  // namespace

kernels::ExpertShape expert_shape(const Case& c, int ranks, int rank) {
  const bool ramp = c.token_spread == TokenSpread::Ramp && ranks > 1;
  return {.rank = rank,
          .ranks = ranks,
          .capacity = c.tokens,
          .tokens = ramp ? c.tokens * rank / (ranks - 1) : c.tokens,
          .hidden = c.model.hidden,
          .experts = c.model.experts,
          .local_experts = c.model.experts / ranks,
          .top_k = c.model.top_k,
          .layout = c.layout,
          .type = c.dispatch_dtype,
          .scales = c.scales,
          .combine = c.combine};
}

std::vector<Choices> route_tokens(const Case& c, int ranks, int round) {
  const auto top_k = static_cast<size_t>(c.model.top_k);
  ExpertDraw draw(expert_weights(c, ranks), c.model);
  std::vector<Choices> all(ranks);
  size_t recorded_token = round;  // recorded tokens are dealt out in order, and start again when they run out
  for (int rank = 0; rank < ranks; ++rank) {
    Random random(kernels::mix(kernels::mix(static_cast<uint64_t>(c.seed), round), rank));
    Choices& choices = all[rank];
    choices.ids.resize(expert_shape(c, ranks, rank).tokens * top_k);
    choices.weights.resize(choices.ids.size());
    for (size_t first = 0; first < choices.ids.size(); first += top_k) {
      const Ids ids(&choices.ids[first], top_k);
      if (c.routing.kind == Routing::Kind::Ids) {
        const size_t row = recorded_token++ % c.routing.recorded->rows();
        for (size_t slot = 0; slot < top_k; ++slot)
          ids[slot] = static_cast<int32_t>(c.routing.recorded->at(row, slot));
      } else if (c.routing.kind == Routing::Kind::GroupLimited) {
        draw_from_groups(ids, c, random);
      } else {
        draw(ids, random);
      }
      draw_weights({&choices.weights[first], top_k}, random);
    }
    mask_slots(choices.ids, c, round, random);
  }
  return all;
}

}  // namespace ringside
