#include "bench/formats/report_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "bench/formats/escape.hpp"
#include "bench/model/secrets.hpp"
#include "bench/ops/axes.hpp"

namespace ringside {
namespace {

// Every row of a file has the same headings, so the row of an empty record gives the header.
struct CsvRow {
  std::vector<std::string> headings;
  std::vector<std::string> cells;

  void add(std::string_view heading, std::string cell) {
    headings.emplace_back(heading);
    cells.push_back(std::move(cell));
  }
  [[nodiscard]] bool has(std::string_view heading) const { return std::ranges::count(headings, heading) > 0; }
};

std::string line_of(const std::vector<std::string>& cells) {
  return fmt::format("{}\n", fmt::join(cells, ","));
}

std::string cell(std::string_view text) { return csv_text(text); }
std::string cell(std::integral auto value) { return fmt::to_string(value); }
std::string cell(double value) { return fmt::format("{:.7g}", value); }
std::string cell(const std::array<int, 3>& dimensions) {
  return dimensions[0] == 0 ? "" : fmt::format("{}", fmt::join(dimensions, "x"));
}

// An imported case names the figures that its log does not give, of itself, its phases and its kernels.
void add_summary(CsvRow& row, const std::string& prefix, const std::optional<Summary>& summary,
                 const CaseResult& c) {
  const std::string unknown = field_text(c.resolved, "unknown");
  for (const SummaryPart& part : kSummaryParts) {
    const bool known = std::ranges::count(split(unknown, ','), std::string_view(part.name)) == 0;
    row.add(prefix + "_" + part.name, summary && known ? cell((*summary).*part.member) : "");
  }
}

void add_phase(CsvRow& row, const std::string& name, const CaseResult& c) {
  const auto phase = std::ranges::find(c.phases, name, &PhaseResult::name);
  const bool found = phase != c.phases.end();
  add_summary(row, name + "_time_us", found ? std::optional(phase->time_us) : std::nullopt, c);
  row.add(name + "_rank_mean_us", found ? cell(phase->rank_mean_us) : "");
  for (const char* kind : {"selected", "deduplicated", "own_rank", "same_host", "other_hosts"})
    row.add(name + "_bytes_" + kind, found ? cell(field_text(phase->bytes, kind)) : "");
}

std::string throttling_cell(const CaseResult& c) {
  if (!c.clocks) return {};
  std::set<std::string> reasons;
  for (const Throttling& each : c.clocks->throttled) reasons.insert(each.reasons.begin(), each.reasons.end());
  if (!c.clocks->throttling_unknown.empty()) reasons.insert("unknown");
  return cell(fmt::format("{}", fmt::join(reasons, " ")));
}

// Columns keep their places from release to release, so a new one goes at the end. An axis or metric that is
// not named here gets a column there.
CsvRow case_columns(const CaseResult& c) {
  CsvRow row;
  const auto add_params = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) row.add(name, cell(field_text(c.params, name)));
  };
  const auto add_metrics = [&](std::initializer_list<Metric> metrics) {
    for (const Metric metric : metrics) {
      const std::optional<double> value = c.metrics.get(metric);
      const bool whole = metric.info().kind == MetricInfo::Kind::Whole;
      row.add(metric.info().name, !value ? "" : whole ? fmt::format("{:.0f}", *value) : cell(*value));
    }
  };
  row.add("id", cell(c.id));
  add_params({"op", "backend", "memory", "ranks", "size_bytes", "dtype"});
  row.add("status", cell(name_of(c.status)));
  row.add("reason", cell(without_secrets(c.reason)));
  row.add("timer", c.timer ? cell(name_of(*c.timer)) : "");
  add_summary(row, "time_us", c.time_us, c);
  add_metrics({"algbw_gb_s", "busbw_gb_s"});
  row.add("wrong", cell(c.wrong));
  add_metrics({"skew_us"});
  row.add("samples", cell(c.samples));
  row.add("spoiled_samples", cell(c.spoiled_samples));
  add_metrics({"rank_mean_us", "link_bytes", "floor_us", "floor_share", "imbalance"});
  row.add("resolved_algorithm", cell(field_text(c.resolved, "algorithm")));
  row.add("resolved_blocks", cell(field_text(c.resolved, "blocks")));
  add_phase(row, "dispatch", c);
  add_phase(row, "combine", c);
  add_params({"count", "reduce_op", "root", "in_place", "traffic"});
  add_params({"tokens", "hidden", "experts", "top_k", "layout", "dispatch_dtype", "scales", "combine",
              "routing", "masked", "token_spread", "seed"});
  add_params({"group", "mode", "cache", "graph", "registered", "algorithm", "blocks", "warmup", "iterations",
              "batch", "precision", "max_seconds"});
  row.add("missed", cell(fmt::format("{}", fmt::join(c.missed, "; "))));
  add_params({"plugin", "registration", "order", "fused", "calls", "env"});
  row.add("sm_mhz", c.clocks ? cell(c.clocks->sm_mhz) : "");
  row.add("memory_mhz", c.clocks ? cell(c.clocks->memory_mhz) : "");
  row.add("throttled", throttling_cell(c));
  row.add("soak_passes", c.soak ? cell(c.soak->passes) : "");
  row.add("soak_drift", c.soak && c.soak->drift ? cell(*c.soak->drift) : "");
  row.add("soak_stalls", c.soak ? cell(c.soak->stalls) : "");
  add_params({"cycle", "aliased", "way", "direction", "shape"});
  add_metrics({"clock_error_us", "tflop_s", "expected_busbw_gb_s", "expected_share"});
  add_params({"policy", "parallelism", "beside"});
  row.add("beside_compute_us", c.beside ? cell(c.beside->compute_us) : "");
  row.add("beside_alone_us", c.beside ? cell(c.beside->alone_us) : "");
  row.add("beside_together_us", c.beside ? cell(c.beside->together_us) : "");
  row.add("beside_exposed_us", c.beside ? cell(c.beside->exposed_us) : "");
  row.add("beside_blocks", c.beside && c.beside->blocks ? cell(*c.beside->blocks) : "");
  for (const Axis& axis : axes()) {
    if (axis.get && !row.has(axis.param)) add_params({axis.param});
  }
  for (const Metric metric : Metric::all()) {
    if (!row.has(metric.info().name)) add_metrics({metric});
  }
  return row;
}

CsvRow kernel_columns(const CaseResult& c, const KernelResult& kernel) {
  CsvRow row;
  row.add("id", cell(c.id));
  row.add("phase", cell(kernel.phase));
  row.add("name", cell(kernel.name));
  row.add("launches", kernel.launches > 0 ? cell(kernel.launches) : "");
  row.add("launches_per_call", cell(kernel.launches_per_call));
  row.add("grid", cell(kernel.grid));
  row.add("block", cell(kernel.block));
  add_summary(row, "time_us", kernel.time_us, c);
  return row;
}

}  // namespace

std::string cases_to_csv(std::span<const CaseResult> cases) {
  std::string text = line_of(case_columns({}).headings);
  for (const CaseResult& result : cases) text += line_of(case_columns(result).cells);
  return text;
}

std::string kernels_to_csv(std::span<const CaseResult> cases) {
  std::string text = line_of(kernel_columns({}, {}).headings);
  for (const CaseResult& result : cases) {
    for (const KernelResult& kernel : result.kernels) text += line_of(kernel_columns(result, kernel).cells);
  }
  return text;
}

std::string steps_to_csv(std::span<const CaseResult> cases) {
  std::string text;
  for (const CaseResult& result : cases) {
    for (const StepResult& step : result.steps) {
      text += line_of({cell(result.id), cell(step.step), cell(step.op), cell(step.ranks),
                       cell(step.size_bytes), cell(step.time_us), cell(step.shortest_us)});
    }
  }
  return text.empty() ? text : "id,step,op,ranks,size_bytes,time_us,shortest_us\n" + text;
}

std::string soak_row(const CaseResult& result, int64_t pass, double at_s, bool stalled) {
  const std::string times =
      result.time_us ? cell(result.time_us->p50) + "," + cell(result.time_us->max) : ",";
  return fmt::format("{:.3f},{},{},{},{},{},{},{}\n", at_s, pass, cell(result.id), name_of(result.status),
                     times, stalled, result.clocks ? cell(result.clocks->sm_mhz) : "",
                     throttling_cell(result));
}

}  // namespace ringside
