// copy: every rank copies within its own memory, or between its GPU and page-locked host memory.
#include "bench/ops/declare_axis.hpp"
#include "bench/ops/workload.hpp"
#include "bench/runtime/gpu.hpp"
#include "kernels/verify/collective_tasks.hpp"

namespace ringside {
namespace {

using kernels::Action;

enum class Direction : uint8_t { Device, HostToDevice, DeviceToHost, Both };
constexpr auto kDirections = name_list("device", "host_to_device", "device_to_host", "both");

struct CopyParams {
  Direction direction = Direction::Device;
};

Extent extent(const Case& c, int /*ranks*/) {
  const int64_t bytes = c.count.value_or(c.size_bytes);
  return {bytes, bytes};
}

// The end that is on the device lies in the slot. Kernels can reach the other, so tasks fill and check both.
class CopyWorkload : public Workload {
 public:
  CopyWorkload(const Case& c, const Team& team, Device& device)
      : direction_(c.get<CopyParams>().direction),
        bytes_(extent(c, 1).count),
        rank_(team.rank),
        device_(device) {
    const bool crosses = direction_ != Direction::Device;
    if (crosses && device.gpu() == nullptr)
      throw Unsupported("a copy between the host and a GPU needs a GPU, and this case is on host memory");
    if (crosses) pinned_ = device.gpu()->allocate_pinned(bytes_ + 1);
    const size_t room = kernels::round_up(bytes_ + 1, 1024);
    const auto bytes = static_cast<int64_t>(bytes_);
    outline_.work = LocalCall{[this](std::byte* slot) { device_.copy(target(slot), source(slot), bytes_); }};
    outline_.set_phases({crosses ? kDirections[static_cast<size_t>(direction_)].data() : "copy"});
    outline_.volume = {.size_bytes = bytes,
                       .rates = {gb_s("algbw_gb_s", static_cast<double>(bytes))},
                       .memory_bytes = crosses ? 0 : 2 * bytes};
    outline_.slot_bytes = crosses ? room : 2 * room;
    outline_.many_slots = !crosses;
    outline_.has_skew = false;
  }

  void fill(std::byte* slot, int round) override {
    visit(source(slot), round, Action::Write, nullptr);
    visit(target(slot), round, Action::Poison, nullptr);
  }

  void check(std::byte* slot, int round, kernels::Mismatch* found) override {
    visit(target(slot), round, Action::Check, found);
  }

  [[nodiscard]] std::string tensor_name(size_t /*step*/, uint32_t /*tensor*/) const override {
    return fmt::format("{} output", outline_.phases[0]);
  }

 private:
  [[nodiscard]] std::byte* source(std::byte* slot) const {
    return direction_ == Direction::HostToDevice ? pinned_.get() : slot;
  }

  [[nodiscard]] std::byte* target(std::byte* slot) const {
    if (direction_ == Direction::Device) return slot + outline_.slot_bytes / 2;
    return direction_ == Direction::DeviceToHost ? pinned_.get() : slot;
  }

  // Whole words are much quicker to fill and check than bytes.
  void visit(std::byte* data, int round, Action action, kernels::Mismatch* found) {
    const DataType type = bytes_ % sizeof(uint64_t) == 0 ? DataType::U64 : DataType::U8;
    const kernels::Pattern pattern(type, kernels::mix(static_cast<uint64_t>(direction_), round));
    device_.run(kernels::ExpectOutput{pattern, rank_, 0, data, 0, action, 0, found}, 1,
                bytes_ / size_of(type));
  }

  Direction direction_;
  size_t bytes_;
  int rank_;
  Device& device_;
  Buffer pinned_;
};

std::vector<Axis> copy_axes() {
  return {choice_axis({"direction", "of a copy; both is to and from the host at once"},
                      &CopyParams::direction, kDirections)};
}

std::vector<Case> lanes(const Case& c) {
  if (c.get<CopyParams>().direction != Direction::Both) return {c};
  std::vector<Case> each(2, c);
  each[0].own = CopyParams{Direction::HostToDevice};
  each[1].own = CopyParams{Direction::DeviceToHost};
  return each;
}

}  // namespace

OpType copy_op() {
  return {.name = "copy",
          .reach = Reach::OneRank,
          .axes = copy_axes,
          .shared = [](const Case&) { return SharedAxes{.size = true}; },
          .extent = extent,
          .lead = size_lead,
          .lanes = lanes,
          .workload = construct<CopyWorkload>};
}

}  // namespace ringside
