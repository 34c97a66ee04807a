#include "bench/formats/import/nccl_table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ringside {
namespace {

[[noreturn]] void refuse(const std::string& first, const std::string& second) {
  throw InputError(
      "several processes are each rank 0, such as {} and {}, so each ran alone and no network was "
      "measured: {}; build it with 'make MPI=1', and give srun its --mpi option",
      first, second, kCauseOfCopies);
}

// Enough that several ranks would have a bus bandwidth too.
bool has_bandwidth(const NcclTable& table) {
  return std::ranges::any_of(table.timings, [](const NcclTiming& row) { return row.algbw_gb_s > 0.1; });
}

}  // namespace

void SeparateCopies::see(Part part) {
  const bool side_by_side = part == last_ && part != Part::Settings && processes_.size() == 2 &&
                            unfinished_ >= (part == Part::Footer ? 1 : 2);
  if (side_by_side) refuse(processes_[0], processes_[1]);
  if (part == Part::Footer && unfinished_ > 0) --unfinished_;
  last_ = part;
}

void SeparateCopies::see_rank_zero(const std::string& host, int pid) {
  const std::string process = fmt::format("pid {} on {}", pid, host.substr(0, 100));
  if (!processes_.empty() && processes_.back() == process) {
    last_ = Part::RankZero;
    return;
  }
  if (processes_.size() == 2) processes_.erase(processes_.begin());
  processes_.push_back(process);
  ++unfinished_;
  see(Part::RankZero);
}

void SeparateCopies::see_table(const NcclTable& table) {
  if (table.devices.empty() || table.timings.empty()) return;
  const std::string& host = table.devices[0].host;
  if (!std::ranges::all_of(table.devices, [&](const NcclDevice& device) { return device.host == host; })) {
    spans_hosts_ = true;
    return;
  }
  whole_hosts_.insert(host);
  // One rank has no bus bandwidth in most collectives, which tells it from a list that was shortened.
  const auto uses_bus = [](const NcclTiming& row) { return row.busbw_gb_s > 0; };
  if (table.devices.size() > 1 || !has_bandwidth(table) || std::ranges::any_of(table.timings, uses_bus))
    return;
  ++lone_tables_;
  lone_hosts_.insert(host);
}

void SeparateCopies::finish(Importer& importer) const {
  if (spans_hosts_) return;
  if (lone_hosts_.size() > 1) refuse("one on " + *lone_hosts_.begin(), "one on " + *lone_hosts_.rbegin());
  if (lone_tables_ > 1 || whole_hosts_.size() > 1) {
    importer.note(fmt::format("each table is of one {}, so no network was measured; if they were one job, {}",
                              whole_hosts_.size() > 1 ? "host" : "rank", kCauseOfCopies));
  }
}

}  // namespace ringside
