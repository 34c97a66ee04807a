#include "bench/formats/report_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "bench/formats/escape.hpp"
#include "bench/model/axes.hpp"
#include "bench/model/secrets.hpp"

namespace ringside {
namespace {

template <class Row>
struct Column {
  std::string name;
  std::function<std::string(const Row&)> cell;
};

std::string cell(const std::string& text) { return csv_text(text); }
std::string cell(int64_t value) { return fmt::format("{}", value); }
std::string cell(int value) { return cell(int64_t{value}); }
std::string cell(double value) { return fmt::format("{:.7g}", value); }
std::string cell(CaseStatus status) { return std::string(name_of(status)); }
std::string cell(TimerKind timer) { return std::string(name_of(timer)); }
std::string cell(const std::array<int, 3>& dimensions) {
  return dimensions[0] == 0 ? "" : fmt::format("{}", fmt::join(dimensions, "x"));
}
template <class T>
std::string cell(const std::optional<T>& value) {
  return value ? cell(*value) : "";
}

template <class Row, class T>
Column<Row> column(std::string name, T Row::*member) {
  return {std::move(name), [member](const Row& row) { return cell(row.*member); }};
}

Column<CaseResult> field_column(std::string name, Fields CaseResult::*fields, std::string_view key) {
  return {std::move(name), [fields, key](const CaseResult& c) { return cell(field_text(c.*fields, key)); }};
}

// An imported case names the figures that its log does not give, of itself, its phases and its kernels.
bool is_unknown(const CaseResult& c, std::string_view figure) {
  const std::string names = field_text(c.resolved, "unknown");
  return std::ranges::count(split(names, ','), figure) > 0;
}

struct KernelRow {
  const CaseResult& of_case;
  const KernelResult& kernel;
};

bool is_unknown(const KernelRow& row, std::string_view figure) { return is_unknown(row.of_case, figure); }

template <class T>
Column<KernelRow> kernel_column(std::string name, T KernelResult::*member) {
  return {std::move(name), [member](const KernelRow& row) { return cell(row.kernel.*member); }};
}

// `summary` gives a row's Summary, or null.
template <class Row, class Get>
void add_summary(std::vector<Column<Row>>& columns, const std::string& prefix, Get summary) {
  for (const SummaryPart& part : kSummaryParts) {
    columns.push_back({prefix + "_" + part.name, [summary, part](const Row& row) {
                         const Summary* found = summary(row);
                         return found == nullptr || is_unknown(row, part.name) ? ""
                                                                               : cell(found->*part.member);
                       }});
  }
}

void add_phase(std::vector<Column<CaseResult>>& columns, const std::string& name) {
  const auto find = [name](const CaseResult& c) -> const PhaseResult* {
    for (const PhaseResult& phase : c.phases) {
      if (phase.name == name) return &phase;
    }
    return nullptr;
  };
  add_summary(columns, name + "_time_us",
              [find](const CaseResult& c) { return find(c) == nullptr ? nullptr : &find(c)->time_us; });
  columns.push_back({name + "_rank_mean_us", [find](const CaseResult& c) {
                       return find(c) == nullptr ? "" : cell(find(c)->rank_mean_us);
                     }});
  for (const char* kind : {"selected", "deduplicated", "own_rank", "same_host", "other_hosts"}) {
    columns.push_back({fmt::format("{}_bytes_{}", name, kind), [find, kind](const CaseResult& c) {
                         return find(c) == nullptr ? "" : cell(field_text(find(c)->bytes, kind));
                       }});
  }
}

// A column for a member of a part that a case may lack.
template <class Part, class T>
Column<CaseResult> part_column(std::string name, std::optional<Part> CaseResult::*part, T Part::*member) {
  return {std::move(name), [part, member](const CaseResult& c) {
            const std::optional<Part>& present = c.*part;
            return present ? cell((*present).*member) : "";
          }};
}

std::string throttling_cell(const CaseResult& c) {
  if (!c.clocks) return {};
  std::set<std::string> reasons;
  for (const Throttling& each : c.clocks->throttled) reasons.insert(each.reasons.begin(), each.reasons.end());
  if (!c.clocks->throttling_unknown.empty()) reasons.insert("unknown");
  return cell(fmt::format("{}", fmt::join(reasons, " ")));
}

// Columns keep their places from release to release, so a new one goes at the end. An axis that is not named
// here gets a column there.
std::vector<Column<CaseResult>> case_columns() {
  constexpr auto kLeadingParams = name_list("op", "backend", "memory", "ranks", "size_bytes", "dtype");
  std::vector<Column<CaseResult>> columns{column("id", &CaseResult::id)};
  const auto add_param = [&](std::string_view name) {
    columns.push_back(field_column(std::string(name), &CaseResult::params, name));
  };
  for (const std::string_view name : kLeadingParams) add_param(name);
  columns.insert(columns.end(),
                 {column("status", &CaseResult::status),
                  {"reason", [](const CaseResult& c) { return cell(without_secrets(c.reason)); }},
                  column("timer", &CaseResult::timer)});
  add_summary(columns, "time_us", [](const CaseResult& c) { return c.time_us ? &*c.time_us : nullptr; });
  columns.insert(
      columns.end(),
      {column("algbw_gb_s", &CaseResult::algbw_gb_s), column("busbw_gb_s", &CaseResult::busbw_gb_s),
       column("wrong", &CaseResult::wrong), column("skew_us", &CaseResult::skew_us),
       column("samples", &CaseResult::samples), column("spoiled_samples", &CaseResult::spoiled_samples),
       column("rank_mean_us", &CaseResult::rank_mean_us), column("link_bytes", &CaseResult::link_bytes),
       column("floor_us", &CaseResult::floor_us), column("floor_share", &CaseResult::floor_share),
       column("imbalance", &CaseResult::imbalance),
       field_column("resolved_algorithm", &CaseResult::resolved, "algorithm"),
       field_column("resolved_blocks", &CaseResult::resolved, "blocks")});
  add_phase(columns, "dispatch");
  add_phase(columns, "combine");
  for (const std::string_view name :
       name_list("count", "reduce_op", "root", "in_place", "traffic", "tokens", "hidden", "experts", "top_k",
                 "layout", "dispatch_dtype", "scales", "combine", "routing", "masked", "token_spread", "seed",
                 "group", "mode", "cache", "graph", "registered", "algorithm", "blocks", "warmup",
                 "iterations", "batch", "precision", "max_seconds")) {
    add_param(name);
  }
  columns.push_back(
      {"missed", [](const CaseResult& c) { return cell(fmt::format("{}", fmt::join(c.missed, "; "))); }});
  for (const std::string_view name : name_list("plugin", "registration", "order", "fused", "calls", "env"))
    add_param(name);
  columns.insert(columns.end(), {part_column("sm_mhz", &CaseResult::clocks, &ClockResult::sm_mhz),
                                 part_column("memory_mhz", &CaseResult::clocks, &ClockResult::memory_mhz),
                                 {"throttled", throttling_cell},
                                 part_column("soak_passes", &CaseResult::soak, &SoakResult::passes),
                                 part_column("soak_drift", &CaseResult::soak, &SoakResult::drift),
                                 part_column("soak_stalls", &CaseResult::soak, &SoakResult::stalls)});
  add_param("cycle");
  for (const Axis& axis : axes()) {
    const auto same = [&](const auto& present) { return present.name == axis.param(); };
    if (axis.get && std::none_of(columns.begin(), columns.end(), same)) add_param(axis.param());
  }
  return columns;
}

template <class Row>
std::string header(const std::vector<Column<Row>>& columns) {
  std::string line;
  for (const auto& each : columns) line += each.name + ",";
  line.back() = '\n';
  return line;
}

template <class Row>
std::string line_of(const std::vector<Column<Row>>& columns, const Row& row) {
  std::string line;
  for (const auto& each : columns) line += each.cell(row) + ",";
  line.back() = '\n';
  return line;
}

}  // namespace

std::string cases_to_csv(std::span<const CaseResult> cases) {
  const auto columns = case_columns();
  std::string text = header(columns);
  for (const CaseResult& result : cases) text += line_of(columns, result);
  return text;
}

std::string steps_to_csv(std::span<const CaseResult> cases) {
  const std::vector columns{
      column("step", &StepResult::step),       column("op", &StepResult::op),
      column("ranks", &StepResult::ranks),     column("size_bytes", &StepResult::size_bytes),
      column("time_us", &StepResult::time_us), column("shortest_us", &StepResult::shortest_us)};
  std::string text;
  for (const CaseResult& result : cases) {
    for (const StepResult& step : result.steps) text += cell(result.id) + "," + line_of(columns, step);
  }
  return text.empty() ? text : "id," + header(columns) + text;
}

std::string soak_row(const CaseResult& result, int64_t pass, double at_s, bool stalled) {
  const std::string times =
      result.time_us ? cell(result.time_us->p50) + "," + cell(result.time_us->max) : ",";
  return fmt::format("{:.3f},{},{},{},{},{},{},{}\n", at_s, pass, cell(result.id), cell(result.status), times,
                     stalled, result.clocks ? cell(result.clocks->sm_mhz) : "", throttling_cell(result));
}

std::string kernels_to_csv(std::span<const CaseResult> cases) {
  std::vector<Column<KernelRow>> columns{
      kernel_column("phase", &KernelResult::phase),
      kernel_column("name", &KernelResult::name),
      {"launches",
       [](const KernelRow& row) { return row.kernel.launches > 0 ? cell(row.kernel.launches) : ""; }},
      kernel_column("launches_per_call", &KernelResult::launches_per_call),
      kernel_column("grid", &KernelResult::grid),
      kernel_column("block", &KernelResult::block)};
  add_summary(columns, "time_us", [](const KernelRow& row) { return &row.kernel.time_us; });
  std::string text = "id," + header(columns);
  for (const CaseResult& result : cases) {
    for (const KernelResult& kernel : result.kernels)
      text += cell(result.id) + "," + line_of(columns, {result, kernel});
  }
  return text;
}

}  // namespace ringside
