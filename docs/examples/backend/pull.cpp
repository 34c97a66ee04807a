// The functions that Ringside calls.
#include "pull.hpp"

namespace {

struct State {
  const ringside_case& c;
  const Method& method;
  Blocks blocks{};
};

const Method* method_for([[maybe_unused]] const ringside_case& c) {
#ifdef PULL_WITH_CUDA
  if (c.memory == RINGSIDE_DEVICE_MEMORY) return &kOnGpu;
#endif
  return c.memory == RINGSIDE_HOST_MEMORY ? &kOnHost : nullptr;
}

void release(void* opaque) {
  auto* state = static_cast<State*>(opaque);
  state->method.unmap(state->c, state->blocks);
  delete state;
}

ringside_status prepare(const ringside_case* c, ringside_setup* setup, ringside_reason* reason) {
  const ringside_team& team = *c->team;
  if (c->op != RINGSIDE_ALL_REDUCE || c->collective->dtype != RINGSIDE_F32 ||
      c->collective->reduce_op != RINGSIDE_SUM || c->collective->in_place != 0) {
    return say(RINGSIDE_SKIP, reason, "it has only all_reduce, as a sum of f32 out of place");
  }
  for (int rank = 0; rank < team.size; ++rank) {
    if (rank >= kMostRanks || team.hosts[rank] != team.hosts[0])
      return say(RINGSIDE_SKIP, reason, "it takes up to 16 ranks, on one host");
  }
  const Method* method = method_for(*c);
  if (method == nullptr) return say(RINGSIDE_SKIP, reason, "it was built without CUDA");

  auto* state = new State{*c, *method};
  setup->state = state;  // from here on `release` is called, whatever this returns
  const ringside_status status = method->map(*c, state->blocks, reason);
  setup->buffers = state->blocks.of[team.rank];
  setup->flags = RINGSIDE_ONLY_ENQUEUES | RINGSIDE_CAPTURABLE;
  setup->resolved = method->resolved;
  return status;
}

// The input has the same offset in every rank's block.
ringside_status collective(void* opaque, const ringside_buffers* buffers, ringside_reason* reason) {
  const State& state = *static_cast<State*>(opaque);
  const size_t offset = static_cast<const char*>(buffers->input) - state.blocks.of[state.c.team->rank];
  return state.method.sum(state.c, state.blocks, offset, static_cast<float*>(buffers->output), reason);
}

}  // namespace

const ringside_backend* ringside_backend_entry() {
  static ringside_backend backend{};
  backend.interface_version = RINGSIDE_INTERFACE_VERSION;
  backend.struct_size = sizeof backend;
  backend.version = "1.0";
  backend.prepare = prepare;
  backend.release = release;
  backend.collective = collective;
  return &backend;
}
