#include "bench/formats/import/nccl_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace ringside {
namespace {

// In the order of Op and of DataType.
constexpr auto kPrograms = name_list("all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce",
                                     "alltoall", "alltoallv", "gather", "scatter", "sendrecv");
constexpr auto kTypes = name_list("float", "double", "half", "bfloat16", "f8e4m3", "f8e5m2", "int8", "uint8",
                                  "int32", "uint32", "int64", "uint64");

template <class Enum>
std::optional<Enum> find_name(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

// Absent where Ringside lacks it.
std::optional<DataType> nccl_type(const std::string& name) {
  return find_name<DataType>(kTypes, name.starts_with("fp8_") ? "f8" + name.substr(4) : name);
}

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
      "it has {} rank{}, but --ranks says {}; if so many were started, their processes were each "
      "rank 0 and no network was measured: {}",
      listed, listed == 1 ? "" : "s", started, kCauseOfCopies);
}

// The least that the list allows; 0 where there is none.
int listed_ranks(const NcclTable& table) {
  int64_t ranks = std::ssize(table.devices) * table.ranks_per_device;
  for (const NcclDevice& device : table.devices)
    ranks = std::max(ranks, int64_t{device.rank} + table.ranks_per_device);
  if (ranks > kMostRanks) throw InputError("it has over {} ranks", kMostRanks);
  return static_cast<int>(ranks);
}

// People shorten the list of Rank lines, so the rows have a say too. Throws InputError where the table leaves
// the number open and --ranks is not given, or contradicts it.
int ranks_of(const NcclTable& table, Op op, Importer& importer) {
  if (table.devices.empty()) return importer.ranks_for(0);
  const int listed = listed_ranks(table);
  const int64_t lines = std::ssize(table.devices) * table.ranks_per_device;
  const bool shortened = lines < listed || table.list_trails_off;
  if (std::ranges::count(table.devices, table.devices[0].group, &NcclDevice::group) <
      std::ssize(table.devices)) {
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
    throw InputError("its Rank lines go up to {}, but its rows are of {} among {} ranks", listed - 1,
                     name_of(op), range.text());
  }

  range.least = std::max(range.least, listed);
  const bool settled = range.least == range.most || (range.least == listed && !table.list_trails_off);
  if (!settled && (!given || !range.has(*given))) {
    throw InputError("its Rank lines stop short, and it has {} ranks{}", range.text(),
                     given ? fmt::format(", but --ranks says {}", *given) : "; pass --ranks");
  }
  const int ranks = given && range.has(*given) ? *given : importer.ranks_for(range.least);
  if (lines < ranks)
    importer.note(
        fmt::format("only {} of the {} ranks have a Rank line, which gives their host", lines, ranks));
  return ranks;
}

void describe_machine(const NcclTable& table, RunInfo& run) {
  std::map<std::string, size_t> hosts;
  std::map<std::pair<std::string, std::string>, size_t> gpus;
  for (const NcclDevice& device : table.devices) {
    const auto [host, new_host] = hosts.emplace(device.host, run.hosts.size());
    if (new_host) run.hosts.push_back({device.host});
    run.hosts[host->second].ranks.push_back(device.rank);
    if (table.stand_in && table.stand_in->memory == Memory::Host) continue;
    const auto [gpu, new_gpu] = gpus.emplace(std::pair(device.host, device.bus_id), run.gpus.size());
    // Old logs print too little of a bus id to tell two GPUs apart.
    if (new_gpu || device.bus_id.empty() || device.bus_id.starts_with("0x")) {
      run.gpus.push_back(
          {.name = device.name, .host = device.host, .pci_bus_id = device.bus_id, .ranks = {device.rank}});
    } else {
      run.gpus[gpu->second].ranks.push_back(device.rank);
      run.shared_gpu = true;
    }
  }
}

// NCCL_TESTS_SPLIT runs the operation within groups. Returns the ranks in one.
int find_grouping(const NcclTable& table, Case& c) {
  const std::vector<NcclDevice>& devices = table.devices;
  const auto with_first = [&](const NcclDevice& device) { return device.group == devices[0].group; };
  const auto members = static_cast<int>(std::ranges::count_if(devices, with_first));
  const auto all = static_cast<int>(devices.size());
  if (members == all) return c.ranks;
  // Processes are split, so the GPUs of one stay together.
  const auto run = static_cast<int>(std::ranges::find_if_not(devices, with_first) - devices.begin());
  if (run == members) {
    c.group = {Grouping::Kind::Block, members * table.ranks_per_device};
  } else {
    c.group = {.kind = Grouping::Kind::Stride, .width = all / members, .run = run * table.ranks_per_device};
  }
  return members * table.ranks_per_device;
}

// A row says enough to catch most mistakes in --op and --ranks.
void check_hints(const NcclTiming& row, Case c, int ranks, Importer& importer) {
  const std::string claim = fmt::format("{} among {} ranks", name_of(c.op), ranks);
  c.count = 1;
  const int64_t unit_bytes = extent_of(c, ranks).size_bytes;
  if (c.op != Op::AllToAllV &&
      (row.size_bytes % unit_bytes != 0 || row.size_bytes / unit_bytes != row.count)) {
    throw InputError("a size of {} with a count of {} {} does not fit {}; check --op and --ranks",
                     row.size_bytes, row.count, row.type, claim);
  }
  if (row.algbw_gb_s >= 1 && std::abs(row.busbw_gb_s / row.algbw_gb_s - bus_factor(c.op, ranks)) > 0.03) {
    importer.note(fmt::format("the bus bandwidths do not fit {}; check --op and --ranks", claim));
  }
}

bool take_types(const NcclTiming& row, Case& c, Importer& importer) {
  const auto dtype = nccl_type(row.type);
  const auto reduce_op = reduces(c.op) ? find_name<ReduceOp>(kNames<ReduceOp>, row.redop) : ReduceOp::Sum;
  if (dtype && !reduce_op && (row.redop.empty() || row.redop == "none")) {
    throw InputError("its rows have no reduction, so they are not {}; check --op", name_of(c.op));
  }
  if (!dtype || !reduce_op) {
    importer.note(
        fmt::format("left out the rows of '{}', which Ringside does not have", dtype ? row.redop : row.type));
    return false;
  }
  c.dtype = *dtype;
  c.edit<CollectiveParams>().reduce_op = *reduce_op;
  return true;
}

CaseResult case_of(const NcclTiming& row, Case c, int group_ranks, bool stand_in, const Importer& importer) {
  c.edit<CollectiveParams>().root = has_root(c.op) ? std::max(row.root, 0) : 0;
  c.edit<CollectiveParams>().in_place = row.in_place;
  c.size_bytes = row.size_bytes;
  if (c.group.kind == Grouping::Kind::All) {  // by count, since older logs round sizes by another rule
    c.count = 1;
    c.count = row.size_bytes / extent_of(c, group_ranks).size_bytes;
  }
  const std::string_view original = row.cpu_time ? "nccl-tests cputime" : "nccl-tests";
  CaseResult result =
      importer.make_case(c, stand_in ? kStandInSource : original, TimerKind::Host, row.time_us);
  result.metrics.set("algbw_gb_s", row.algbw_gb_s);
  result.metrics.set("busbw_gb_s", row.busbw_gb_s);
  result.resolved.emplace_back("validated", stand_in || row.wrong.has_value());
  result.resolved.insert(result.resolved.end(), row.resolved.begin(), row.resolved.end());
  if (const double wrong = row.wrong.value_or(0); wrong > 0) {
    mark_wrong(result, static_cast<int64_t>(std::min(wrong, 1e18)),
               fmt::format("nccl-tests counted {} wrong elements", wrong));
  }
  return result;
}

}  // namespace

std::string nccl_version_text(int code) {
  const int major_unit = code < 10000 ? 1000 : 10000;  // the unit changed at 2.9
  return fmt::format("{}.{}.{}", code / major_unit, code % major_unit / 100, code % 100);
}

void add_nccl_table(NcclTable table, Importer& importer) {
  Report& report = table.report;
  report.run.ranks = listed_ranks(table);
  describe_machine(table, report.run);
  if (table.timings.empty()) return importer.add(std::move(report));

  const std::string program = table.program.substr(table.program.find_last_of("/\\") + 1);
  const auto named = find_name<Op>(kPrograms, program.substr(0, program.find("_perf")));
  if (program.starts_with("hypercube")) {
    importer.note("left out hypercube_perf, which is not one of Ringside's operations");
    if (report.status != RunStatus::Ok) importer.add(std::move(report));
    return;
  }
  const bool hinted = !named || report.run.ranks == 0;
  const Op op = importer.op_for(named);
  if (op > Op::SendRecv) throw InputError("nccl-tests has no {}", name_of(op));
  report.run.ranks = ranks_of(table, op, importer);
  Case c = imported_case(op, BackendKind::Nccl, report.run.ranks);
  if (table.stand_in) {
    c.backend = table.stand_in->backend;
    c.memory = table.stand_in->memory;
    report.run.shared_gpu |= table.stand_in->shared_gpu;
  }
  c.sampling.mode = Mode::Throughput;
  c.sampling.graph = table.graph;
  c.sampling.warmup = table.warmup;
  c.sampling.iterations = 1;
  c.sampling.batch = table.batch;
  const int group_ranks = find_grouping(table, c);
  const bool repeated =
      table.stand_in && table.stand_in->repeats_exchanges && (op == Op::AllToAll || op == Op::SendRecv);
  for (const NcclTiming& row : table.timings) {
    if (repeated && row.in_place) continue;
    if (!take_types(row, c, importer)) continue;
    if (hinted) check_hints(row, c, group_ranks, importer);
    report.cases.push_back(case_of(row, c, group_ranks, table.stand_in.has_value(), importer));
  }
  importer.add(std::move(report));
}

}  // namespace ringside
