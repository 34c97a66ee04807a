// The tasks of a packed combine, in the order in which they run. Each comment gives the task's grid.
#pragma once

#include "kernels/expert/packed.hpp"

namespace ringside::kernels {

// (ranks * capacity) x vectors
struct PackResults : Packed {
  RINGSIDE_PORTABLE void operator()(size_t number, size_t vector) const {
    const Arrival arrival(*this, number);
    if (!arrival.exists()) return;
    const auto result = [&](size_t row) {
      return tensor<Bf16Pairs>(tensors.results)[row * shape.vectors() + vector];
    };
    if (!shape.by_expert()) {
      answer(answers_sent, arrival.source, arrival.index)[vector] = result(arrival.row());
      return;
    }
    VectorSum sum;
    for (int k = 0; k < shape.top_k; ++k) {
      const PackedSlot slot = arrival.slot(k);
      if (slot.expert < 0) continue;
      if (shape.sends_every_row()) {
        answer(answers_sent, arrival.source, slot.turn)[vector] = result(arrival.row(slot));
      } else {
        sum.add(result(arrival.row(slot)), slot.weight);
      }
    }
    if (!shape.sends_every_row()) answer(answers_sent, arrival.source, arrival.index)[vector] = sum.rounded();
  }
};

// tokens x vectors
struct SumResults : Packed {
  RINGSIDE_PORTABLE void operator()(size_t token, size_t vector) const {
    VectorSum sum;
    for (size_t choice = token * shape.top_k; choice < (token + 1) * shape.top_k; ++choice) {
      const PackedRoute route = routes[choice];
      if (shape.sends_every_row() && route.rank >= 0) {
        const Bf16Pairs row = answer(answers_received, route.rank, route.turn)[vector];
        sum.add(row, tensor<float>(tensors.weights)[choice]);
      } else if (route.message >= 0) {
        const Bf16Pairs row = answer(answers_received, route.rank, route.message)[vector];
        sum.add(row, 1);
      }
    }
    tensor<Bf16Pairs>(tensors.combined)[token * shape.vectors() + vector] = sum.rounded();
  }
};

}  // namespace ringside::kernels
