// Filling, poisoning and checking an expert exchange's tensors, from tables that the reference has worked out
// on the host. Each comment gives the task's grid.
#pragma once

#include "kernels/expert/shape.hpp"
#include "kernels/small_floats.hpp"
#include "kernels/task.hpp"
#include "kernels/verify/mismatch.hpp"

namespace ringside::kernels {

enum class ExpertTensor : uint32_t {
  Rows,
  Scales,
  Sources,
  ExpertCounts,
  Segments,
  RankCounts,
  RowIds,
  RowWeights,
  Combined
};

// Four bytes of a small tensor.
struct KnownWord {
  uint64_t offset;  // from the tensors' base
  uint32_t value;
  uint32_t index : 28;  // of the element in its tensor
  uint32_t tensor : 4;
};

// One of a token's top_k choices, and so a term of the weighted sum that combine makes.
struct Term {
  int16_t expert;  // -1 where the slot is masked, which is never so among a row's terms
  int16_t slot;
  float weight;
};
static_assert(kMaxExperts <= INT16_MAX);

// A row that stands for one token: a weighted sum of experts' outputs, with its terms in the order of
// experts.
struct RowRecipe {
  int32_t row;
  int32_t source;
  int32_t token;
  int32_t first_term;
  int32_t terms;
};

// The rows that one source sends to one expert, or to the rank where the layout is not by expert.
struct Segment {
  int32_t first_row;  // in the reference's order
  int32_t rows;
  int32_t last_offset;  // by expert: the furthest that it can lie among the expert's rows
};

RINGSIDE_PORTABLE float magnitude_of(float value) { return value < 0 ? -value : value; }

struct ExpertData {
  ExpertShape shape;
  ExpertTensors tensors;
  std::byte* base;
  uint64_t seed;
  const RowRecipe* recipes;
  const Term* terms;
  Action action;
  Mismatch* mismatch;
  // For kernels that are not ours, whose order is free: where each of the reference's rows has been found.
  int32_t* places;
  // They write only the counts that their layout needs, and no `sources` or `segments`. The rows are BF16.
  bool unlabelled;

  [[nodiscard]] RINGSIDE_PORTABLE int place_of(int row) const {
    return places == nullptr ? row : places[row];
  }

  // Random signs and mantissas over four binades, which move from one scale block to the next.
  [[nodiscard]] RINGSIDE_PORTABLE Bf16Vector token_vector(int source, int token, size_t vector) const {
    const uint64_t key = mix(seed, static_cast<uint64_t>(source) << 32 | static_cast<uint32_t>(token));
    const auto lowest =
        static_cast<uint32_t>(120 + mix(~key, vector * kChannelsPerVector / kChannelsPerScale) % 8);
    const uint64_t random[2] = {mix(key, 2 * vector), mix(key, 2 * vector + 1)};
    Bf16Vector values{};
    for (int i = 0; i < kChannelsPerVector; ++i) {
      values.at[i] = static_cast<uint16_t>(((random[i / 4] >> (16 * (i % 4))) & 0x81ff) + (lowest << 7));
    }
    return values;
  }

  // The stand-in expert multiplies each channel by a factor of its own, from 1 to 2 and of either sign.
  // Experts are thus unrelated, and weights that change places do not cancel.
  [[nodiscard]] RINGSIDE_PORTABLE static float expert_output(uint16_t input, int expert, size_t vector,
                                                             int channel) {
    const uint64_t random = mix(static_cast<uint64_t>(expert), vector) >> (8 * channel);
    const float factor = from_bf16(static_cast<uint16_t>(0x3f80 | (random & 0x7f) | (random & 0x80) << 8));
    return from_bf16(to_bf16(from_bf16(input) * factor));
  }

  // Poisons or checks one element.
  template <class T>
  RINGSIDE_PORTABLE void expect(T& element, T expected, ExpertTensor tensor, DataType type,
                                size_t index) const {
    if (action == Action::Poison) {
      element = static_cast<T>(~expected);
    } else if (element != expected) {
      mismatch->note(static_cast<uint32_t>(tensor), type, index, expected, element);
    }
  }
};

// tokens x vectors
struct FillTokens : ExpertData {
  RINGSIDE_PORTABLE void operator()(size_t token, size_t vector) const {
    as<Bf16Vector>(base + tensors.tokens)[token * shape.vectors() + vector] =
        token_vector(shape.rank, static_cast<int>(token), vector);
  }
};

// tokens x top_k
struct FillChoices : ExpertData {
  const Term* choices;

  RINGSIDE_PORTABLE void operator()(size_t token, size_t slot) const {
    const size_t index = token * shape.top_k + slot;
    as<int64_t>(base + tensors.ids)[index] = choices[index].expert;
    as<float>(base + tensors.weights)[index] = choices[index].weight;
  }
};

// 1 x words
struct ExpectWords : ExpertData {
  const KnownWord* words;

  RINGSIDE_PORTABLE void operator()(size_t /*row*/, size_t number) const {
    const KnownWord word = words[number];
    const auto tensor = static_cast<ExpertTensor>(word.tensor);
    const bool says_where =
        tensor == ExpertTensor::Sources || (tensor == ExpertTensor::Segments && word.index % 2 == 1);
    if (places != nullptr && says_where) return;  // finding the rows has checked it
    const ExpertTensor needed =
        shape.layout == ExpertLayout::RankMajor ? ExpertTensor::RankCounts : ExpertTensor::ExpertCounts;
    if (unlabelled && tensor != needed) return;
    expect(*as<uint32_t>(base + word.offset), word.value, tensor, DataType::I32, word.index);
  }
};

// recipes x top_k, where the layout is not by expert. A choice of another rank's expert is -1, with no
// weight.
struct ExpectRowChoices : ExpertData {
  RINGSIDE_PORTABLE void operator()(size_t number, size_t slot) const {
    const RowRecipe recipe = recipes[number];
    int id = -1;
    float weight = 0;
    for (int t = 0; t < recipe.terms; ++t) {
      const Term term = terms[recipe.first_term + t];
      if (term.slot != static_cast<int>(slot)) continue;
      id = term.expert % shape.local_experts;
      weight = term.weight;
    }
    const size_t index = static_cast<size_t>(place_of(recipe.row)) * shape.top_k + slot;
    if (shape.layout == ExpertLayout::Flat) {
      expect(as<uint64_t>(base + tensors.row_ids)[index], static_cast<uint64_t>(id), ExpertTensor::RowIds,
             DataType::I64, index);
    } else {
      expect(as<uint32_t>(base + tensors.row_ids)[index], static_cast<uint32_t>(id), ExpertTensor::RowIds,
             DataType::I32, index);
    }
    expect(as<uint32_t>(base + tensors.row_weights)[index], bits_as<uint32_t>(weight),
           ExpertTensor::RowWeights, DataType::F32, index);
  }
};

// recipes x 1, in its place for unlabelled rows. A row lists each of its terms once, in any slot. The other
// slots have the id -1, and any weight.
struct ExpectRowTerms : ExpertData {
  RINGSIDE_PORTABLE void operator()(size_t number, size_t /*column*/) const {
    const RowRecipe recipe = recipes[number];
    const size_t first = static_cast<size_t>(place_of(recipe.row)) * shape.top_k;
    int listed = 0;
    for (int slot = 0; slot < shape.top_k; ++slot) listed += id_at(first + slot) == -1 ? 0 : 1;
    for (int t = 0; t < recipe.terms; ++t) {
      const Term term = terms[recipe.first_term + t];
      const int id = term.expert % shape.local_experts;
      size_t index = first;
      while (index + 1 < first + shape.top_k && id_at(index) != id) ++index;
      if (id_at(index) != id || listed != recipe.terms) {
        mismatch->note(static_cast<uint32_t>(ExpertTensor::RowIds), DataType::I32, index, id, id_at(index));
        return;
      }
      expect(as<uint32_t>(base + tensors.row_weights)[index], bits_as<uint32_t>(term.weight),
             ExpertTensor::RowWeights, DataType::F32, index);
    }
  }

  [[nodiscard]] RINGSIDE_PORTABLE int64_t id_at(size_t index) const {
    std::byte* ids = base + tensors.row_ids;
    return shape.layout == ExpertLayout::Flat ? as<int64_t>(ids)[index] : as<int32_t>(ids)[index];
  }
};

// recipes x (FP8 ? scale_blocks : vectors). Given `segments`, it only fills in `places`: recipes x 1.
struct ExpectRows : ExpertData {
  const Segment* segments;

  RINGSIDE_PORTABLE void operator()(size_t number, size_t column) const {
    RowRecipe recipe = recipes[number];
    if (segments != nullptr) {
      places[recipe.row] = find(recipe);
      return;
    }
    recipe.row = place_of(recipe.row);
    if (shape.fp8()) return expect_block(recipe, column);
    expect_vector(recipe, column, token_vector(recipe.source, recipe.token, column), DataType::Bf16);
  }

  // Seeks the token among its segment's sources. Segments that overlap need no check of their own: one row
  // would have to hold the data of two tokens.
  [[nodiscard]] RINGSIDE_PORTABLE int find(const RowRecipe& recipe) const {
    const int local = shape.by_expert() ? recipe.row / shape.rows_per_expert() : 0;
    const int number = local * shape.ranks + recipe.source;
    const Segment segment = segments[number];
    if (unlabelled && !shape.by_expert()) return find_by_data(recipe, segment.first_row, segment.rows);
    if (unlabelled)
      return find_by_data(recipe, local * shape.rows_per_expert(), segment.last_offset + segment.rows);
    int first = segment.first_row;
    if (shape.by_expert()) {
      const int start = local * shape.rows_per_expert();
      const int offset = as<int32_t>(base + tensors.segments)[2 * number + 1];
      if (offset < 0 || offset > segment.last_offset) {
        note_lost(ExpertTensor::Segments, 2 * number + 1, first - start, offset);
        return recipe.row;
      }
      first = start + offset;
    }
    const int32_t* sources = as<int32_t>(base + tensors.sources);
    const int usual = recipe.row - segment.first_row;
    for (int i = 0; i < segment.rows; ++i) {
      const int row = first + (usual + i) % segment.rows;
      if (sources[row] == recipe.token) return row;
    }
    note_lost(ExpertTensor::Sources, first + usual, recipe.token, sources[first + usual]);
    return first + usual;
  }

  // A token's first vector has 80 random bits, which name it. Where no row has them, the check of the row
  // that this gives will fail.
  [[nodiscard]] RINGSIDE_PORTABLE int find_by_data(const RowRecipe& recipe, int first, int rows) const {
    const Bf16Vector wanted = token_vector(recipe.source, recipe.token, 0);
    for (int i = 0; i < rows; ++i) {
      const int row = first + (recipe.row - first + i) % rows;
      const Bf16Vector held = as<Bf16Vector>(base + tensors.rows)[static_cast<size_t>(row) * shape.vectors()];
      bool same = true;
      for (int channel = 0; channel < kChannelsPerVector; ++channel)
        same &= held.at[channel] == wanted.at[channel];
      if (same) return row;
    }
    return recipe.row;
  }

  RINGSIDE_PORTABLE void note_lost(ExpertTensor tensor, int index, uint32_t expected, uint32_t actual) const {
    if (action == Action::Check)
      mismatch->note(static_cast<uint32_t>(tensor), DataType::I32, index, expected, actual);
  }

  RINGSIDE_PORTABLE void expect_block(const RowRecipe& recipe, size_t block) const {
    const size_t first = block * (kChannelsPerScale / kChannelsPerVector);
    const size_t end = lesser<size_t>(first + kChannelsPerScale / kChannelsPerVector, shape.vectors());
    float largest = 0;
    for (size_t vector = first; vector < end; ++vector) {
      const Bf16Vector input = token_vector(recipe.source, recipe.token, vector);
      for (const uint16_t value : input.at) largest = greater(largest, magnitude_of(from_bf16(value)));
    }
    const Fp8Scale scale = fp8_scale(largest, shape.scales);
    const size_t index = shape.first_scale(recipe.row) + block * shape.scale_stride();
    uint32_t& stored = as<uint32_t>(base + tensors.scales)[index];
    // Some libraries multiply by 1 / 448, which can differ in the last bit.
    const bool by_reciprocal = places != nullptr && shape.scales == ScaleRule::Exact &&
                               stored == bits_as<uint32_t>(greater(largest, 1e-4F) * (1 / 448.0F));
    if (!by_reciprocal)
      expect(stored, bits_as<uint32_t>(scale.scale), ExpertTensor::Scales, DataType::F32, index);
    for (size_t vector = first; vector < end; ++vector) {
      const Bf16Vector input = token_vector(recipe.source, recipe.token, vector);
      Fp8Vector expected{};
      for (int i = 0; i < kChannelsPerVector; ++i) {
        expected.at[i] =
            static_cast<uint8_t>(encode_float(from_bf16(input.at[i]) * scale.multiplier, e4m3_format()));
      }
      expect_vector(recipe, vector, expected, DataType::Fp8E4m3);
    }
  }

  template <class Vector>
  RINGSIDE_PORTABLE void expect_vector(const RowRecipe& recipe, size_t vector, const Vector& expected,
                                       DataType type) const {
    const size_t index = static_cast<size_t>(recipe.row) * shape.vectors() + vector;
    Vector* stored = as<Vector>(base + tensors.rows) + index;
    Vector held = action == Action::Check ? *stored : Vector{};
    for (int i = 0; i < kChannelsPerVector; ++i) {
      expect(held.at[i], expected.at[i], ExpertTensor::Rows, type, index * kChannelsPerVector + i);
    }
    if (action == Action::Poison) *stored = held;
  }
};

// recipes x vectors. It works from the token as it was sent, since dispatch has a check of its own.
struct StandInExperts : ExpertData {
  RINGSIDE_PORTABLE void operator()(size_t number, size_t vector) const {
    const RowRecipe recipe = recipes[number];
    const Bf16Vector input = token_vector(recipe.source, recipe.token, vector);
    float sums[kChannelsPerVector] = {};
    for (int t = 0; t < recipe.terms; ++t) {
      const Term term = terms[recipe.first_term + t];
      for (int i = 0; i < kChannelsPerVector; ++i)
        sums[i] += term.weight * expert_output(input.at[i], term.expert, vector, i);
    }
    Bf16Vector output{};
    for (int i = 0; i < kChannelsPerVector; ++i) output.at[i] = to_bf16(sums[i]);
    as<Bf16Vector>(base +
                   tensors.results)[static_cast<size_t>(place_of(recipe.row)) * shape.vectors() + vector] =
        output;
  }
};

// tokens x hidden. The bound allows one rounding to BF16 of the result and of each rank's partial sum, and
// FP32 accumulation in any order.
struct ExpectCombined : ExpertData {
  bool sums_in_hosts;  // it allows one of each host's sum too, which is no larger than its ranks' together

  RINGSIDE_PORTABLE void operator()(size_t token, size_t channel) const {
    constexpr uint16_t kNan = 0xffff;
    const size_t index = token * shape.hidden + channel;
    uint16_t& element = as<uint16_t>(base + tensors.combined)[index];
    if (action == Action::Poison) {
      element = kNan;
      return;
    }
    const RowRecipe recipe = recipes[token];
    const size_t vector = channel / kChannelsPerVector;
    const auto lane = static_cast<int>(channel % kChannelsPerVector);
    const uint16_t input = token_vector(recipe.source, recipe.token, vector).at[lane];
    double total = 0;
    double partial = 0;
    float rounded = 0;
    float added = 0;
    for (int t = 0; t < recipe.terms; ++t) {
      const Term* term = terms + recipe.first_term + t;
      const double product =
          static_cast<double>(term->weight) * expert_output(input, term->expert, vector, lane);
      total += product;
      partial += product;
      added += magnitude_of(static_cast<float>(product));
      if (t + 1 == recipe.terms ||
          term[1].expert / shape.local_experts != term->expert / shape.local_experts) {
        rounded += shape.sends_every_row() ? 0 : magnitude_of(static_cast<float>(partial));
        partial = 0;
      }
    }
    const auto expected = static_cast<float>(total);
    const float bound =
        0x1p-8F * (magnitude_of(expected) + (sums_in_hosts ? 2 * rounded : rounded)) + 0x1p-15F * added;
    if (!(magnitude_of(static_cast<float>(from_bf16(element) - total)) <= bound)) {  // true of NaN too
      mismatch->note(static_cast<uint32_t>(ExpertTensor::Combined), DataType::Bf16, index, to_bf16(expected),
                     element);
    }
  }
};

}  // namespace ringside::kernels
