// The workload of every collective: its shape says what differs.
#include "bench/ops/workload.hpp"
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
      : shape_(outline_.work.emplace<CollectiveShape>(c, team)),
        own_(shape_.params()),
        rank_(team.rank),
        team_id_(team.members.front()),
        pieces_(shape_.pieces_to(rank_)),
        device_(device) {
    outline_.set_phases({name_of(c.op).data()});
    outline_.volume = volume();
    outline_.slot_bytes = shape_.slot_bytes();
    outline_.destroys_input = shape_.sends_from_a_copy() || (own_.in_place && reduces(c.op));
    outline_.only_waits = definition_of(c.op).flow == Collective::Flow::None;
  }

  // In place, the input overwrites some of the poison.
  void fill(std::byte* slot, int round) override {
    if (own_.aliased) return expect(slot, round, Action::Write, nullptr);
    expect(slot, round, Action::Poison, nullptr);
    device_.run(kernels::FillInput{pattern(round), rank_, slot + shape_.input_offset(rank_)}, 1,
                shape_.input_count(rank_));
  }

  void check(std::byte* slot, int round, kernels::Mismatch* mismatch) override {
    expect(slot, round, Action::Check, mismatch);
  }

  [[nodiscard]] std::string tensor_name(size_t /*step*/, uint32_t tensor) const override {
    return tensor == kOutput ? "output" : "byte past the output's end";
  }

 private:
  [[nodiscard]] uint64_t seed(int round) const { return kernels::mix(team_id_, round); }

  [[nodiscard]] Pattern pattern(int round) const {
    const Case& c = shape_.spec();
    return reduces(c.op) ? Pattern(c.dtype, seed(round), own_.reduce_op, shape_.ranks())
                         : Pattern(c.dtype, seed(round));
  }

  // Aliased, a rank may send what it has just received. So every piece of every rank holds the same data, and
  // the result is known whichever comes first. That shows damage, but not a piece that never came.
  void expect(std::byte* slot, int round, Action action, kernels::Mismatch* mismatch) {
    std::byte* output = slot + shape_.output_offset(rank_);
    for (Piece piece : pieces_) {
      if (own_.aliased) piece = {0, rank_, 0, piece.output_index, piece.count};
      device_.run(ExpectOutput{pattern(round), piece.source, piece.source_index, output, piece.output_index,
                               action, kOutput, mismatch},
                  1, piece.count);
    }
    if (own_.in_place) return;
    device_.run(ExpectOutput{Pattern(DataType::U8, ~seed(round)), rank_, 0,
                             output + shape_.bytes(shape_.output_count(rank_)), 0,
                             action == Action::Poison ? Action::Write : action, kGuard, mismatch},
                1, CollectiveShape::kGuardBytes);
  }

  [[nodiscard]] Volume volume() const {
    const Case& c = shape_.spec();
    Volume volume{.size_bytes = extent_of(c, shape_.ranks()).size_bytes,
                  .least_link_bytes = shape_.least_link_bytes(),
                  .memory_bytes = static_cast<int64_t>(shape_.bytes(elements_moved()))};
    auto bytes = static_cast<double>(volume.size_bytes);
    if (definition_of(c.op).uneven) {
      bytes = static_cast<double>(shape_.bytes(std::max(shape_.largest_input(), shape_.largest_output())));
      double received = 0;
      for (int rank = 0; rank < shape_.ranks(); ++rank)
        received += static_cast<double>(shape_.output_count(rank));
      if (received > 0)
        volume.imbalance = static_cast<double>(shape_.largest_output()) * shape_.ranks() / received;
    }
    volume.rates = {gb_s("algbw_gb_s", bytes), gb_s("busbw_gb_s", bytes * bus_factor(c.op, shape_.ranks()))};
    return volume;
  }

  // In place, a rank's own piece is already where it belongs, and is read only if others need it too.
  [[nodiscard]] size_t elements_moved() const {
    if (own_.in_place && shape_.ranks() == 1) return 0;
    const Collective definition = definition_of(shape_.spec().op);
    const bool others_need_it = !definition.splits && definition.flow != Collective::Flow::ToRoot;
    size_t elements = shape_.input_count(rank_) + shape_.output_count(rank_);
    for (const Piece& piece : pieces_) {
      if (own_.in_place && piece.source == rank_ && !definition.uneven)
        elements -= piece.count * (others_need_it ? 1 : 2);
    }
    return elements;
  }

  const CollectiveShape& shape_;
  const CollectiveParams& own_;
  int rank_;
  int team_id_;
  std::vector<Piece> pieces_;
  Device& device_;
};

}  // namespace

std::unique_ptr<Workload> make_collective_workload(const Case& c, const Team& team, Device& device) {
  return std::make_unique<CollectiveWorkload>(c, team, device);
}

}  // namespace ringside
