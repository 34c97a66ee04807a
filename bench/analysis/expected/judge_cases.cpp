#include "bench/analysis/expected/judge_cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "bench/analysis/cluster/run_facts.hpp"
#include "bench/analysis/cluster/verdict.hpp"
#include "bench/analysis/statistics.hpp"
#include "bench/model/case_key.hpp"

namespace ringside {
namespace {

struct Point {
  const CaseResult* result;
  double measured;
  Expected expected;

  [[nodiscard]] bool is_short() const { return expected.is_missed_by(measured); }
};
using Series = std::vector<Point>;  // the smallest size first

// One slow group is no fault of the whole, so the middle one stands for the case.
double bus_bandwidth_of(const CaseResult& result) {
  std::vector<double> rates;
  for (const GroupResult& group : result.loaded_groups()) {
    if (group.ranks.size() > 1) rates.push_back(group.busbw_gb_s);
  }
  if (rates.empty()) return result.metrics.get("busbw_gb_s").value_or(0);
  return upper_median(rates);
}

std::vector<Series> series_of(const Report& report, const ClusterFacts& facts) {
  std::vector<Series> all;
  std::map<CaseKey, size_t> places;
  for (const CaseResult& result : report.cases) {
    if (result.status != CaseStatus::Ok || !result.metrics.get("busbw_gb_s")) continue;
    const size_t place = places.try_emplace(CaseKey(result.id).curve(), all.size()).first->second;
    if (place == all.size()) all.emplace_back();
    all[place].push_back({&result, bus_bandwidth_of(result), expect_case(facts, result)});
  }
  for (Series& series : all) {
    std::ranges::stable_sort(
        series, {}, [](const Point& point) { return whole_field(point.result->params, "size_bytes"); });
  }
  return all;
}

Figure figure_of(const Point& point) {
  return {.id = point.result->id,
          .what = describe_case(*point.result),
          .unit = "GB/s",
          .measured = point.measured,
          .is_bus_bandwidth = true};
}

Figure with_expected(Figure figure, const Expected& expected) {
  if (expected.value > 0) figure.expected = expected.value;
  figure.limit = expected.limit;
  figure.why_not_judged = expected.why_none;
  return figure;
}

// NCCL changes its algorithm with the size, so one size alone is weak evidence beside others that are sound.
bool judge_series(const Series& series, Diagnosis& diagnosis) {
  constexpr ptrdiff_t kSizesThatDecide = 3;
  const auto deciding = std::span(series).last(std::min(kSizesThatDecide, std::ssize(series)));
  const auto has_model = [](const Point& point) { return point.expected.value > 0; };
  const auto short_ones = std::ranges::count_if(deciding, &Point::is_short);
  const Point& largest = series.back();
  Expected expected = largest.expected;
  if (2 * short_ones < std::ranges::count_if(deciding, has_model))
    expected.excuse = "the next smaller sizes are sound";
  const bool judged = judge_figure(figure_of(largest), expected, "below the expected figures", diagnosis);
  if (largest.is_short()) return judged;
  const auto dip = std::ranges::find_if(series.rbegin(), series.rend(), &Point::is_short);
  if (dip != series.rend()) {
    diagnosis.notes.push_back(fmt::format("{}: {}, though the largest size is sound", dip->result->id,
                                          dip->expected.shortfall(dip->measured, "GB/s")));
  }
  return judged;
}

// Of the series that cross hosts whose NICs are not known, the one that asks most of them.
void say_what_is_implied(const std::vector<Series>& all, const ClusterFacts& facts, Diagnosis& diagnosis) {
  const auto host_gb_s = [](const Point& point) {
    return point.measured * point.expected.host_gb_s_per_unit;
  };
  const Point* most = nullptr;
  for (const Series& series : all) {
    const Point& point = series.back();
    if (point.expected.lacks_nics && (most == nullptr || host_gb_s(point) > host_gb_s(*most))) most = &point;
  }
  if (most == nullptr) return;
  const bool on_sockets = field_text(most->result->resolved, "network") == kSocketNetwork;
  diagnosis.notes.push_back(fmt::format(
      "{} GB/s in {} implies {}{}; state what was bought with --spec to judge it", rate_text(most->measured),
      describe_case(*most->result), implied_nics(facts, host_gb_s(*most), spread_of(facts, {}).busy_per_host),
      on_sockets ? ", and NCCL used TCP sockets" : ""));
  cast_doubt(diagnosis);
}

}  // namespace

bool judge_figure(Figure figure, const Expected& expected, const std::string& title, Diagnosis& diagnosis) {
  Figure& added = diagnosis.figures.emplace_back(with_expected(std::move(figure), expected));
  added.leads = true;
  added.falls_short = expected.is_missed_by(added.measured);
  if (expected.value == 0) return false;
  if (added.measured > expected.most_share * expected.value) {
    added.why_not_judged =
        "it is far above the model, so the spec or the hardware's facts are not those of this machine";
    diagnosis.not_judged.push_back(fmt::format("{}: {}", added.what, added.why_not_judged));
    return false;
  }
  const std::string text = fmt::format("{}: {}", added.what, expected.shortfall(added.measured, added.unit));
  const Expected::Fault* fault = expected.fault_for(added.measured);
  if (!added.falls_short) {
    constexpr double kNear = 1.03;
    if (fault != nullptr && fault->is_mild &&
        added.measured < std::min(kNear * fault->value, 0.9 * expected.value))
      diagnosis.notes.push_back(text);
    if (!expected.remark.empty()) diagnosis.not_judged.push_back(expected.remark);
    return added.measured > expected.proves_nothing_to;
  }
  added.why_not_judged =
      fault != nullptr && fault->by_design ? "the machine may be built so" : expected.excuse;
  if (!added.why_not_judged.empty()) {
    diagnosis.not_judged.push_back(fmt::format("{}, but {}", text, added.why_not_judged));
    cast_doubt(diagnosis);
    return false;
  }
  Suspect& suspect = diagnosis.suspects.emplace_back(cluster_suspect(title, {text}));
  suspect.strength = 1 - added.measured / expected.value;
  return true;
}

bool judge_collectives(const Report& report, const ClusterFacts& facts, Diagnosis& diagnosis) {
  const std::vector<Series> all = series_of(report, facts);
  std::map<std::string, std::set<std::string>> ops_by_reason;
  bool any_judged = false;
  for (const Series& series : all) {
    for (const Point& point : std::span(series).first(series.size() - 1))
      diagnosis.figures.push_back(with_expected(figure_of(point), point.expected));
    any_judged |= judge_series(series, diagnosis);
    const Point& largest = series.back();
    if (largest.expected.value > 0) continue;
    ops_by_reason[largest.expected.why_none].insert(field_text(largest.result->params, "op"));
  }
  say_what_is_implied(all, facts, diagnosis);
  for (const auto& [reason, ops] : ops_by_reason)
    diagnosis.not_judged.push_back(fmt::format("{} against the hardware: {}", fmt::join(ops, ", "), reason));
  return any_judged;
}

void note_unchecked_cases(const Report& report, const ClusterFacts& facts, Diagnosis& diagnosis) {
  int unchecked = 0;
  for (const Series& series : series_of(report, facts)) {
    if (series.back().expected.value > 0) continue;
    for (const Point& point : series)
      unchecked += point.result->expected.empty() && point.result->missed.empty() ? 1 : 0;
  }
  if (unchecked == 0) return;
  diagnosis.not_judged.push_back(
      fmt::format("{} of {} cases have no expectation, so an evenly slow cluster would pass them", unchecked,
                  report.cases.size()));
}

void check_gpu_model(const RunInfo& run, const Criteria& criteria, Diagnosis& diagnosis) {
  if (!criteria.spec.gpu) return;
  const std::vector<const GpuModel*> bought = models_named(criteria.hardware, *criteria.spec.gpu);
  std::map<std::string, std::set<std::string>> hosts_by_name;
  for (const GpuInfo& gpu : run.gpus) hosts_by_name[gpu.name].insert(gpu.host);
  for (const auto& [name, hosts] : hosts_by_name) {
    const GpuModel* found = model_of_device(criteria.hardware, name);
    if (std::ranges::count(bought, found) > 0) continue;
    const std::string text =
        fmt::format("the spec says {}, and {} ha{} '{}'", *criteria.spec.gpu,
                    some_of({hosts.begin(), hosts.end()}), hosts.size() == 1 ? "s" : "ve", name);
    if (found != nullptr) {
      diagnosis.suspects.push_back(cluster_suspect("spec", {text}));
    } else {
      diagnosis.not_judged.push_back(text + ", which the hardware's facts do not know");
      if (!name.empty()) cast_doubt(diagnosis);
    }
  }
}

void note_unused_parts(const ClusterFacts& facts, const Spec& spec, Diagnosis& diagnosis) {
  if (facts.host_of_rank.empty()) return;
  const Spread job = spread_of(facts, {});
  if (job.hosts < spec.hosts.value_or(0))
    diagnosis.not_judged.push_back(
        fmt::format("the job had only {} of the spec's {} hosts", job.hosts, *spec.hosts));
  if (facts.gpu != nullptr && job.per_host < facts.gpus_per_host) {
    diagnosis.not_judged.push_back(fmt::format(
        "with {} on a host, its other GPUs and their NICs were not measured", counted(job.per_host, "rank")));
  }
}

std::string describe_case(const CaseResult& result) {
  const Fields& params = result.params;
  std::vector<std::string> parts{field_text(params, "op")};
  if (const int64_t bytes = whole_field(params, "size_bytes"); bytes > 0) {
    // A size that was rounded to suit the ranks reads as it was asked.
    parts.push_back(
        format_size(bytes < 16 * kMebibyte ? bytes : (bytes + kMebibyte / 2) / kMebibyte * kMebibyte));
  }
  for (const CaseKey::Part& part :
       CaseKey(result.id).without({"size", "ranks", "mode", "timer", "dtype"}).parts) {
    if (!part.is_bare()) parts.push_back(part.value == "true" ? part.axis : part.text());
  }
  return fmt::to_string(fmt::join(parts, " "));
}

}  // namespace ringside
