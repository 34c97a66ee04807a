#include "bench/ops/expert/reference.hpp"

#include <algorithm>
#include <span>

namespace ringside {
namespace {

using kernels::ExpertShape;
using kernels::ExpertTensor;
using kernels::RowRecipe;
using Span = std::span<const Selection>;

// Removes the selections of `token` from the front of `rest`.
Span take_token(Span& rest, int token) {
  const Span taken(rest.begin(),
                   std::ranges::find_if(rest, [&](const Selection& s) { return s.token != token; }));
  rest = rest.subspan(taken.size());
  return taken;
}

class ReferenceBuilder {
 public:
  explicit ReferenceBuilder(const ExpertShape& shape)
      : shape_(shape), at_(place_tensors(shape)), expert_rows_(shape.local_experts) {
    reference_.segments.resize(shape.by_expert() ? shape.experts : shape.ranks);
  }

  void add_own_tokens(Span rest) {
    for (int token = 0; token < shape_.tokens; ++token)
      reference_.tokens.push_back(recipe(token, shape_.rank, token, take_token(rest, token)));
  }

  // In the expert-major layout a row is one selection, and its weight is applied later, by combine.
  void add_source_by_expert(int source, Span selections) {
    const std::vector<int> earlier = expert_rows_;
    for (Selection selection : selections) {
      const int local = local_expert(selection);
      const int row = local * shape_.rows_per_expert() + expert_rows_[local]++;
      selection.term.weight = 1;
      add_row(recipe(row, source, selection.token, {&selection, 1}), local);
    }
    for (int local = 0; local < shape_.local_experts; ++local) {
      const size_t segment = 2 * (static_cast<size_t>(local) * shape_.ranks + source);
      add_word(ExpertTensor::Segments, at_.segments, segment, expert_rows_[local] - earlier[local]);
      add_word(ExpertTensor::Segments, at_.segments, segment + 1, earlier[local]);
    }
  }

  // In the flat and rank-major layouts a row is one token.
  void add_source_by_token(int source, Span rest) {
    for (const Selection& selection : rest) ++expert_rows_[local_expert(selection)];
    const int first_row = shape_.layout == ExpertLayout::Flat ? static_cast<int>(reference_.rows.size())
                                                              : source * shape_.capacity;
    int sent = 0;
    while (!rest.empty()) {
      const int token = rest.front().token;
      add_row(recipe(first_row + sent++, source, token, take_token(rest, token)), 0);
    }
    add_word(ExpertTensor::RankCounts, at_.rank_counts, source, sent);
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
  [[nodiscard]] int local_expert(const Selection& selection) const {
    return selection.term.expert - shape_.rank * shape_.local_experts;
  }

  RowRecipe recipe(int row, int source, int token, Span selections) {
    const auto first = static_cast<int32_t>(reference_.terms.size());
    for (const Selection& selection : selections) reference_.terms.push_back(selection.term);
    return {row, source, token, first, static_cast<int32_t>(selections.size())};
  }

  void add_row(const RowRecipe& row, int local) {
    kernels::Segment& segment = reference_.segments[local * shape_.ranks + row.source];
    if (segment.rows++ == 0) segment.first_row = row.row;
    reference_.rows.push_back(row);
    add_word(ExpertTensor::Sources, at_.sources, row.row, row.token);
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

ExpertReference expert_reference(const ExpertShape& shape, const Selections& own,
                                 const std::vector<Selections>& arriving) {
  ReferenceBuilder builder(shape);
  builder.add_own_tokens(own);
  for (int source = 0; source < shape.ranks; ++source) {
    if (shape.by_expert()) {
      builder.add_source_by_expert(source, arriving[source]);
    } else {
      builder.add_source_by_token(source, arriving[source]);
    }
  }
  return builder.finish();
}

}  // namespace ringside
