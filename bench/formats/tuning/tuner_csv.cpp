#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/formats/tuning/tuning_output.hpp"
#include "bench/model/errors.hpp"
#include "bench/ops/op.hpp"

namespace ringside {
namespace {

constexpr int64_t kReach = 2;  // a measurement speaks for sizes up to this factor away
constexpr int64_t kEndless = INT64_MAX;

struct Row {
  TunerCall call;
  int64_t min_bytes;
  int64_t max_bytes;
  Method method;
};

// The last size that is nearer, by ratio, to the smaller of two.
int64_t parting(int64_t smaller, int64_t larger) {
  const auto middle = static_cast<int64_t>(std::sqrt(static_cast<long double>(smaller) * larger));
  return std::clamp(middle, smaller, larger - 1);
}

// The sizes nearer to this call than to its neighbours. A curve's ends are left open.
std::pair<int64_t, int64_t> nearest_sizes(const std::vector<TunedCall>& calls, size_t i) {
  const TunerCall& call = calls[i].call;
  const bool first = i == 0 || !call.same_curve(calls[i - 1].call);
  const bool last = i + 1 == calls.size() || !call.same_curve(calls[i + 1].call);
  return {first ? 0 : parting(calls[i - 1].call.size_bytes, call.size_bytes) + 1,
          last ? kEndless : parting(call.size_bytes, calls[i + 1].call.size_bytes)};
}

int64_t reach_above(int64_t size_bytes) { return std::min(size_bytes, kEndless / kReach) * kReach; }

void add(std::vector<Row>& rows, Row row) {
  if (row.min_bytes > row.max_bytes) return;
  if (!rows.empty() && row.call.same_curve(rows.back().call) && rows.back().method == row.method &&
      rows.back().max_bytes + 1 == row.min_bytes) {
    rows.back().max_bytes = row.max_bytes;
  } else {
    rows.push_back(std::move(row));
  }
}

// NCCL's example plugin applies the first rule that NCCL can run, to FP8 as to any type. So where NCCL keeps
// FP8 off Ring, a Ring rule comes after one for each other algorithm, and holds only where NCCL has no other.
std::vector<Row> with_ring_last(const std::vector<Row>& rows) {
  std::vector<Row> guarded;
  for (const Row& row : rows) {
    const auto precede = [&](Method method) {
      guarded.push_back({row.call, row.min_bytes, row.max_bytes, std::move(method)});
    };
    const int channels = row.method.channels;
    const bool lossy =
        row.method.algorithm == "ring" && (row.call.ranks == 0 || row.call.keeps_fp8_off_ring());
    if (lossy && row.call.op == Op::AllReduce) {
      if (row.method.protocol != "simple") precede({"tree", row.method.protocol, channels});
      precede({"tree", "simple", channels});
    } else if (lossy && row.call.op == Op::ReduceScatter) {
      // Between nodes the last two go through CollNet, where NCCL does not cap the channels that a rule asks
      // for.
      precede({"pat", "simple", channels});
      precede({"nvls", "simple", row.call.nodes == 1 ? channels : 0});
      if (row.call.nodes != 1) precede({"collnet_direct", "simple", 0});
    }
    guarded.push_back(row);
  }
  return guarded;
}

// For the calls that were not measured. Ranks and nodes of 0 stand for any.
std::vector<Row> fallback_rows() {
  std::vector<Row> rows;
  const auto cover = [&](const TunerCall& call) {
    rows.push_back({call, 0, kEndless, {"ring", "simple", tuner::kMostChannels}});
  };
  for (const Op op : {Op::Broadcast, Op::Reduce, Op::AllGather}) cover({.op = op});
  for (const Op op : {Op::ReduceScatter, Op::AllReduce}) {
    for (int ranks = 2; ranks <= tuner::kMostRanksForFp8Ring; ++ranks) cover({.op = op, .ranks = ranks});
    if (op == Op::ReduceScatter) cover({.op = op, .nodes = 1});
    cover({.op = op});
  }
  return rows;
}

// NCCL's example plugin reads lines of up to 255 bytes, so no user's text goes into a comment.
std::string heading_of(const Tuning& tuning) {
  std::string text = "# An NCCL tuner table from 'ringside tune'. Give its path in NCCL_TUNER_CONFIG_FILE.\n";
  if (tuning.shared_gpu)
    text += "# Measured with ranks that shared a GPU: it says nothing about separate GPUs.\n";
  return text + "# collective_type,min_bytes,max_bytes,algorithm,protocol,channels,nNodes,nRanks\n";
}

std::string to_csv(const std::vector<Row>& rows) {
  const auto or_any = [](int value) { return value > 0 ? value : tuner::kAny; };
  std::string text;
  for (const auto& [call, min_bytes, max_bytes, method] : rows) {
    std::string collective(name_of(call.op));
    std::erase(collective, '_');
    text += fmt::format("{},{},{},{},{},{},{},{}\n", collective, min_bytes, max_bytes, method.algorithm,
                        method.protocol, or_any(method.channels), or_any(call.nodes), or_any(call.ranks));
  }
  return text;
}

}  // namespace

std::string wins_to_csv(const Tuning& tuning) {
  std::vector<Row> rows;
  for (size_t i = 0; i < tuning.calls.size(); ++i) {
    const TunedCall& tuned = tuning.calls[i];
    if (!tuned.win) continue;
    const int64_t size = tuned.call.size_bytes;
    const auto [low, high] = nearest_sizes(tuning.calls, i);
    Method method = tuned.win->method;
    if (!tuned.win->sets_channels) method.channels = 0;
    add(rows, {tuned.call, low == 0 ? size : std::max({low, size / kReach + 1, tuned.win->min_bytes}),
               high == kEndless ? size : std::min({high, reach_above(size), tuned.win->max_bytes}), method});
  }
  return heading_of(tuning) + to_csv(rows);
}

std::string full_table_to_csv(const Tuning& tuning) {
  if (tuning.calls.empty())
    throw InputError("--full: no case records a choice of NCCL's that a tuner can make");
  std::vector<Row> rows;
  for (size_t i = 0; i < tuning.calls.size(); ++i) {
    const TunedCall& tuned = tuning.calls[i];
    const Method& method = tuned.win ? tuned.win->method : tuned.usual;
    if (method.channels == 0)
      throw InputError("--full: the channels were not recorded; that needs NCCL 2.24");
    const auto [low, high] = nearest_sizes(tuning.calls, i);
    const int64_t end = high == kEndless ? reach_above(tuned.call.size_bytes) : high;
    const int64_t first = tuned.win ? std::max(low, tuned.win->min_bytes) : low;
    const int64_t last = tuned.win ? std::min(end, tuned.win->max_bytes) : end;
    add(rows, {tuned.call, low, first - 1, tuned.usual});
    add(rows, {tuned.call, first, last, method});
    if (last < end) add(rows, {tuned.call, last + 1, end, tuned.usual});
  }
  return heading_of(tuning) + to_csv(with_ring_last(rows)) +
         "# Not measured. NCCL's example plugin would give any other call a single channel.\n" +
         to_csv(with_ring_last(fallback_rows()));
}

}  // namespace ringside
