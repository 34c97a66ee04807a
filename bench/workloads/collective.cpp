#include "bench/workloads/collective.hpp"

#include <algorithm>

#include "bench/workloads/collective_shape.hpp"
#include "kernels/verify/collective_tasks.hpp"

namespace ringside {
namespace {

using kernels::Action;
using kernels::ExpectOutput;
using kernels::Pattern;

enum Tensor : uint32_t { kOutput, kGuard };

class CollectiveWorkload : public Workload {
 public:
  CollectiveWorkload(const Case& c, const Team& team, Device& device)
      : shape_(c, team.size()),
        rank_(team.rank),
        team_id_(team.members.front()),
        pieces_(shape_.pieces_to(rank_)),
        phase_(name_of(c.op).data()),
        device_(device) {}

  [[nodiscard]] std::span<const char* const> phases() const override { return {&phase_, 1}; }
  [[nodiscard]] size_t slot_bytes() const override { return shape_.slot_bytes(); }
  [[nodiscard]] bool takes_many_slots() const override { return true; }

  [[nodiscard]] bool destroys_input() const override {
    return shape_.sends_from_a_copy() || (shape_.spec().in_place && reduces(shape_.spec().op));
  }

  [[nodiscard]] Volume volume() const override {
    const Case& c = shape_.spec();
    Volume volume{.size_bytes = extent_of(c, shape_.ranks()).size_bytes,
                  .least_link_bytes = shape_.least_link_bytes()};
    volume.algorithm_bytes = static_cast<double>(volume.size_bytes);
    if (c.op == Op::AllToAllV) add_busiest_rank(volume);
    volume.bus_bytes = volume.algorithm_bytes * bus_factor(c.op, shape_.ranks());
    volume.memory_bytes = static_cast<int64_t>(shape_.bytes(elements_moved()));
    return volume;
  }

  // In place, the input overwrites some of the poison.
  void fill(std::byte* slot, int round) override {
    if (shape_.spec().aliased) return expect(slot, round, Action::Write, nullptr);
    expect(slot, round, Action::Poison, nullptr);
    device_.run(kernels::FillInput{pattern(round), rank_, slot + shape_.input_offset(rank_)}, 1,
                shape_.input_count(rank_));
  }

  void check(std::byte* slot, int round, kernels::Mismatch* mismatch) override {
    expect(slot, round, Action::Check, mismatch);
  }

  [[nodiscard]] std::string tensor_name(uint32_t tensor) const override {
    return tensor == kOutput ? "output" : "byte past the output's end";
  }

 private:
  [[nodiscard]] uint64_t seed(int round) const { return kernels::mix(team_id_, round); }

  [[nodiscard]] Pattern pattern(int round) const {
    const Case& c = shape_.spec();
    return reduces(c.op) ? Pattern(c.dtype, seed(round), c.reduce_op, shape_.ranks())
                         : Pattern(c.dtype, seed(round));
  }

  // Aliased, a rank may send what it has just received. So every piece of every rank holds the same data, and
  // the result is known whichever comes first. That shows damage, but not a piece that never came.
  void expect(std::byte* slot, int round, Action action, kernels::Mismatch* mismatch) {
    std::byte* output = slot + shape_.output_offset(rank_);
    for (Piece piece : pieces_) {
      if (shape_.spec().aliased) piece = {0, rank_, 0, piece.output_index, piece.count};
      device_.run(ExpectOutput{pattern(round), piece.source, piece.source_index, output, piece.output_index,
                               action, kOutput, mismatch},
                  1, piece.count);
    }
    if (shape_.spec().in_place) return;
    device_.run(ExpectOutput{Pattern(DataType::U8, ~seed(round)), rank_, 0,
                             output + shape_.bytes(shape_.output_count(rank_)), 0,
                             action == Action::Poison ? Action::Write : action, kGuard, mismatch},
                1, CollectiveShape::kGuardBytes);
  }

  // In place, a rank's own piece is already where it belongs, and is read only if others need it too.
  [[nodiscard]] size_t elements_moved() const {
    const Case& c = shape_.spec();
    if (c.in_place && shape_.ranks() == 1) return 0;
    const bool others_need_it = c.op == Op::AllGather || c.op == Op::Broadcast;
    size_t elements = shape_.input_count(rank_) + shape_.output_count(rank_);
    for (const Piece& piece : pieces_) {
      if (c.in_place && piece.source == rank_ && c.op != Op::AllToAllV)
        elements -= piece.count * (others_need_it ? 1 : 2);
    }
    return elements;
  }

  void add_busiest_rank(Volume& volume) const {
    size_t busiest = 0;
    size_t most_received = 0;
    size_t received = 0;
    for (int rank = 0; rank < shape_.ranks(); ++rank) {
      busiest = std::max({busiest, shape_.input_count(rank), shape_.output_count(rank)});
      most_received = std::max(most_received, shape_.output_count(rank));
      received += shape_.output_count(rank);
    }
    volume.algorithm_bytes = static_cast<double>(shape_.bytes(busiest));
    if (received > 0)
      volume.imbalance = static_cast<double>(most_received) * shape_.ranks() / static_cast<double>(received);
  }

  CollectiveShape shape_;
  int rank_;
  int team_id_;
  std::vector<Piece> pieces_;
  const char* phase_;
  Device& device_;
};

}  // namespace

std::unique_ptr<Workload> make_collective_workload(const Case& c, const Team& team, Device& device) {
  return std::make_unique<CollectiveWorkload>(c, team, device);
}

}  // namespace ringside
