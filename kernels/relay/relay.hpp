// Dispatch and combine across hosts. A host is one channel, so it may be a whole NVLink domain. All hosts
// have equally many ranks, which are consecutive. The ranks with the same place in their hosts make up a
// rail, and only they talk over the network.
//
// In a dispatch, a rank sends each host one parcel, with a row for every token that chose an expert there.
// The rank that gets it is those tokens' relay, and its peers fetch the rows from it. In a combine the relay
// sums its peers' results, and sends back one row for each token.
//
// A phase is its first launch below, the delivery of its parcels, and its second launch. The phases must take
// turns. A parcel then shows that its sender has finished with the one that it got before, so no buffer needs
// a twin or an acknowledgement.
#pragma once

#include "kernels/channel.hpp"
#include "kernels/expert/shape.hpp"

namespace ringside::kernels {

// A parcel for each host, as heap offsets. A rank's parcel for its own host is made in its inbox.
struct Parcels {
  size_t lengths;  // uint64 [host]: the bytes to send
  size_t outbox;   // [host], `stride` apart: where it goes
  size_t inbox;    // likewise: where it came from
  size_t stride;
};

struct RelayShape : ExpertShape {
  int host_ranks;

  [[nodiscard]] RINGSIDE_PORTABLE int hosts() const { return ranks / host_ranks; }
  [[nodiscard]] RINGSIDE_PORTABLE int host_experts() const { return host_ranks * local_experts; }
};

// One of a token's choices, as a host is told of it.
struct alignas(8) RelayedSlot {
  int16_t expert;     // among the host's, or -1
  uint16_t position;  // among the sender's rows for that expert
  float weight;
};

// A dispatch's parcel opens with int32 counts: the rows for each of the host's experts, then the tokens for
// each of its ranks, then the entries. The rest are offsets within it.
struct DispatchParcel {
  explicit DispatchParcel(const RelayShape& shape)
      : lists(round_up(sizeof(int32_t) * (shape.host_experts() + shape.host_ranks + 1), 128)),
        entries(lists + round_up(sizeof(uint16_t) * shape.host_ranks * shape.capacity, 128)),
        entry_token(sizeof(RelayedSlot) * shape.top_k),
        entry_row(round_up(entry_token + sizeof(int32_t), 128)),
        entry_bytes(entry_row + shape.staged_row_bytes()) {}

  [[nodiscard]] RINGSIDE_PORTABLE size_t entry(int number) const { return entries + number * entry_bytes; }

  size_t lists;        // uint16 [rank of the host][capacity]: the entries that are for it
  size_t entries;      // one for each token, in order. It opens with a RelayedSlot for each slot
  size_t entry_token;  // within an entry: int32, the token's index at home
  size_t entry_row;    // within an entry: a staged row
  size_t entry_bytes;
};

// How widely a bin of choices reaches.
enum BinLevel : uint8_t { kExpertBin, kRankBin, kHostBin, kBinLevels };

// The kernels' own memory, as heap offsets. None needs clearing. An arrival is a token that has come to this
// rank, and they are numbered in the order of their sources.
struct RelayWorkspace {
  size_t positions;     // int32 [level][capacity][top_k]: the earlier tokens in each choice's bin
  size_t routes;        // int32 [host][entry][top_k]: the row in `results` or `partials` that answers it
  size_t arrivals;      // int32: their count
  size_t slot_masks;    // expert-major: uint32 [arrival]: which of its slots came here
  size_t slot_rows;     // expert-major: int32 [arrival][top_k]
  size_t slot_weights;  // expert-major: f32, likewise
  size_t partials;      // expert-major: bf16 [arrival][hidden]
  Parcels dispatched;
  Parcels returned;  // bf16 [entry][hidden]
  size_t end;
};

inline RelayWorkspace place_relay_workspace(const RelayShape& shape, size_t start) {
  const size_t hosts = shape.hosts();
  const size_t choices = static_cast<size_t>(shape.capacity) * shape.top_k;
  const size_t arrivals = shape.by_expert() ? shape.rows_per_expert() : 0;
  Offsets at(start);
  const auto parcels = [&](size_t most_bytes) {
    const size_t stride = round_up(most_bytes, 256);
    return Parcels{.lengths = at.take(hosts * sizeof(uint64_t)),
                   .outbox = at.take(hosts * stride),
                   .inbox = at.take(hosts * stride),
                   .stride = stride};
  };
  return {.positions = at.take(kBinLevels * choices * sizeof(int32_t)),
          .routes = at.take(hosts * choices * sizeof(int32_t)),
          .arrivals = at.take(sizeof(int32_t)),
          .slot_masks = at.take(arrivals * sizeof(uint32_t)),
          .slot_rows = at.take(arrivals * shape.top_k * sizeof(int32_t)),
          .slot_weights = at.take(arrivals * shape.top_k * sizeof(float)),
          .partials = at.take(arrivals * shape.bf16_row_bytes()),
          .dispatched = parcels(DispatchParcel(shape).entry(shape.capacity)),
          .returned = parcels(shape.capacity * shape.bf16_row_bytes()),
          .end = at.end()};
}

// Its combine mode is not direct_send.
struct Relay {
  RelayShape shape;
  ExpertTensors tensors;
  RelayWorkspace workspace;
};

void launch_pack_for_hosts(const Channel& channel, const Relay& relay, Stream stream);
void launch_fetch_from_relays(const Channel& channel, const Relay& relay, Stream stream);

void launch_sum_for_hosts(const Channel& channel, const Relay& relay, Stream stream);
void launch_sum_from_hosts(const Channel& channel, const Relay& relay, Stream stream);

}  // namespace ringside::kernels
