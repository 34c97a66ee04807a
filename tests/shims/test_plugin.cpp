// A plugin with every operation, each written from ringside/backend.h's description of it. Collectives are
// sums of i32. It behaves as its file is named, so a copy called libwrong.so gives wrong data.
#include <dlfcn.h>
#include <mpi.h>
#include <ringside/backend.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "kernels/small_floats.hpp"

#ifdef PLUGIN_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace {

using namespace ringside::kernels;

std::string own_path() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&own_path), &info);
  return info.dli_fname;
}

bool is(const std::string& name) {
  static const std::string path = own_path();
  return path.ends_with("/lib" + name + ".so");
}

// For what the folder decides, since two builds of one plugin have the same name.
bool is_in(const std::string& folder) {
  static const std::string path = own_path();
  return path.find("/" + folder + "/lib") != std::string::npos;
}

ringside_status say(ringside_status status, ringside_reason* reason, const char* text) {
  std::snprintf(reason->text, sizeof reason->text, "%s", text);
  return status;
}

struct State {
  const ringside_case& c;
  const ringside_team& team;
  std::string buffer_bytes;
  std::vector<ringside_field> resolved;
  int calls = 0;
  std::vector<std::vector<int>> rows_of_source;  // from dispatch, for combine

  [[nodiscard]] bool is_last() const { return team.rank == team.size - 1; }

  void copy(void* to, const void* from, size_t bytes) const {
#ifdef PLUGIN_WITH_CUDA
    if (auto* stream = static_cast<cudaStream_t>(c.stream)) {
      cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
      if (cudaStreamSynchronize(stream) != cudaSuccess) throw std::runtime_error("a copy failed");
      return;
    }
#endif
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

  // `count` items, and then zeros up to `room`.
  template <class T>
  std::vector<T> read(const T* from, size_t count, size_t room = 0) const {
    std::vector<T> items(std::max(count, room));
    copy(items.data(), from, count * sizeof(T));
    return items;
  }

  template <class T>
  void write(void* to, size_t index, const std::vector<T>& items) const {
    copy(static_cast<T*>(to) + index, items.data(), items.size() * sizeof(T));
  }

  template <class T>
  [[nodiscard]] std::vector<T> from_all(const std::vector<T>& own) const {
    std::vector<T> all(own.size() * team.size);
    if (team.all_gather(&team, own.data(), all.data(), own.size() * sizeof(T)) != RINGSIDE_OK)
      throw std::runtime_error("all_gather failed");
    return all;
  }
};

const ringside_team* world = nullptr;
int live_cases = 0;

ringside_status open(const ringside_team* team, ringside_reason* reason) {
  if (world != nullptr) return say(RINGSIDE_ERROR, reason, "opened twice");
  world = team;
  if (is("open_skips") || (is("open_skips_on_one") && team->rank == 1))
    return say(RINGSIDE_SKIP, reason, "there is no fabric");
  return team->barrier(team);
}

void close() {
  if (world->barrier(world) == RINGSIDE_OK && world->rank == 0)
    std::fprintf(stderr, "closed with %d cases left\n", live_cases);
}

ringside_status prepare(const ringside_case* c, ringside_setup* setup, ringside_reason* reason) {
  const ringside_team& team = *c->team;
  if (c->collective != nullptr && c->op != RINGSIDE_BARRIER &&
      (c->collective->dtype != RINGSIDE_I32 || c->collective->reduce_op != RINGSIDE_SUM)) {
    return say(RINGSIDE_SKIP, reason, "it has only sums of i32");
  }
  if (team.world_ranks[team.rank] != world->rank) return say(RINGSIDE_ERROR, reason, "world_ranks is wrong");
  auto* state = new State{*c, team, std::to_string(c->buffer_bytes)};
  ++live_cases;
  setup->state = state;
  state->resolved = {
      {is("reserved_field") ? "timer" : "algorithm", "naive"}, {"bytes", state->buffer_bytes.c_str()}, {}};
  setup->resolved = state->resolved.data();
  if (is("unaligned")) setup->buffers = &state->calls;
  if (is("stray_flag")) setup->flags = RINGSIDE_CAPTURABLE | 8;
  if (is("world_skips") && world->rank == world->size - 1) return say(RINGSIDE_SKIP, reason, "no heap");
  if ((is("world_skips") || is("world_fails") || is("world")) && world->barrier(world) != RINGSIDE_OK)
    return RINGSIDE_ERROR;
  if (state->is_last()) {
    if (is("prepare_fails")) return say(RINGSIDE_ERROR, reason, "no route to the switch");
    if (is("prepare_skips")) return say(RINGSIDE_SKIP, reason, "this rank has no NIC");
    if (is("prepare_throws")) throw std::runtime_error("out of queue pairs");
    if (is("prepare_forgets")) return RINGSIDE_OK;
  }
  std::vector<char> bytes(team.size * team.size);
  if (is("unequal")) return team.all_gather(&team, bytes.data(), bytes.data(), team.rank);
  return team.barrier(&team);
}

void release(void* opaque) {
  auto* state = static_cast<State*>(opaque);
  state->team.barrier(&state->team);
  delete state;
  --live_cases;
}

std::vector<int32_t> all_to_all_v(const State& state, const std::vector<int32_t>& input) {
  const ringside_collective& shape = *state.c.collective;
  const auto ints = [&](const size_t* sizes) { return std::vector<int>(sizes, sizes + state.team.size); };
  std::vector<int32_t> output(shape.output_count + 1);
  MPI_Alltoallv(input.data(), ints(shape.send_counts).data(), ints(shape.send_offsets).data(), MPI_INT32_T,
                output.data(), ints(shape.receive_counts).data(), ints(shape.receive_offsets).data(),
                MPI_INT32_T, MPI_Comm_f2c(static_cast<MPI_Fint>(state.team.mpi_comm)));
  output.pop_back();
  return output;
}

std::vector<int32_t> output_of(const State& state, const std::vector<int32_t>& input) {
  const ringside_collective& shape = *state.c.collective;
  const int op = state.c.op;
  const int ranks = state.team.size;
  const size_t own_part = state.team.rank * shape.count;
  if (op == RINGSIDE_ALL_TO_ALL_V) return all_to_all_v(state, input);
  const std::vector<int32_t> all = state.from_all(input);
  const auto at = [&](size_t rank, size_t index) { return all[rank * input.size() + index]; };
  std::vector<int32_t> output(shape.output_count);
  for (size_t i = 0; i < output.size(); ++i) {
    uint32_t sum = 0;
    switch (op) {
      case RINGSIDE_ALL_GATHER:
      case RINGSIDE_GATHER:
        output[i] = at(i / shape.count, i % shape.count);
        break;
      case RINGSIDE_ALL_TO_ALL:
        output[i] = at(i / shape.count, own_part + i % shape.count);
        break;
      case RINGSIDE_BROADCAST:
        output[i] = at(shape.root, i);
        break;
      case RINGSIDE_SCATTER:
        output[i] = at(shape.root, own_part + i);
        break;
      case RINGSIDE_SEND_RECV:
        output[i] = at((state.team.rank + ranks - 1) % ranks, i);
        break;
      default:
        for (int rank = 0; rank < ranks; ++rank)
          sum += at(rank, (op == RINGSIDE_REDUCE_SCATTER ? own_part : 0) + i);
        output[i] = static_cast<int32_t>(sum);
    }
  }
  return output;
}

ringside_status collective(void* opaque, const ringside_buffers* buffers, ringside_reason* reason) {
  State& state = *static_cast<State*>(opaque);
  const ringside_collective& shape = *state.c.collective;
  if (is("call_fails") && ++state.calls == 3 && state.is_last())
    return say(RINGSIDE_ERROR, reason, "the link fell");
  if (is("world_fails") && ++state.calls == 3 && world->rank == world->size - 1)
    return say(RINGSIDE_ERROR, reason, "the link fell");
  if ((is("world_fails") || is("world")) && world->barrier(world) != RINGSIDE_OK) return RINGSIDE_ERROR;
  if (is_in("slow")) std::this_thread::sleep_for(std::chrono::milliseconds(40));
  if (state.c.op == RINGSIDE_BARRIER) return is("wrong") ? RINGSIDE_OK : state.team.barrier(&state.team);
  const auto* source = static_cast<const int32_t*>(buffers->input);
  if (buffers->scratch != nullptr) {
    state.copy(buffers->scratch, source, shape.input_count * sizeof(int32_t));
    source = static_cast<const int32_t*>(buffers->scratch);
  }
  std::vector<int32_t> output =
      output_of(state, state.read(source, shape.input_count, shape.count * state.team.size + 1));
  if (is("wrong") && state.is_last()) output.at(5) ^= 1;
  if (is("overruns")) output.push_back(0);
  state.write(buffers->output, 0, output);
  return RINGSIDE_OK;
}

// One dispatch, from every rank's inputs. Each call orders the rows differently from the last.
class Dispatch {
 public:
  Dispatch(State& state, const ringside_tensors& tensors)
      : state_(state),
        e_(*state.c.experts),
        t_(tensors),
        ranks_(state.team.size),
        backwards_(++state.calls % 3 != 0 && !is("ends_early")) {
    std::vector<int64_t> own_ids = state.read(t_.ids, e_.tokens * e_.top_k);
    own_ids.resize(e_.capacity * e_.top_k, -1);
    ids_ = state.from_all(own_ids);
    weights_ = state.from_all(state.read(t_.weights, e_.tokens * e_.top_k, own_ids.size()));
    tokens_ = state.from_all(state.read(t_.tokens, e_.tokens * e_.hidden, e_.capacity * e_.hidden));
    state.rows_of_source.assign(ranks_, {});
  }

  void run() {
    std::vector<int32_t> counts(e_.local_experts);
    for (size_t i = 0; i < ids_.size(); ++i) {
      if (local_id(i) >= 0) ++counts[local_id(i)];
    }
    state_.write(t_.expert_counts, 0, counts);
    e_.layout == RINGSIDE_EXPERT_MAJOR ? by_expert() : by_rank();
  }

 private:
  [[nodiscard]] int local_id(size_t choice) const {
    const int64_t id = ids_[choice];
    return id >= 0 && id / e_.local_experts == state_.team.rank ? static_cast<int>(id % e_.local_experts)
                                                                : -1;
  }

  // Writes the source's tokens that have a wanted choice from `first_row` on, and gives their number.
  int add_segment(int source, int first_row, const std::function<bool(int)>& wanted) {
    std::vector<int> chosen;
    for (int token = 0; token < e_.capacity; ++token) {
      for (int k = 0; k < e_.top_k; ++k) {
        if (!wanted(local_id((source * e_.capacity + token) * e_.top_k + k))) continue;
        chosen.push_back(token);
        break;
      }
    }
    if (backwards_) std::reverse(chosen.begin(), chosen.end());
    if (is("repeats_a_row") && chosen.size() > 1) chosen[1] = chosen[0];
    for (int i = 0; i < std::ssize(chosen); ++i) {
      const int label = is("mislabels") ? chosen[(i + 1) % chosen.size()] : chosen[i];
      state_.write(t_.sources, first_row + i, std::vector{label});
      add_row(first_row + i, source * e_.capacity + chosen[i]);
      state_.rows_of_source[source].push_back(first_row + i);
    }
    return static_cast<int>(chosen.size());
  }

  void by_expert() {
    for (int local = 0; local < e_.local_experts; ++local) {
      int offset = is("leaves_a_gap") ? 1 : 0;
      for (int turn = 0; turn < ranks_; ++turn) {
        const int source = backwards_ ? ranks_ - 1 - turn : turn;
        const int count =
            add_segment(source, local * ranks_ * e_.capacity + offset, [&](int id) { return id == local; });
        state_.write(t_.segments, 2 * (local * ranks_ + source), std::vector{count, offset});
        if (!is("overlaps")) offset += count;
      }
    }
  }

  void by_rank() {
    for (int source = 0, packed = 0; source < ranks_; ++source) {
      const int count = add_segment(source, e_.layout == RINGSIDE_FLAT ? packed : source * e_.capacity,
                                    [](int id) { return id >= 0; });
      state_.write(t_.rank_counts, source, std::vector{count});
      packed += count;
    }
  }

  // `token` counts over all the ranks.
  void add_row(size_t row, size_t token) {
    const uint16_t* values = &tokens_[token * e_.hidden];
    if (e_.dispatch_dtype == RINGSIDE_BF16) {
      state_.write(t_.rows, row * e_.hidden, std::vector(values, values + e_.hidden));
    } else {
      for (int first = 0; first < e_.hidden; first += 128) add_fp8_block(row, values, first);
    }
    if (e_.layout == RINGSIDE_EXPERT_MAJOR) return;
    std::vector<int32_t> ids;
    std::vector<float> weights;
    for (size_t choice = token * e_.top_k; choice < (token + 1) * e_.top_k; ++choice) {
      ids.push_back(local_id(choice));
      weights.push_back(ids.back() < 0 ? 0 : weights_[choice]);
    }
    if (is("swaps_weights")) std::reverse(weights.begin(), weights.end());
    state_.write(t_.row_weights, row * e_.top_k, weights);
    if (e_.layout == RINGSIDE_RANK_MAJOR) return state_.write(t_.row_ids, row * e_.top_k, ids);
    state_.write(t_.row_ids, row * e_.top_k, std::vector<int64_t>(ids.begin(), ids.end()));
  }

  void add_fp8_block(size_t row, const uint16_t* values, int first) {
    const int end = std::min(first + 128, e_.hidden);
    float reach = 1e-4F;
    for (int i = first; i < end; ++i) reach = std::max(reach, std::abs(from_bf16(values[i])));
    float scale = backwards_ ? reach * (1 / 448.0F) : reach / 448;
    float multiplier = 448 / reach;
    if (e_.scales == RINGSIDE_SCALES_POWER_OF_TWO) {
      scale = std::exp2(std::ceil(std::log2(reach * (1 / 448.0F))));
      multiplier = 1 / scale;
    }
    std::vector<uint8_t> bytes;
    for (int i = first; i < end; ++i)
      bytes.push_back(encode_float(from_bf16(values[i]) * multiplier, e4m3_format()));
    state_.write(t_.rows, row * e_.hidden + first, bytes);
    const size_t blocks = (e_.hidden + 127) / 128;
    const size_t room = e_.layout == RINGSIDE_EXPERT_MAJOR ? ranks_ * e_.capacity : 1;
    state_.write(t_.scales, (row / room * blocks + first / 128) * room + row % room, std::vector{scale});
  }

  State& state_;
  const ringside_experts& e_;
  const ringside_tensors& t_;
  int ranks_;
  bool backwards_;
  std::vector<int64_t> ids_;
  std::vector<float> weights_;
  std::vector<uint16_t> tokens_;
};

ringside_status dispatch(void* opaque, const ringside_tensors* tensors, ringside_reason* /*reason*/) {
  if (!is("ends_early")) Dispatch(*static_cast<State*>(opaque), *tensors).run();
  return RINGSIDE_OK;
}

ringside_status combine(void* opaque, const ringside_tensors* t, ringside_reason* /*reason*/) {
  State& state = *static_cast<State*>(opaque);
  if (is("ends_early")) Dispatch(state, *t).run();
  const ringside_experts& e = *state.c.experts;
  const int ranks = state.team.size;
  const size_t choices = e.capacity * e.top_k;
  const std::vector<int64_t> ids = state.from_all(state.read(t->ids, e.tokens * e.top_k, choices));
  const std::vector<float> weights = state.from_all(state.read(t->weights, e.tokens * e.top_k, choices));
  const size_t per_rank = e.capacity * e.hidden;
  std::vector<float> partial(ranks * per_rank);
  for (int source = 0; source < ranks; ++source) {
    for (const int row : state.rows_of_source[source]) {
      const size_t token = source * e.capacity + state.read(t->sources + row, 1)[0];
      float weight = 1;
      for (int k = 0; k < e.top_k && e.layout == RINGSIDE_EXPERT_MAJOR && !is("forgets_weights"); ++k) {
        if (ids[token * e.top_k + k] == state.team.rank * e.local_experts + row / (ranks * e.capacity))
          weight = weights[token * e.top_k + k];
      }
      const std::vector<uint16_t> result = state.read(t->results + row * e.hidden, e.hidden);
      for (int i = 0; i < e.hidden; ++i) partial[token * e.hidden + i] += weight * from_bf16(result[i]);
    }
  }
  const std::vector<float> all = state.from_all(partial);
  std::vector<uint16_t> combined(e.tokens * e.hidden);
  for (size_t i = 0; i < combined.size(); ++i) {
    float sum = 0;
    for (int rank = 0; rank < ranks; ++rank) sum += all[(rank * ranks + state.team.rank) * per_rank + i];
    combined[i] = to_bf16(sum);
  }
  state.write(t->combined, 0, combined);
  return RINGSIDE_OK;
}

}  // namespace

const ringside_backend* ringside_backend_entry() {
  static const ringside_backend backend{
      .interface_version = RINGSIDE_INTERFACE_VERSION + (is("later") ? 1U : 0U),
      .struct_size = is("sizeless") ? 0 : uint32_t{sizeof(ringside_backend)},
      .version = is_in("slow") ? "2.0" : "1.0",
      .open = open,
      .close = close,
      .prepare = prepare,
      .release = release,
      .collective = collective,
      .dispatch = dispatch,
      .combine = combine};
  return is("null") ? nullptr : &backend;
}
