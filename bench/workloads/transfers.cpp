#include "bench/workloads/transfers.hpp"

#include "kernels/verify/collective_tasks.hpp"

namespace ringside {

using kernels::Action;

TransferWorkload::TransferWorkload(std::span<const Transfer> transfers, int rank, Device& device)
    : device_(device) {
  constexpr size_t kAlignment = 256;
  for (size_t i = 0; i < transfers.size(); ++i) {
    const auto add = [&](std::vector<Part>& parts, int peer) {
      parts.push_back({peer, slot_bytes_, static_cast<size_t>(transfers[i].bytes), i});
      slot_bytes_ += kernels::round_up(parts.back().bytes, kAlignment);
    };
    if (transfers[i].from == rank) add(sends_, transfers[i].to);
    if (transfers[i].to == rank) add(receives_, transfers[i].from);
  }
}

std::span<const char* const> TransferWorkload::phases() const {
  static constexpr std::array kPhases{"send_recv"};
  return kPhases;
}

void TransferWorkload::fill(std::byte* slot, int round) {
  for (const Part& part : sends_) visit(part, slot, round, Action::Write, nullptr);
  for (const Part& part : receives_) visit(part, slot, round, Action::Poison, nullptr);
}

void TransferWorkload::check(std::byte* slot, int round, kernels::Mismatch* mismatch) {
  for (const Part& part : receives_) visit(part, slot, round, Action::Check, mismatch);
}

std::string TransferWorkload::tensor_name(uint32_t tensor) const {
  return "bytes from peer " + std::to_string(tensor);
}

void TransferWorkload::visit(const Part& part, std::byte* slot, int round, Action action,
                             kernels::Mismatch* mismatch) {
  const kernels::Pattern pattern(DataType::U8, kernels::mix(part.number, round));
  device_.run(kernels::ExpectOutput{pattern, 0, 0, slot + part.offset, 0, action,
                                    static_cast<uint32_t>(part.peer), mismatch},
              1, part.bytes);
}

}  // namespace ringside
