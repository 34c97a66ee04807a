#include "bench/formats/import/nccl_ranks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/formats/import/separate_copies.hpp"

namespace ringside {
namespace {

constexpr int kMostRanks = 1 << 24;

struct RankRange {
  int least = 1;
  int most = kMostRanks;

  [[nodiscard]] bool has(int ranks) const { return least <= ranks && ranks <= most; }
  [[nodiscard]] std::string text() const {
    if (most == kMostRanks) return fmt::format("at least {}", least);
    return least == most ? std::to_string(least) : fmt::format("{} to {}", least, most);
  }
};

// An all-reduce's busbw is 2(n-1)/n times its algbw. Both are rounded, so large counts look alike.
RankRange ranks_by_bandwidth(const NcclTiming& row) {
  const double rounding = row.busbw_gb_s < 1000 && row.algbw_gb_s < 1000 ? 0.006 : 0.06;
  if (row.algbw_gb_s < 1 || row.busbw_gb_s < 0) return {};
  const auto ranks_at = [](double factor) {
    return factor < 2 ? std::min<double>(2 / (2 - factor), kMostRanks) : kMostRanks;
  };
  const double least = std::ceil(ranks_at((row.busbw_gb_s - rounding) / (row.algbw_gb_s + rounding)));
  const double most = std::floor(ranks_at((row.busbw_gb_s + rounding) / (row.algbw_gb_s - rounding)));
  if (least > most || least == kMostRanks) return {};
  return {static_cast<int>(least), static_cast<int>(most)};
}

// Where the count is one rank's part, the size is that of all the parts.
RankRange ranks_by_count(const NcclTiming& row, Op op) {
  const std::optional<DataType> dtype = nccl_type(row.type);
  if (!dtype || op == Op::AllToAllV) return {};
  const Case one_each{.op = op, .count = 1, .dtype = *dtype};
  if (extent_of(one_each, 2).size_bytes == extent_of(one_each, 1).size_bytes) return {};
  const int64_t part_bytes = row.count * static_cast<int64_t>(size_of(*dtype));
  if (part_bytes == 0 || row.size_bytes % part_bytes != 0) return {};
  const int64_t ranks = row.size_bytes / part_bytes;
  if (ranks < 1 || ranks > kMostRanks) return {};
  return {static_cast<int>(ranks), static_cast<int>(ranks)};
}

// Any number, where the rows do not tell.
RankRange ranks_by_rows(const NcclTable& table, Op op) {
  if (op == Op::AllReduce)
    return ranks_by_bandwidth(*std::ranges::max_element(table.timings, {}, &NcclTiming::algbw_gb_s));
  return ranks_by_count(*std::ranges::max_element(table.timings, {}, &NcclTiming::count), op);
}

// A table of one host, where a multiple of its ranks were started, is one process's own.
void refuse_copy(const NcclTable& table, int listed, int started) {
  const auto on_first_host = [&](const NcclDevice& device) { return device.host == table.devices[0].host; };
  if (started % listed != 0 || !std::ranges::all_of(table.devices, on_first_host)) return;
  throw InputError(
      fmt::format("it has {} rank{}, but --ranks says {}; if so many were started, their processes were each "
                  "rank 0 and no network was measured: {}",
                  listed, listed == 1 ? "" : "s", started, kCauseOfCopies));
}

}  // namespace

int listed_ranks(const NcclTable& table) {
  int64_t ranks = std::ssize(table.devices) * table.ranks_per_device;
  for (const NcclDevice& device : table.devices)
    ranks = std::max(ranks, int64_t{device.rank} + table.ranks_per_device);
  if (ranks > kMostRanks) throw InputError(fmt::format("it has over {} ranks", kMostRanks));
  return static_cast<int>(ranks);
}

int ranks_of(const NcclTable& table, Op op, Importer& importer) {
  if (table.devices.empty()) return importer.ranks_for(0);
  const int listed = listed_ranks(table);
  const int64_t lines = std::ssize(table.devices) * table.ranks_per_device;
  const bool shortened = lines < listed || table.list_trails_off;
  const auto in_first_group = [&](const NcclDevice& device) {
    return device.group == table.devices[0].group;
  };
  if (!std::ranges::all_of(table.devices, in_first_group)) {
    if (shortened) throw InputError("some Rank lines are left out, so its groups cannot be told");
    return importer.ranks_for(listed);
  }
  RankRange range = ranks_by_rows(table, op);
  const std::optional<int> given = importer.given_ranks();
  if (!shortened && range.least <= listed) {
    if (given && *given > range.most) refuse_copy(table, listed, *given);
    return importer.ranks_for(listed);
  }
  if (range.most < listed) {
    throw InputError(fmt::format("its Rank lines go up to {}, but its rows are of {} among {} ranks",
                                 listed - 1, name_of(op), range.text()));
  }

  range.least = std::max(range.least, listed);
  const bool settled = range.least == range.most || (range.least == listed && !table.list_trails_off);
  if (!settled && (!given || !range.has(*given))) {
    throw InputError(fmt::format("its Rank lines stop short, and it has {} ranks{}", range.text(),
                                 given ? fmt::format(", but --ranks says {}", *given) : "; pass --ranks"));
  }
  const int ranks = given && range.has(*given) ? *given : importer.ranks_for(range.least);
  if (lines < ranks)
    importer.note(
        fmt::format("only {} of the {} ranks have a Rank line, which gives their host", lines, ranks));
  return ranks;
}

}  // namespace ringside
