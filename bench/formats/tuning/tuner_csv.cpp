#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/formats/tuning/tuning_output.hpp"
#include "bench/model/errors.hpp"
#include "bench/tuner/table.hpp"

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

// NCCL's example plugin reads lines of up to 255 bytes, so no user's text goes into a comment.
std::string to_csv(const std::vector<Row>& rows, const Tuning& tuning) {
  const auto or_any = [](int value) { return value > 0 ? value : tuner::kAny; };
  std::string text = "# An NCCL tuner table from 'ringside tune'. Give its path in NCCL_TUNER_CONFIG_FILE.\n";
  if (tuning.shared_gpu)
    text += "# Measured with ranks that shared a GPU: it says nothing about separate GPUs.\n";
  text += "# collective_type,min_bytes,max_bytes,algorithm,protocol,channels,nNodes,nRanks\n";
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
  return to_csv(rows, tuning);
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
  std::string text = to_csv(rows, tuning) +
                     "# Not measured. NCCL's example plugin would give any other call a single channel.\n";
  for (const std::string_view collective : tuner::kCollectives)
    text += fmt::format("{},0,{},ring,simple,{},-1,-1\n", collective, kEndless, tuner::kMostChannels);
  return text;
}

}  // namespace ringside
