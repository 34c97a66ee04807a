#include "bench/measure/links/link_probe.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "bench/runtime/parcel.hpp"

namespace ringside {
namespace {

constexpr int64_t kSmallBytes = 16;
constexpr int kChainedExchanges = 20;
constexpr int kFewestLatencySamples = 15;  // they are cheap, and one pause of a host spoils each

// A pair's team is in the order of its ranks. A rank that rests is a team of one, and does nothing.
Case transfer_of(Case c, TransferWay way, int64_t bytes) {
  c.size_bytes = bytes;
  c.own = CollectiveParams{.way = way};
  return c;
}

// By the lower rank of each pair. Empty but on rank 0.
std::map<int, Summary> times_of(const CaseResult& result) {
  std::map<int, Summary> times_us;
  for (const GroupResult& group : result.groups) times_us[group.ranks[0]] = group.time_us;
  return times_us;
}

}  // namespace

// Calls run back to back. Ranks leave a barrier at different times, and a lone call's time would hold all of
// that gap.
Case LinkProbe::case_for(const PairList& pairs) {
  std::vector<int> groups(static_cast<size_t>(world_.size()));
  std::iota(groups.begin(), groups.end(), 0);
  for (const auto& [a, b] : pairs) groups[b] = a;
  Case c = base_;
  c.dtype = DataType::U8;
  c.group = {.kind = Grouping::Kind::Listed,
             .listed = std::make_shared<const std::vector<int>>(std::move(groups))};
  return c;
}

Outcome LinkProbe::run(const Plan& plan) {
  CaseCollector collector;
  Outcome outcome = runner_.run(plan, collector);
  results_ = std::move(collector.results);
  if (outcome.status == RunStatus::Timeout) {
    outcome_.worsen(outcome);
    throw TimedOut(outcome.reason);
  }
  for (const CaseResult& result : results_) {
    if (result.status == CaseStatus::Skipped) throw std::runtime_error("links cannot run: " + result.reason);
  }
  if (results_.size() < plan.cases.size()) throw std::runtime_error(outcome.reason);
  outcome_.worsen(outcome);
  return outcome;
}

std::vector<Route> LinkProbe::gather_routes() {
  const Route own = route_of(results_.front().resolved);
  Parcel sent;
  sent.put(own.network, own.nics, own.multi_node_nvlink);
  std::vector<Route> routes;
  for (Parcel& received : sent.gather(world_)) {
    Route& route = routes.emplace_back();
    received.take(route.network, route.nics, route.multi_node_nvlink);
  }
  return routes;
}

LinkRow LinkProbe::row_for(int from, int to, const std::vector<Route>& routes) const {
  const Topology& topology = runner_.topology();
  LinkRow row{.result = {.from = from, .to = to}, .path = map_.path(from, to, routes[from], topology)};
  if (row.path != kNetworkPath) return row;
  row.from_nic = map_.nic(from, routes[from], topology);
  row.to_nic = map_.nic(to, routes[to], topology);
  row.network = routes[from].network;
  return row;
}

// Each trial is at most four times the last, so that a dead slow link costs little.
int64_t LinkProbe::fit_size(const PairList& pairs) {
  constexpr int64_t kMostBytes = 64 << 20;
  constexpr double kEnoughUs = 16'000;
  Case trial = case_for(pairs);
  trial.sampling.warmup = 1;
  trial.sampling.iterations = trial.sampling.batch = 2;
  int64_t bytes = 512 << 10;  // over TCP, smaller ones now and then wait for a delayed acknowledgement
  while (bytes < kMostBytes) {
    if (run({.cases = {{"choosing the size", transfer_of(trial, TransferWay::Forward, bytes)}}}).status !=
        RunStatus::Ok)
      break;
    std::map<int, Summary> times_us = times_of(results_.front());
    double fastest_us = INFINITY;
    for (const auto& pair : pairs) fastest_us = std::min(fastest_us, times_us[pair.first].min);
    fastest_us = world_.broadcast(fastest_us);
    if (fastest_us >= kEnoughUs) break;
    bytes = std::min(kMostBytes, bytes * (2 * fastest_us >= kEnoughUs ? 2 : 4));
  }
  return base_.size_bytes = bytes;
}

std::vector<LinkRow> LinkProbe::measure(const PairList& pairs, const std::function<void()>& begin_turn) {
  const auto own = std::ranges::find_if(
      pairs, [&](const auto& pair) { return pair.first == world_.rank() || pair.second == world_.rank(); });
  const bool paired = own != pairs.end();
  const Case each = case_for(pairs);

  // In a chain of exchanges each waits for the peer's last, so a call takes one trip.
  Case chain = transfer_of(each, TransferWay::Both, kSmallBytes);
  chain.sampling.batch = kChainedExchanges;
  chain.sampling.iterations = std::max(chain.sampling.iterations, kFewestLatencySamples);
  Outcome outcome = run({.cases = {{"latency", chain}}});
  const std::map<int, Summary> latencies_us = times_of(results_.front());
  const std::vector<Route> routes = gather_routes();
  std::vector<int> turns(pairs.size());
  if (world_.rank() == 0 && !all_at_once_) turns = share_out_turns(pairs, map_.endpoints(), routes);
  turns = world_.broadcast(turns);

  // A pair that waits for its turn keeps its communicator, and sends a few bytes.
  std::vector<std::array<Summary, 2>> transfers_us(pairs.size());  // upward and downward
  const int last_turn = std::ranges::max(turns);
  for (int turn = 0; turn <= last_turn && outcome.status == RunStatus::Ok; ++turn) {
    if (turn > 0) begin_turn();
    const int64_t bytes = paired && turns[own - pairs.begin()] == turn ? base_.size_bytes : kSmallBytes;
    outcome = run({.cases = {{"bandwidth", transfer_of(each, TransferWay::Forward, bytes)},
                             {"bandwidth", transfer_of(each, TransferWay::Backward, bytes)}}});
    for (size_t way = 0; way < results_.size(); ++way) {
      std::map<int, Summary> times_us = times_of(results_[way]);
      for (size_t i = 0; i < pairs.size(); ++i) {
        if (turns[i] == turn) transfers_us[i][way] = times_us[pairs[i].first];
      }
    }
  }

  std::vector<LinkRow> rows;
  for (size_t i = 0; world_.rank() == 0 && i < pairs.size(); ++i) {
    const auto [low, high] = pairs[i];
    for (const size_t way : {0, 1}) {
      LinkRow& row = rows.emplace_back(way == 0 ? row_for(low, high, routes) : row_for(high, low, routes));
      row.result.alone = pairs.size() == 1;
      row.result.failed = outcome.status != RunStatus::Ok;
      if (row.result.failed) {
        row.status = outcome.status == RunStatus::WrongData ? CaseStatus::WrongData : CaseStatus::Error;
        row.reason = outcome.reason;
        continue;
      }
      const Summary& time_us = transfers_us[i][way];
      row.result.latency_us = static_cast<float>(latencies_us.at(low).p50);
      row.result.bandwidth_gb_s =
          static_cast<float>(static_cast<double>(base_.size_bytes) / time_us.p50 / 1000);
      row.result.spread = static_cast<float>((time_us.p75 - time_us.p25) / time_us.p50);
    }
  }
  return rows;
}

}  // namespace ringside
