#include "bench/formats/run_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/formats/escape.hpp"
#include "bench/model/job_total.hpp"
#include "bench/model/limits.hpp"

namespace ringside {
namespace {

constexpr const char* kRow = "{:<15} {:<7} {:>10} {:<8} {:>10} {:>8} {:>8} {:>5}  {}";

constexpr size_t kLeadersShown = 5;

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string figure(const std::optional<double>& value) { return value ? fmt::format("{:.2f}", *value) : "-"; }

std::string size_of_case(const Fields& params) {
  if (const Value* tokens = find_field(params, "tokens")) return to_text(*tokens) + " tok";
  const int64_t* bytes = std::get_if<int64_t>(find_field(params, "size_bytes"));
  return bytes == nullptr ? "-" : format_size(*bytes);
}

// The parts of the id that no column shows, then what was resolved.
std::vector<std::string> notes_of(const CaseResult& result) {
  constexpr auto kShown = name_list("ranks", "size", "tokens", "dtype", "dispatch_dtype", "algorithm");
  std::vector<std::string> notes;
  if (field_text(result.params, "algorithm") != "auto" && result.status != CaseStatus::Ok) {
    notes.push_back(field_text(result.params, "algorithm"));
  }
  for (const auto& [name, value] : result.resolved) {
    if (name == "algorithm" || name == "protocol" || name == "transfer") notes.push_back(to_text(value));
    if (name == "channels") notes.push_back("channels=" + to_text(value));
    if (name == "timer" || name == "call" || name == "stopped_by")
      notes.push_back(fmt::format("({}: {})", name, to_text(value)));
  }
  if (field_text(result.params, "memory") == "host") notes.emplace_back("host");
  for (const std::string_view part : split(result.id, '/')) {
    const size_t equals = part.find('=');
    if (equals == std::string_view::npos ||
        std::count(kShown.begin(), kShown.end(), part.substr(0, equals)) > 0)
      continue;
    notes.emplace_back(part.substr(equals) == "=true" ? part.substr(0, equals) : part);
  }
  std::erase(notes, "");
  return notes;
}

std::string longest_steps(const std::vector<StepResult>& all) {
  std::vector<StepResult> longest(std::min(kLeadersShown, all.size()));
  std::partial_sort_copy(all.begin(), all.end(), longest.begin(), longest.end(),
                         [](const StepResult& a, const StepResult& b) { return a.time_us > b.time_us; });
  std::string text = fmt::format("  {}, all in steps.csv; the longest:\n", counted(all.size(), "step"));
  for (const StepResult& step : longest) {
    text += fmt::format("  step {}: {} of {} on {}, {:.2f} us\n", step.step, step.op,
                        format_size(step.size_bytes), counted(step.ranks, "rank"), step.time_us);
  }
  return text;
}

std::string detail_lines(const CaseResult& result) {
  std::string text;
  if (result.status != CaseStatus::Ok)
    text += fmt::format("  {}: {}\n", name_of(result.status), plain_text(result.reason));
  for (const std::string& miss : result.missed) text += fmt::format("  missed: {}\n", miss);
  if (result.spoiled_samples > 0)
    text += fmt::format("  {} lost records and are left out\n", counted(result.spoiled_samples, "sample"));
  if (result.late_rank) {
    text += fmt::format("  rank {} starts {:.0f} us late, and the others wait for it\n", *result.late_rank,
                        result.ranks.at(*result.late_rank).late_us.value_or(0));
  }
  std::vector<std::string> parts;
  for (const PhaseResult& phase : result.phases)
    parts.push_back(fmt::format("{} {:.2f} us", phase.name, phase.time_us.p50));
  if (result.imbalance) parts.push_back(fmt::format("imbalance {:.2f}", *result.imbalance));
  if (!parts.empty()) text += fmt::format("  {}\n", fmt::join(parts, ", "));
  if (!result.steps.empty()) text += longest_steps(result.steps);
  for (const GroupResult& group : result.groups) {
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
  text += ", " + field_text(run.versions, "mpi");
  if (const Value* nccl = find_field(run.versions, "nccl")) text += ", NCCL " + to_text(*nccl);
  text += '\n';
  if (run.shared_gpu) text += "# shared GPU: these figures say nothing about NVLink or a network\n";
  return text;
}

std::string column_headings() {
  return fmt::format(kRow, "op", "backend", "size", "dtype", "median us", "alg GB/s", "bus GB/s", "floor",
                     "notes") +
         '\n';
}

std::string job_summaries(std::span<const CaseResult> cases) {
  std::string text;
  for (const JobTotal& total : job_totals(cases)) {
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

std::string case_row(const CaseResult& result) {
  const Fields& params = result.params;
  const std::string row = fmt::format(
      kRow, field_text(params, "op"), field_text(params, "backend"), size_of_case(params),
      field_text(params, "dtype") + field_text(params, "dispatch_dtype"),
      result.time_us ? figure(result.time_us->p50) : "-", figure(result.algbw_gb_s),
      figure(result.busbw_gb_s), result.floor_share ? fmt::format("{:.0f}%", *result.floor_share * 100) : "-",
      fmt::join(notes_of(result), " "));
  return fmt::format("{}\n{}", trim(row), detail_lines(result));
}

}  // namespace ringside
