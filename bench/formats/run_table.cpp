#include "bench/formats/run_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/formats/escape.hpp"
#include "bench/formats/step_output.hpp"
#include "bench/model/limits.hpp"
#include "bench/ops/job_total.hpp"

namespace ringside {
namespace {

constexpr const char* kRow = "{:<15} {:<7} {:>10} {:<8} {:>10} {:>8} {:>8} {:>8}  {}";

constexpr size_t kLeadersShown = 5;

std::string figure(const std::optional<double>& value) { return value ? fmt::format("{:.2f}", *value) : "-"; }

// A slow rate keeps its digits, and a call that moves nothing has none.
std::string rate(const std::optional<double>& gb_s) {
  if (!gb_s || *gb_s == 0) return "-";
  return *gb_s < 0.1 ? rate_text(*gb_s) : figure(gb_s);
}

std::string percent(const std::optional<double>& share) {
  return share ? fmt::format("{:.0f}%", *share * 100) : "-";
}

// Where the data never leaves one GPU, and is too much for its cache.
bool is_bound_by_memory(const CaseResult& result, const RunInfo& run) {
  constexpr double kLeastFloorUs = 30;
  return field_text(result.params, "memory") == "device" && result.metrics.get("floor_us") >= kLeastFloorUs &&
         (run.gpus.size() == 1 || result.metrics.get("link_bytes").value_or(0) == 0);
}

std::string size_of_case(const Fields& params) {
  if (const Value* tokens = find_field(params, "tokens")) return to_text(*tokens) + " tok";
  const int64_t* bytes = std::get_if<int64_t>(find_field(params, "size_bytes"));
  return bytes == nullptr ? "-" : format_size(*bytes);
}

// The parts of the id that no column shows, then what was resolved.
std::vector<std::string> notes_of(const CaseResult& result) {
  const std::vector<std::string> shown{"ranks", "size", "tokens", "dtype", "dispatch_dtype", "algorithm"};
  std::vector<std::string> notes;
  if (field_text(result.params, "algorithm") != "auto" && result.status != CaseStatus::Ok) {
    notes.push_back(field_text(result.params, "algorithm"));
  }
  for (const auto& [name, value] : result.resolved) {
    if (name == "algorithm" || name == "protocol" || name == "transfer") notes.push_back(to_text(value));
    if (name == "channels") notes.push_back("channels=" + to_text(value));
    if (name == "timer" || name == "call" || name == "path" || name == "stopped_by")
      notes.push_back(fmt::format("({}: {})", name, to_text(value)));
  }
  if (field_text(result.params, "memory") == "host") notes.emplace_back("memory=host");
  for (const CaseKey::Part& part : CaseKey(result.id).without(shown).parts) {
    if (!part.is_bare()) notes.push_back(part.value == "true" ? part.axis : part.text());
  }
  std::erase(notes, "");
  return notes;
}

std::string longest_steps(const std::vector<StepResult>& all) {
  std::vector<StepResult> longest(std::min(kLeadersShown, all.size()));
  std::ranges::partial_sort_copy(all, longest, std::greater(), &StepResult::time_us, &StepResult::time_us);
  std::string text = fmt::format("  {}, all in steps.csv; the longest:\n", counted(all.size(), "step"));
  for (const StepResult& step : longest) {
    text += fmt::format("  step {}: {} of {} on {}, {:.2f} us\n", step.step, step.op,
                        format_size(step.size_bytes), counted(step.ranks, "rank"), step.time_us);
  }
  return text;
}

// Where each rank has a figure of its own.
std::string extreme_ranks(const std::vector<RankResult>& ranks, Metric metric) {
  const auto value = [&](const RankResult& rank) { return rank.metrics.get(metric); };
  if (ranks.empty() || !value(ranks[0])) return {};
  const auto [slowest, fastest] = std::ranges::minmax_element(ranks, {}, value);
  const char* unit = metric.info().unit;
  if (ranks.size() == 1) return fmt::format("  {} {}\n", figure(value(*slowest)), unit);
  return fmt::format("  slowest: rank {} at {} {}; fastest: rank {} at {} {}\n", slowest->rank,
                     figure(value(*slowest)), unit, fastest->rank, figure(value(*fastest)), unit);
}

std::string overlap_line(const BesideResult& beside) {
  return fmt::format("  alone {:.2f} us, GEMMs alone {:.2f} us, together {:.2f} us: {:.2f} us exposed{}\n",
                     beside.alone_us, beside.compute_us, beside.together_us, beside.exposed_us,
                     beside.blocks ? ", on " + counted(*beside.blocks, "block") : "");
}

std::string detail_lines(const CaseResult& result) {
  std::string text;
  if (result.status != CaseStatus::Ok)
    text += fmt::format("  {}: {}\n", name_of(result.status), plain_text(result.reason));
  for (const std::string& miss : result.missed) text += fmt::format("  missed: {}\n", miss);
  if (result.spoiled_samples > 0)
    text += fmt::format("  {} lost records and are left out\n", counted(result.spoiled_samples, "sample"));
  if (const auto late = std::ranges::find(result.ranks, result.late_rank.value_or(-1), &RankResult::rank);
      late != result.ranks.end()) {
    text += fmt::format("  rank {} starts {:.0f} us late, and the others wait for it\n", late->rank,
                        late->late_us.value_or(0));
  }
  if (result.beside) text += overlap_line(*result.beside);
  std::vector<std::string> parts;
  for (const PhaseResult& phase : result.phases)
    parts.push_back(fmt::format("{} {:.2f} us", phase.name, phase.time_us.p50));
  if (const auto imbalance = result.metrics.get("imbalance"))
    parts.push_back(fmt::format("imbalance {:.2f}", *imbalance));
  if (!parts.empty()) text += fmt::format("  {}\n", fmt::join(parts, ", "));
  for (const Metric metric : Metric::all()) text += extreme_ranks(result.loaded_ranks(), metric);
  if (!result.steps.empty()) text += longest_steps(result.steps);
  for (const GroupResult& group : result.loaded_groups()) {
    text += fmt::format("  ranks {}: {:.2f} us, busbw {:.2f} GB/s\n", fmt::join(group.ranks, ","),
                        group.time_us.p50, group.busbw_gb_s);
  }
  return text;
}

}  // namespace

std::string run_heading(const RunInfo& run) {
  std::string text = fmt::format("# {}: {} on {}", counted(run.planned_cases, "case"),
                                 counted(run.ranks, "rank"), counted(run.hosts.size(), "host"));
  if (!run.gpus.empty()) text += fmt::format(", {} x {}", run.gpus.size(), run.gpus.front().name);
  if (const Value* mpi = find_field(run.versions, "mpi")) text += ", " + to_text(*mpi);
  if (const Value* nccl = find_field(run.versions, "nccl")) text += ", NCCL " + to_text(*nccl);
  text += '\n';
  if (run.shared_gpu) text += "# shared GPU: these figures say nothing about NVLink or a network\n";
  return text;
}

std::string column_headings() {
  constexpr const char* kLegend =
      "# median us: of the slowest rank. alg GB/s: size over time. bus GB/s: what a rank's links carry, as "
      "in nccl-tests.\n"
      "# expected: the share reached of what this hardware should give, where that is known.\n";
  return kLegend +
         fmt::format(kRow, "op", "backend", "size", "dtype", "median us", "alg GB/s", "bus GB/s", "expected",
                     "notes") +
         '\n';
}

std::string job_summaries(const Report& report) {
  std::string text;
  if (const std::optional<StepInfo>& step = report.run.step) {
    for (const StepCost& cost : step_costs(report)) text += step_cost_to_table(cost, *step);
    return fmt::format("# {}\n{}{}", step_heading(*step), text, left_out_lines(*step));
  }
  for (const JobTotal& total : job_totals(report.cases)) {
    text += fmt::format("# {}: {:.3f} ms in {:.10g} calls", total.id, total.time_us / 1000,
                        total.calls - total.untimed_calls);
    text += total.untimed_calls > 0
                ? fmt::format(", without {:.10g} that have no time\n", total.untimed_calls)
                : "\n";
    for (size_t i = 0; i < std::min(kLeadersShown, total.shares.size()) && total.time_us > 0; ++i) {
      const auto& [result, time_us] = total.shares[i];
      text += fmt::format("#  {:5.1f}%  {:.10g} x {}\n", 100 * time_us / total.time_us, weight_of(*result),
                          result->id);
    }
  }
  return text;
}

std::string throttling_lines(const CaseResult& result) {
  if (!result.clocks || result.clocks->throttled.empty()) return {};
  const std::vector<Throttling>& all = result.clocks->throttled;
  const auto grave = std::ranges::find_if(all, is_hardware_throttling);
  const Throttling& shown = grave == all.end() ? all[0] : *grave;
  return fmt::format("  throttled: rank {}'s GPU by {}, at {} MHz{}\n", shown.rank,
                     fmt::join(shown.reasons, " and "), shown.sm_mhz,
                     all.size() > 1 ? fmt::format(", and {} more", all.size() - 1) : "");
}

std::string case_row(const CaseResult& result, const RunInfo& run) {
  const Fields& params = result.params;
  std::vector<std::string> notes = notes_of(result);
  if (is_bound_by_memory(result, run))
    notes.insert(notes.begin(), "floor=" + percent(result.metrics.get("floor_share")));
  const std::string row =
      fmt::format(kRow, field_text(params, "op"), field_text(params, "backend"), size_of_case(params),
                  field_text(params, "dtype") + field_text(params, "dispatch_dtype"),
                  result.time_us ? figure(result.time_us->p50) : "-", rate(result.metrics.get("algbw_gb_s")),
                  rate(result.metrics.get("busbw_gb_s")), percent(result.metrics.get("expected_share")),
                  fmt::join(notes, " "));
  return fmt::format("{}\n{}", trim(row), detail_lines(result));
}

}  // namespace ringside
