#include "bench/measure/links/link_probe.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace ringside {
namespace {

constexpr int64_t kSmallBytes = 16;

enum Step : uint8_t { Latency, Upward, Downward };  // the order of a round's cases

// A pair's team is in the order of its ranks. A rank that rests is a team of one, and copies a few bytes.
Traffic traffic_of(bool paired, int64_t up_bytes, int64_t down_bytes) {
  const NumberTable table =
      paired ? NumberTable{2, {0, up_bytes, down_bytes, 0}} : NumberTable{1, {kSmallBytes}};
  return {0, std::make_shared<const NumberTable>(table)};
}

}  // namespace

Plan LinkProbe::plan_for(const Pairs& pairs) {
  std::vector<int> groups(static_cast<size_t>(world_.size()));
  std::iota(groups.begin(), groups.end(), 0);
  for (const auto& [a, b] : pairs) groups[map_.rank_of(b)] = map_.rank_of(a);
  const bool paired = std::count(groups.begin(), groups.end(), groups[world_.rank()]) == 2;
  Case one_way = base_;
  one_way.dtype = DataType::U8;
  one_way.group = {Grouping::Kind::Listed, ++lists_,
                   std::make_shared<const std::vector<int>>(std::move(groups))};

  // One small message takes no longer than the ranks are apart when they start. In a chain of exchanges each
  // waits for the peer's last, so a call takes one trip and the start is soon forgotten.
  Case exchange = one_way;
  exchange.mode = Mode::Throughput;
  exchange.traffic = traffic_of(paired, kSmallBytes, kSmallBytes);
  Plan plan{.cases = {{"latency", exchange}, {"bandwidth", one_way}, {"bandwidth", one_way}}};
  plan.cases[Upward].spec.traffic = traffic_of(paired, base_.size_bytes, 0);
  plan.cases[Downward].spec.traffic = traffic_of(paired, 0, base_.size_bytes);
  return plan;
}

std::vector<LinkRow> LinkProbe::measure(const Pairs& pairs) {
  results_.clear();
  Outcome outcome = runner_.run(plan_for(pairs), *this);
  if (outcome.status == RunStatus::Timeout) {
    outcome_.worsen(outcome);
    throw TimedOut(outcome.reason);
  }
  for (const CaseResult& result : results_) {
    if (result.status == CaseStatus::Skipped) throw std::runtime_error("links cannot run: " + result.reason);
  }
  if (results_.size() <= Downward) throw std::runtime_error(outcome.reason);
  const bool failed = outcome.status != RunStatus::Ok;
  outcome_.worsen(outcome);

  std::array<std::map<int, Summary>, 3> times_us;  // by step and rank
  for (size_t step = 0; step < times_us.size(); ++step) {
    for (const GroupResult& group : results_[step].groups) times_us[step][group.ranks[0]] = group.time_us;
  }
  std::vector<LinkRow> rows;
  const auto add = [&](int from, int to) {
    LinkRow& row =
        rows.emplace_back(LinkRow{{.from = from, .to = to, .failed = failed, .alone = pairs.size() == 1}});
    if (failed) {
      row.status = outcome.status == RunStatus::WrongData ? CaseStatus::WrongData : CaseStatus::Error;
      row.reason = outcome.reason;
    }
    if (failed || world_.rank() != 0) return;
    const int leader = std::min(map_.rank_of(from), map_.rank_of(to));
    const Summary& time_us = times_us[leader == map_.rank_of(from) ? Upward : Downward].at(leader);
    row.result.latency_us = static_cast<float>(times_us[Latency].at(leader).p50);
    row.result.bandwidth_gb_s =
        static_cast<float>(static_cast<double>(base_.size_bytes) / time_us.p50 / 1000);
    row.result.spread = static_cast<float>((time_us.p75 - time_us.p25) / time_us.p50);
  };
  for (const auto& [a, b] : pairs) {
    add(a, b);
    add(b, a);
  }
  return rows;
}

}  // namespace ringside
