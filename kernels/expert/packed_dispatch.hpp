// The tasks of a packed dispatch, in the order in which they run. Each comment gives the task's grid.
#pragma once

#include "kernels/expert/packed.hpp"

namespace ringside::kernels {

// The tokens before `token` that are marked in a bin.
RINGSIDE_PORTABLE int marks_before(const Packed& p, int bin, int token) {
  const uint32_t* words = p.marks + static_cast<size_t>(bin) * p.mark_words();
  int count = token % 32 == 0 ? 0 : count_bits(words[token / 32] << (32 - token % 32));
  for (int word = 0; word < token / 32; ++word) count += count_bits(words[word]);
  return count;
}

// tokens x top_k
struct MarkChoices : Packed {
  RINGSIDE_PORTABLE void operator()(size_t token, size_t slot) const {
    const int expert = expert_of(token, slot);
    if (expert < 0) return;
    uint32_t* column = marks + token / 32;
    set_bits(column + expert * mark_words(), 1U << (token % 32));
    set_bits(column + (shape.experts + expert / shape.local_experts) * mark_words(), 1U << (token % 32));
  }
};

// ranks x counts_per_rank
struct CountRows : Packed {
  RINGSIDE_PORTABLE void operator()(size_t rank, size_t local) const {
    const bool of_messages = static_cast<int>(local) == shape.local_experts;
    const auto bin =
        static_cast<int>(of_messages ? shape.experts + rank : rank * shape.local_experts + local);
    sent_counts[rank * counts_per_rank() + local] = marks_before(*this, bin, shape.capacity);
  }
};

// tokens x top_k
struct PlaceChoices : Packed {
  RINGSIDE_PORTABLE void operator()(size_t token, size_t slot) const {
    PackedRoute route{-1, -1, 0, 0};
    if (const int expert = expert_of(token, slot); expert >= 0) {
      route.rank = expert / shape.local_experts;
      route.position = marks_before(*this, expert, static_cast<int>(token));
      route.message = marks_before(*this, shape.experts + route.rank, static_cast<int>(token));
      for (size_t earlier = 0; earlier < slot; ++earlier) {
        const int other = expert_of(token, earlier);
        if (other >= 0 && other / shape.local_experts == route.rank) route.message = -1;
      }
      route.turn = route.position;
      const int lower_experts = shape.sends_every_row() ? expert % shape.local_experts : 0;
      for (int local = 0; local < lower_experts; ++local)
        route.turn += sent_counts[route.rank * counts_per_rank() + local];
    }
    routes[token * shape.top_k + slot] = route;
  }
};

// tokens x scale_blocks
struct FindScales : Packed {
  RINGSIDE_PORTABLE void operator()(size_t token, size_t block) const {
    constexpr size_t kVectors = kChannelsPerScale / kChannelsPerVector;
    const Bf16Pairs* row = tensor<Bf16Pairs>(tensors.tokens) + token * shape.vectors();
    uint32_t largest = 0;
    for (size_t i = block * kVectors; i < lesser<size_t>((block + 1) * kVectors, shape.vectors()); ++i) {
      largest = greater(largest, largest_magnitude(row[i]));
    }
    reaches[token * shape.scale_blocks() + block] = low_half(largest);
  }
};

// tokens x vectors
struct PackTokens : Packed {
  RINGSIDE_PORTABLE void operator()(size_t token, size_t vector) const {
    const Bf16Pairs data = tensor<Bf16Pairs>(tensors.tokens)[token * shape.vectors() + vector];
    const size_t block = vector * kChannelsPerVector / kChannelsPerScale;
    const Fp8Scale scale =
        shape.fp8() ? fp8_scale(reaches[token * shape.scale_blocks() + block], shape.scales) : Fp8Scale{};
    const Fp8Quads narrow = shape.fp8() ? quantise(data, scale.multiplier) : Fp8Quads{};
    for (int slot = 0; slot < shape.top_k; ++slot) {
      const PackedRoute route = routes[token * shape.top_k + slot];
      if (route.message < 0) continue;
      std::byte* message =
          sent + (static_cast<size_t>(route.rank) * shape.capacity + route.message) * message_bytes();
      if (shape.fp8()) {
        as<Fp8Quads>(message + row_offset())[vector] = narrow;
        if (vector * kChannelsPerVector % kChannelsPerScale == 0)
          as<float>(message + scales_offset())[block] = scale.scale;
      } else {
        as<Bf16Pairs>(message + row_offset())[vector] = data;
      }
      if (vector == 0) *as<int32_t>(message) = static_cast<int32_t>(token);
      for (auto k = static_cast<int>(vector); k < shape.top_k; k += shape.vectors()) {
        as<PackedSlot>(message)[1 + k] = describe(token, k, route.rank);
      }
    }
  }

  [[nodiscard]] RINGSIDE_PORTABLE PackedSlot describe(size_t token, int slot, int receiver) const {
    const size_t choice = token * shape.top_k + slot;
    const PackedRoute route = routes[choice];
    if (route.rank != receiver) return {-1, 0, 0, 0};
    return {expert_of(token, slot) % shape.local_experts, route.position, route.turn,
            tensor<float>(tensors.weights)[choice]};
  }
};

// 1 x counts_per_rank
struct SumCounts : Packed {
  RINGSIDE_PORTABLE void operator()(size_t /*row*/, size_t local) const {
    const bool of_messages = static_cast<int>(local) == shape.local_experts;
    int total = 0;
    for (int source = 0; source < shape.ranks; ++source) {
      const int count = received_counts[source * counts_per_rank() + local];
      if (of_messages && !shape.by_expert()) tensor<int>(tensors.rank_counts)[source] = count;
      if (!of_messages && shape.by_expert()) {
        int* segment = tensor<int>(tensors.segments) + 2 * (local * shape.ranks + source);
        segment[0] = count;
        segment[1] = total;
      }
      total += count;
    }
    if (!of_messages) tensor<int>(tensors.expert_counts)[local] = total;
  }
};

// (ranks * capacity) x vectors
struct UnpackTokens : Packed {
  RINGSIDE_PORTABLE void operator()(size_t number, size_t vector) const {
    const Arrival arrival(*this, number);
    if (!arrival.exists()) return;
    if (shape.by_expert()) {
      for (int k = 0; k < shape.top_k; ++k) {
        if (const PackedSlot slot = arrival.slot(k); slot.expert >= 0)
          copy(arrival, arrival.row(slot), vector);
      }
      return;
    }
    const int row = arrival.row();
    copy(arrival, row, vector);
    for (auto k = static_cast<int>(vector); k < shape.top_k; k += shape.vectors()) {
      const size_t index = static_cast<size_t>(row) * shape.top_k + k;
      write_row_id(shape, base + tensors.row_ids, index, arrival.slot(k).expert);
      tensor<float>(tensors.row_weights)[index] = arrival.slot(k).weight;
    }
  }

  RINGSIDE_PORTABLE void copy(const Arrival& arrival, int row, size_t vector) const {
    const size_t to = static_cast<size_t>(row) * shape.vectors() + vector;
    if (vector == 0) tensor<int32_t>(tensors.sources)[row] = *as<int32_t>(arrival.message);
    if (!shape.fp8()) {
      tensor<Bf16Pairs>(tensors.rows)[to] = as<Bf16Pairs>(arrival.message + row_offset())[vector];
      return;
    }
    tensor<Fp8Quads>(tensors.rows)[to] = as<Fp8Quads>(arrival.message + row_offset())[vector];
    if (static_cast<int>(vector) < shape.scale_blocks()) {
      tensor<float>(tensors.scales)[shape.first_scale(row) + vector * shape.scale_stride()] =
          as<float>(arrival.message + scales_offset())[vector];
    }
  }
};

}  // namespace ringside::kernels
