#include "bench/measure/copy_floor.hpp"

#include <algorithm>

#include "kernels/verify/collective_tasks.hpp"

namespace ringside {
namespace {

// The best of several rounds, each begun by all ranks together. A rank with no bytes only keeps step.
double copy_rate(Machine& machine, Memory memory, size_t bytes) {
  const bool host = memory == Memory::Host;
  const int rounds = host ? 3 : 8;
  const int copies = host ? 1 : 8;
  Device& device = machine.device(memory);
  const Buffer buffer = device.allocate(2 * bytes);
  device.run(kernels::FillInput{{DataType::U64, 1}, 0, buffer.get()}, 1,
             2 * bytes / sizeof(uint64_t));  // zeros may copy faster
  const auto timer = timers::make_host_timer([&] { device.synchronize(); });
  for (int round = 0; round < rounds; ++round) {
    device.synchronize();
    machine.world().align();
    timer->begin("copy floor", device.stream());
    for (int copy = 0; copy < copies; ++copy) device.copy(buffer.get() + bytes, buffer.get(), bytes);
    timer->end();
  }
  std::vector<double> times_us;
  for (const timers::Region& region : timer->collect())
    times_us.push_back(static_cast<double>(region.end_ns - region.start_ns) / 1000);
  return bytes == 0 ? 0 : static_cast<double>(2 * bytes * copies) / *std::ranges::min_element(times_us);
}

}  // namespace

// One rank can use a GPU's whole bandwidth, but a host's takes all of them at once.
CopyFloor::CopyFloor(Machine& machine, Memory memory, int64_t largest_case_bytes) {
  for (const Seat& seat : machine.seats()) domains_.push_back(memory == Memory::Host ? seat.host : seat.gpu);
  const int rank = machine.world().rank();
  const auto sharing = static_cast<size_t>(std::ranges::count(domains_, domains_[rank]));
  size_t bytes = std::max<size_t>(8 * kMebibyte, 64 * kMebibyte / sharing);
  if (memory == Memory::Device) {
    const size_t extra = std::min<size_t>(largest_case_bytes / 2 / kMebibyte, 896) * kMebibyte;
    bytes = domains_[rank] == rank ? 128 * kMebibyte + extra : 0;
  }
  const std::vector<double> rates = machine.world().all_gather(copy_rate(machine, memory, bytes));
  bytes_per_us_.resize(rates.size());
  for (size_t each = 0; each < rates.size(); ++each) bytes_per_us_[domains_[each]] += rates[each];
}

double CopyFloor::floor_us(const std::vector<int64_t>& bytes_by_rank) const {
  std::vector<double> times_us(domains_.size());
  for (size_t rank = 0; rank < domains_.size(); ++rank) {
    times_us[domains_[rank]] += static_cast<double>(bytes_by_rank[rank]) / bytes_per_us_[domains_[rank]];
  }
  return *std::ranges::max_element(times_us);
}

}  // namespace ringside
