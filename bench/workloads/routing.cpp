#include "bench/workloads/routing.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "bench/workloads/random.hpp"

namespace ringside {
namespace {

using Ids = std::span<int32_t>;

std::vector<uint64_t> expert_weights(const Case& c, int ranks) {
  constexpr uint64_t kUnit = 1 << 20;
  const auto experts = static_cast<size_t>(c.model.experts);
  Random random(static_cast<uint64_t>(c.seed));
  if (c.routing.kind == Routing::Kind::Zipf) return zipf_weights(experts, c.routing.strength, random);
  if (c.routing.kind == Routing::Kind::Counts)
    return {c.routing.recorded->values.begin(), c.routing.recorded->values.end()};
  std::vector<uint64_t> weights(experts, kUnit);
  if (c.routing.kind == Routing::Kind::HotRank) {
    std::fill_n(weights.begin(), experts / ranks,
                std::max<uint64_t>(1, std::llround(c.routing.strength * kUnit)));
  }
  return weights;
}

// Draws experts in proportion to their weights, each at most once for a token.
class WeightedDraw {
 public:
  explicit WeightedDraw(std::vector<uint64_t> weights)
      : weights_(std::move(weights)), starts_(weights_.size() + 1) {
    std::partial_sum(weights_.begin(), weights_.end(), starts_.begin() + 1);
  }

  // A point is drawn from the weight that is left, and then moved past the experts already taken.
  void operator()(Ids ids, Random& random) {
    taken_.clear();
    uint64_t left = starts_.back();
    for (int32_t& id : ids) {
      uint64_t point = random.below(left);
      for (const int32_t earlier : taken_) point += point >= starts_[earlier] ? weights_[earlier] : 0;
      id =
          static_cast<int32_t>(std::upper_bound(starts_.begin(), starts_.end(), point) - starts_.begin()) - 1;
      taken_.insert(std::lower_bound(taken_.begin(), taken_.end(), id), id);
      left -= weights_[id];
    }
  }

 private:
  std::vector<uint64_t> weights_;
  std::vector<uint64_t> starts_;
  std::vector<int32_t> taken_;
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
  WeightedDraw draw(expert_weights(c, ranks));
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
