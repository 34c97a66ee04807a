#include "bench/ops/expert/reference.hpp"

#include <algorithm>

namespace ringside {
namespace {

using kernels::ExpertShape;
using kernels::ExpertTensor;
using kernels::RowRecipe;
using kernels::Term;

class ReferenceBuilder {
 public:
  explicit ReferenceBuilder(const ExpertShape& shape)
      : shape_(shape), at_(place_tensors(shape)), expert_rows_(shape.local_experts) {
    reference_.segments.resize(shape.by_expert() ? shape.experts : shape.ranks);
  }

  void add_inputs(const Choices& own) {
    for (size_t i = 0; i < own.ids.size(); ++i) {
      add_id(ExpertTensor::Input, at_.ids, i, own.ids[i], true);
      add_word(ExpertTensor::Input, at_.weights, i, kernels::bits_as<uint32_t>(own.weights[i]));
    }
    for (int token = 0; token < shape_.tokens; ++token) {
      reference_.tokens.push_back(recipe(token, shape_.rank, token, terms_of(own, token, 0, shape_.experts)));
    }
  }

  void add_source(int source, const Choices& choices) {
    const std::vector<int> earlier = expert_rows_;
    const int first_expert = shape_.rank * shape_.local_experts;
    int sent = 0;
    for (int place = 0; place < std::ssize(choices.tokens); ++place) {
      const int token = choices.tokens[place];
      const std::vector<Term> terms =
          terms_of(choices, place, first_expert, first_expert + shape_.local_experts);
      for (const Term& term : terms) {
        const int local = term.expert - first_expert;
        const int row = local * shape_.rows_per_expert() + expert_rows_[local]++;
        if (shape_.by_expert()) add_row(recipe(row, source, token, {{term.expert, 1}}), local);
      }
      if (shape_.by_expert()) continue;
      const int row = shape_.layout == ExpertLayout::Flat ? static_cast<int>(reference_.rows.size())
                                                          : source * shape_.capacity + sent;
      ++sent;
      add_row(recipe(row, source, token, terms), 0);
      add_row_choices(row, choices, place);
    }
    if (!shape_.by_expert()) return add_word(ExpertTensor::RankCounts, at_.rank_counts, source, sent);
    for (int local = 0; local < shape_.local_experts; ++local) {
      const size_t segment = 2 * (static_cast<size_t>(local) * shape_.ranks + source);
      add_word(ExpertTensor::Segments, at_.segments, segment, expert_rows_[local] - earlier[local]);
      add_word(ExpertTensor::Segments, at_.segments, segment + 1, earlier[local]);
    }
  }

  ExpertReference finish() {
    for (size_t local = 0; local < expert_rows_.size(); ++local) {
      add_word(ExpertTensor::ExpertCounts, at_.expert_counts, local, expert_rows_[local]);
      for (int source = 0; shape_.by_expert() && source < shape_.ranks; ++source) {
        kernels::Segment& segment = reference_.segments[local * shape_.ranks + source];
        segment.last_offset = expert_rows_[local] - segment.rows;
      }
    }
    return std::move(reference_);
  }

 private:
  // The choices of the token at `place` among experts [first, end), in the order of experts.
  [[nodiscard]] std::vector<Term> terms_of(const Choices& choices, int place, int first, int end) const {
    std::vector<Term> terms;
    for (int i = place * shape_.top_k; i < (place + 1) * shape_.top_k; ++i) {
      if (choices.ids[i] >= first && choices.ids[i] < end)
        terms.push_back({choices.ids[i], choices.weights[i]});
    }
    std::ranges::sort(terms, [](const Term& a, const Term& b) { return a.expert < b.expert; });
    return terms;
  }

  RowRecipe recipe(int row, int source, int token, const std::vector<Term>& terms) {
    const auto first = static_cast<int32_t>(reference_.terms.size());
    reference_.terms.insert(reference_.terms.end(), terms.begin(), terms.end());
    return {row, source, token, first, static_cast<int32_t>(terms.size())};
  }

  void add_row(const RowRecipe& row, int local_expert) {
    kernels::Segment& segment = reference_.segments[local_expert * shape_.ranks + row.source];
    if (segment.rows++ == 0) segment.first_row = row.row;
    reference_.rows.push_back(row);
    add_word(ExpertTensor::Sources, at_.sources, row.row, row.token);
  }

  void add_row_choices(int row, const Choices& choices, int place) {
    for (int slot = 0; slot < shape_.top_k; ++slot) {
      const int id = choices.ids[place * shape_.top_k + slot];
      const bool here = id >= 0 && id / shape_.local_experts == shape_.rank;
      const float weight = here ? choices.weights[place * shape_.top_k + slot] : 0;
      const size_t index = static_cast<size_t>(row) * shape_.top_k + slot;
      add_id(ExpertTensor::RowIds, at_.row_ids, index, here ? id % shape_.local_experts : -1,
             shape_.layout == ExpertLayout::Flat);
      add_word(ExpertTensor::RowWeights, at_.row_weights, index, kernels::bits_as<uint32_t>(weight));
    }
  }

  void add_id(ExpertTensor tensor, size_t offset, size_t index, int id, bool wide) {
    if (!wide) return add_word(tensor, offset, index, id);
    add_word(tensor, offset + 4 * index, index, id);
    add_word(tensor, offset + 4 * index + 4, index, id < 0 ? UINT32_MAX : 0);
  }

  void add_word(ExpertTensor tensor, size_t offset, size_t index, uint32_t value) {
    reference_.words.push_back(
        {offset + 4 * index, value, static_cast<uint32_t>(index), static_cast<uint32_t>(tensor)});
  }

  const ExpertShape& shape_;
  kernels::ExpertTensors at_;
  std::vector<int> expert_rows_;
  ExpertReference reference_;
};

}  // namespace

ExpertReference expert_reference(const ExpertShape& shape, const Choices& own,
                                 const std::vector<Choices>& arriving) {
  ReferenceBuilder builder(shape);
  builder.add_inputs(own);
  for (int source = 0; source < shape.ranks; ++source) builder.add_source(source, arriving[source]);
  return builder.finish();
}

}  // namespace ringside
