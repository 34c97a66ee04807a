// The workload of expert_parallel.
#include "bench/ops/backend_table.hpp"
#include "bench/ops/expert/reference.hpp"

namespace ringside {
namespace {

using kernels::Action;

// A copy of a table in the device's memory.
template <class T>
class Table {
 public:
  Table(const std::vector<T>& items, Device& device)
      : buffer_(device.allocate(items.size() * sizeof(T))), size_(items.size()) {
    device.copy(buffer_.get(), items.data(), size_ * sizeof(T));
  }

  [[nodiscard]] const T* data() const { return kernels::as<T>(buffer_.get()); }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  Buffer buffer_;
  size_t size_;
};

struct RoundTables {
  Table<kernels::Term> choices;
  Table<kernels::KnownWord> words;
  Table<kernels::RowRecipe> rows;
  Table<kernels::RowRecipe> tokens;
  Table<kernels::Term> terms;
  Table<kernels::Segment> segments;
};

ExpertWork work_of(const kernels::ExpertShape& shape, const Choices& choices) {
  ExpertWork work{shape, {}};
  for (const kernels::Term& choice : choices) work.experts.push_back(choice.expert);
  return work;
}

class ExpertWorkload : public Workload {
 public:
  // The routings are all made now, so that nothing on the host comes between the calls of a burst.
  ExpertWorkload(const Case& c, const Team& team, Device& device)
      : shape_(expert_shape(c, team.size(), team.rank)),
        tensors_(place_tensors(shape_)),
        team_id_(team.members.front()),
        row_order_(backend_type(c.backend).row_order),
        spans_hosts_(team.spans_hosts()),
        device_(device),
        found_(device.allocate(sizeof(kernels::Mismatch))) {
    device.zero(found_.get(), sizeof(kernels::Mismatch));
    outline_.set_phases({"dispatch", "combine"});
    outline_.slot_bytes = tensors_.end;
    outline_.many_slots = false;
    if (row_order_ != RowOrder::Fixed) {
      places_ = device.allocate(shape_.row_capacity() * sizeof(int32_t));
      results_go_stale_ = c.sampling.mode == Mode::Throughput || c.beside;
    }
    for (const Choices& choices : route_tokens(c, team)) {
      const Selections own = selections_of(choices, shape_.top_k);
      const std::vector<Selections> arriving = arriving_selections(shape_, team, own);
      if (rounds_.empty()) {
        outline_.work = work_of(shape_, choices);
        outline_.volume = expert_volume(shape_, team, arriving);
      }
      const ExpertReference reference = expert_reference(shape_, own, arriving);
      rounds_.push_back({{choices, device},
                         {reference.words, device},
                         {reference.rows, device},
                         {reference.tokens, device},
                         {reference.terms, device},
                         {reference.segments, device}});
    }
  }

  void fill(std::byte* slot, int round) override {
    const kernels::ExpertData inputs = data(slot, round, Action::Write);
    device_.run(kernels::FillTokens{inputs}, shape_.tokens, shape_.vectors());
    device_.run(kernels::FillChoices{inputs, tables(round).choices.data()}, shape_.tokens, shape_.top_k);
    const kernels::ExpertData common = data(slot, round, Action::Poison);
    expect_dispatched(common, tables(round));
    expect_combined(common, tables(round));
  }

  void before_step(size_t step, std::byte* slot, int round) override {
    if (step != kCombine) return;
    // The stand-in reads no rows, so a dispatch that ends before they have arrived would pass a later check.
    const bool checks = round > 0;
    kernels::ExpertData common = data(slot, round, checks ? Action::Check : Action::Write);
    find_rows(common, tables(round));
    if (checks) expect_dispatched(common, tables(round));
    device_.run(kernels::StandInExperts{common}, tables(round).rows.size(), shape_.vectors());
  }

  void check(std::byte* slot, int round, kernels::Mismatch* mismatch) override {
    kernels::ExpertData common = data(slot, round, Action::Check);
    find_rows(common, tables(round));
    expect_dispatched(common, tables(round));
    if (round > 0 || !results_go_stale_) expect_combined(common, tables(round));
    device_.copy(mismatch, found_.get(), sizeof *mismatch);
  }

  [[nodiscard]] std::string tensor_name(size_t /*step*/, uint32_t tensor) const override {
    constexpr auto kTensors = name_list("rows", "scales", "sources", "expert_counts", "segments",
                                        "rank_counts", "row_ids", "row_weights", "combined");
    return std::string(kTensors.at(tensor));
  }

 private:
  [[nodiscard]] const RoundTables& tables(int round) const { return rounds_[round % rounds_.size()]; }

  [[nodiscard]] kernels::ExpertData data(std::byte* slot, int round, Action action) const {
    return {shape_,
            tensors_,
            slot,
            kernels::mix(team_id_, round),
            tables(round).rows.data(),
            tables(round).terms.data(),
            action,
            kernels::as<kernels::Mismatch>(found_.get())};
  }

  void find_rows(kernels::ExpertData& common, const RoundTables& known) {
    if (!places_) return;
    common.places = kernels::as<int32_t>(places_.get());
    common.unlabelled = row_order_ == RowOrder::Unlabelled;
    device_.run(kernels::ExpectRows{common, known.segments.data()}, known.rows.size(), 1);
  }

  void expect_dispatched(const kernels::ExpertData& common, const RoundTables& known) {
    device_.run(kernels::ExpectWords{common, known.words.data()}, 1, known.words.size());
    if (!shape_.by_expert() && common.unlabelled) {
      device_.run(kernels::ExpectRowTerms{common}, known.rows.size(), 1);
    } else if (!shape_.by_expert()) {
      device_.run(kernels::ExpectRowChoices{common}, known.rows.size(), shape_.top_k);
    }
    device_.run(kernels::ExpectRows{common}, known.rows.size(),
                shape_.fp8() ? shape_.scale_blocks() : shape_.vectors());
  }

  void expect_combined(kernels::ExpertData common, const RoundTables& known) {
    common.recipes = known.tokens.data();
    device_.run(kernels::ExpectCombined{common, spans_hosts_}, shape_.tokens, shape_.hidden);
  }

  kernels::ExpertShape shape_;
  kernels::ExpertTensors tensors_;
  int team_id_;
  RowOrder row_order_;
  bool spans_hosts_;
  Device& device_;
  std::vector<RoundTables> rounds_;
  Buffer places_;  // null where rows must be in the reference's order
  Buffer found_;   // the Mismatch of all checks so far, those between the phases included
  // No expert runs between calls that are timed back to back, so a dispatch that changes the order leaves
  // `results` in the old one. Only the burst can then check combine.
  bool results_go_stale_ = false;
};

}  // namespace

std::unique_ptr<Workload> make_expert_workload(const Case& c, const Team& team, Device& device) {
  return std::make_unique<ExpertWorkload>(c, team, device);
}

}  // namespace ringside
