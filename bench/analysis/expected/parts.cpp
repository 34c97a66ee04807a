#include "bench/analysis/expected/parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "bench/analysis/cluster/run_facts.hpp"
#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/expected/judge_cases.hpp"
#include "bench/analysis/statistics.hpp"

namespace ringside {
namespace {

bool is_by_host(const CaseResult& result) { return field_text(result.params, "group") == "host"; }

bool crosses_to_host(const CaseResult& result) {
  const std::string direction = field_text(result.params, "direction");
  return !direction.empty() && direction != "device";
}

std::vector<double> rates_in(const std::vector<AloneFigure>& parts) {
  std::vector<double> rates;
  for (const AloneFigure& part : parts) rates.push_back(part.rate);
  return rates;
}

// Where a clear gap parts the rates, those above it are the standard, even if most are below. A lone fast
// part among many is not.
std::vector<double> upper_level(std::vector<double> rates, double least_loss) {
  std::ranges::sort(rates, std::greater());
  for (size_t above = rates.size() <= 4 ? 1 : std::max<size_t>(2, rates.size() / 16); above < rates.size();
       ++above) {
    if (rates[above] < rates[above - 1] * (1 - least_loss)) rates.resize(above);
  }
  return rates;
}

// What a set of peers reach, and the least that passes for the same.
struct Level {
  Level(const std::vector<AloneFigure>& parts, double least_loss) {
    constexpr double kSigmasPerMad = 1.4826;
    std::vector<double> values = upper_level(rates_in(parts), least_loss);
    typical = upper_median(values);
    for (double& value : values) value = -std::abs(value / typical - 1);
    const double sigma = -kSigmasPerMad * upper_median(values);
    const double sigmas = std::max(5.0, std::sqrt(2 * std::log(static_cast<double>(parts.size()))) + 1.5);
    least = typical * std::exp(std::min(std::log1p(-least_loss), -sigmas * sigma));
  }

  double typical = 0;
  double least = 0;
};

// Sound GPUs differ by a few percent in what their power allows, but hosts' links do not.
double least_loss_of(const CaseResult& result, size_t parts, const Threshold& threshold) {
  constexpr size_t kFewestForNoise = 8;
  return is_by_host(result) && parts >= kFewestForNoise ? threshold.steady_share : threshold.share;
}

bool is_long_enough(const CaseResult& result) { return result.time_us && result.time_us->p50 >= 50; }

class PartJudge {
 public:
  PartJudge(const Report& report, const ClusterFacts& facts, const Threshold& threshold, Diagnosis& diagnosis)
      : places_(places_of_ranks(report.run)), facts_(facts), threshold_(threshold), diagnosis_(diagnosis) {}

  bool judge(const CaseResult& result, const std::map<int, double>& alone) {
    const std::vector<AloneFigure> together = rates_of_parts(result);
    const bool only_alone_counts = facts_.shared_gpu && !is_by_host(result);
    if (together.empty() || !is_long_enough(result) || (only_alone_counts && alone.size() < together.size()))
      return false;
    std::vector<AloneFigure> best = together;
    for (AloneFigure& part : best) {
      if (alone.contains(part.rank))
        part.rate = std::max(only_alone_counts ? 0 : part.rate, alone.at(part.rank));
    }
    Expected expected = expect_case(facts_, result);
    if (expected.value == 0) unmodelled[expected.why_none].insert(field_text(result.params, "op"));
    if (crosses_to_host(result) && alone.empty() && best.size() > 1)
      expected.excuse = "GPUs may share their way to the host; 'ringside accept' measures them alone";

    // Power and cooling must last with every part at work. Only a way to the host may be shared by design.
    const bool judged =
        judge_typical(result, only_alone_counts || crosses_to_host(result) ? best : together, expected);
    // A part may well be faster alone, and must not raise the bar for those that never were.
    const Level level(alone.size() < best.size() ? together : best,
                      least_loss_of(result, best.size(), threshold_));
    const std::set<int> slow = accuse_slow_parts(result, best, level, alone, judged ? expected : Expected());
    if (!facts_.shared_gpu) note_crowded_parts(result, together, slow);
    return judged || best.size() > 1;
  }

  std::map<std::string, std::set<std::string>> unmodelled;  // operations, by the reason

 private:
  bool judge_typical(const CaseResult& result, const std::vector<AloneFigure>& parts,
                     const Expected& expected) {
    return judge_figure({.id = result.id,
                         .what = describe_case(result),
                         .unit = judged_metric(result).info().unit,
                         .measured = upper_median(rates_in(parts)),
                         .slowest = std::ranges::min(parts, {}, &AloneFigure::rate).rate,
                         .is_bus_bandwidth = is_by_host(result)},
                        expected, "below the expected figures", diagnosis_);
  }

  // Those that are slower than their peers, or fall short where the typical one does not. Returns their
  // ranks.
  std::set<int> accuse_slow_parts(const CaseResult& result, const std::vector<AloneFigure>& parts,
                                  const Level& level, const std::map<int, double>& alone,
                                  const Expected& expected) {
    const char* unit = judged_metric(result).info().unit;
    std::set<int> slow;
    for (const auto& [id, rank, rate] : parts) {
      if (rate >= level.least && (!expected.is_missed_by(rate) || expected.is_missed_by(level.typical)))
        continue;
      std::string text = fmt::format("{}: {} against a typical {} {}", describe_case(result), rate_text(rate),
                                     rate_text(level.typical), unit);
      if (expected.is_missed_by(rate)) text += "; " + expected.shortfall(rate, unit);
      if (alone.contains(rank)) text += "; confirmed alone";
      Suspect suspect{SuspectKind::Gpu, {places_[rank]}, "", 1 - rate / level.typical, {text}};
      if (is_by_host(result)) {
        suspect.kind = SuspectKind::Host;
        suspect.ends = {{places_[rank].host}};
      }
      diagnosis_.suspects.push_back(std::move(suspect));
      slow.insert(rank);
    }
    return slow;
  }

  void note_crowded_parts(const CaseResult& result, const std::vector<AloneFigure>& together,
                          const std::set<int>& accused) {
    const Level level(together, std::min(0.9, 2 * least_loss_of(result, together.size(), threshold_)));
    for (const auto& [id, rank, rate] : together) {
      if (rate >= level.least || accused.contains(rank)) continue;
      diagnosis_.notes.push_back(
          fmt::format("{} is slow only beside the others, at {} against a typical {} {} in {}",
                      places_[rank].label(), rate_text(rate), rate_text(level.typical),
                      judged_metric(result).info().unit, describe_case(result)));
      cast_doubt(diagnosis_);
    }
  }

  RankPlaces places_;
  const ClusterFacts& facts_;
  const Threshold& threshold_;
  Diagnosis& diagnosis_;
};

std::vector<std::vector<int>> share_out(const std::set<int>& ranks, const RunInfo& run) {
  RankPlaces places = places_of_ranks(run);
  std::map<int, std::string> gpu_of;
  for (const GpuInfo& gpu : run.gpus) {
    for (const int rank : gpu.ranks) gpu_of[rank] = "GPU " + gpu.uuid;
  }
  std::map<std::string, size_t> next_turn;  // by host or GPU
  std::vector<std::vector<int>> turns;
  for (const int rank : ranks) {
    const size_t turn = std::max(next_turn[places[rank].host], next_turn[gpu_of[rank]]);
    next_turn[places[rank].host] = next_turn[gpu_of[rank]] = turn + 1;
    turns.resize(std::max(turns.size(), turn + 1));
    turns[turn].push_back(rank);
  }
  return turns;
}

}  // namespace

bool has_parts(const CaseResult& result) {
  return field_text(result.params, "memory") == "device" && (ranks_work_alone(result) || is_by_host(result));
}

std::vector<AloneFigure> rates_of_parts(const CaseResult& result) {
  std::vector<AloneFigure> parts;
  for (const GroupResult& group : result.loaded_groups()) {
    if (group.ranks.size() > 1 && group.busbw_gb_s > 0)
      parts.push_back({"", group.ranks[0], group.busbw_gb_s});
  }
  for (const RankResult& rank : result.loaded_ranks()) {
    const double rate = rank.metrics.get(judged_metric(result)).value_or(0);
    if (rate > 0) parts.push_back({"", rank.rank, rate});
  }
  return parts;
}

std::vector<std::vector<int>> parts_to_recheck(const Report& report, const ClusterFacts& facts,
                                               const Threshold& threshold) {
  std::set<int> ranks;
  for (const CaseResult& result : report.cases) {
    const std::vector<AloneFigure> parts = rates_of_parts(result);
    if (!has_parts(result) || parts.size() < 2) continue;
    const Level level(parts, least_loss_of(result, parts.size(), threshold));
    const Expected expected = expect_case(facts, result);
    for (const AloneFigure& part : parts) {
      if (part.rate < level.least || expected.is_missed_by(part.rate) ||
          (facts.shared_gpu && !is_by_host(result)))
        ranks.insert(part.rank);
    }
  }
  return share_out(ranks, report.run);
}

bool judge_parts(const Report& report, std::span<const AloneFigure> alone, const ClusterFacts& facts,
                 const Threshold& threshold, Diagnosis& diagnosis) {
  std::map<std::string, std::map<int, double>> alone_by_case;
  for (const AloneFigure& figure : alone) alone_by_case[figure.id][figure.rank] = figure.rate;
  PartJudge judge(report, facts, threshold, diagnosis);
  bool any_judged = false;
  std::vector<std::string> passed_over;
  for (const CaseResult& result : report.cases) {
    if (result.status != CaseStatus::Ok || !(ranks_work_alone(result) || is_by_host(result))) continue;
    if (has_parts(result) && judge.judge(result, alone_by_case[result.id])) {
      any_judged = true;
    } else {
      passed_over.push_back(result.id);
    }
  }
  for (const auto& [reason, ops] : judge.unmodelled)
    diagnosis.not_judged.push_back(
        fmt::format("{} against the hardware: {}", some_of({ops.begin(), ops.end()}), reason));
  if (!passed_over.empty()) {
    diagnosis.not_judged.push_back(fmt::format(
        "the ranks' rates are not compared in {}; that takes calls of 50 us or more, on several GPUs",
        some_of(passed_over)));
  }
  return any_judged;
}

}  // namespace ringside
