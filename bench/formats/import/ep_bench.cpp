// The summary that MSCCL++'s mscclpp_ep_bench prints.

#include "bench/formats/import/importer.hpp"
#include "bench/formats/import/stand_in.hpp"
#include "bench/ops/backend_table.hpp"
#include "bench/ops/expert/expert.hpp"

namespace ringside {
namespace {

struct Run {
  Case spec;
  std::optional<StandIn> stand_in;
  std::optional<LoggedTime> total_us;
  std::vector<PhaseResult> phases;
  std::vector<KernelResult> kernels;
  bool in_kernel_section = false;
  bool ended = false;
};

// Absent where the line is cut off.
std::optional<Case> read_settings(const LogLine& line, Importer& importer) {
  if (!line.has("combine_mode=") || !line.ended) return std::nullopt;
  const auto count = [&](std::string_view label) {
    const int value = line.count_after(label).value_or(0);
    if (value == 0) throw InputError("{} is missing or 0 at {}", label, line.quoted());
    return value;
  };
  Case c = imported_case(importer.op_for(Op::ExpertParallel), BackendKind::Peer,
                         importer.ranks_for(count("num_ranks=")));
  auto& own = c.edit<ExpertParams>();
  own.tokens = count("tokens/rank=");
  own.model = {.hidden = count("hidden="), .experts = count("num_experts="), .top_k = count("top_k=")};
  c.sampling.warmup = line.count_after("warmup=").value_or(-1);
  c.sampling.iterations = line.count_after("iters=").value_or(-1);
  own.dispatch_dtype = parse_enum<DispatchType>("dispatch_dtype", line.word_after("dispatch_dtype="));
  own.combine = parse_enum<CombineMode>("combine_mode", line.word_after("combine_mode="));
  return c;
}

void read_figures(const LogLine& line, Run& run) {
  run.in_kernel_section |= line.has("Kernel-only performance");
  run.ended |= line.has("Byte counts:") && line.has("selections=");
  const auto mean = line.number_after("avg=");
  const auto min = line.number_after("min=");
  const auto max = line.number_after("max=");
  if (!mean || !min || !max || !line.ended) return;
  const LoggedTime logged{.mean = *mean, .min = min, .max = max};
  const Summary time_us = summary_of(logged);
  if (line.has("Total (D+C)")) run.total_us = logged;
  if (!line.has("Dispatch") && !line.has("Combine")) return;
  const std::string phase = line.has("Dispatch") ? "dispatch" : "combine";
  if (run.in_kernel_section) {
    run.kernels.push_back({.name = phase, .phase = phase, .launches_per_call = 1, .time_us = time_us});
  } else {
    run.phases.push_back({.name = phase, .time_us = time_us, .rank_mean_us = *mean});
  }
}

void add_run(const std::optional<Run>& run, Importer& importer) {
  if (!run) return;
  Report table{RunStatus::Ok, "", {.ranks = run->spec.ranks}};
  Case c = run->spec;
  if (run->stand_in) {
    c.backend = run->stand_in->backend;
    c.memory = run->stand_in->memory;
    table.run.shared_gpu = run->stand_in->shared_gpu;
  }
  const bool whole = run->total_us && run->phases.size() == 2;
  if (!run->ended || !whole)
    worsen(table, RunStatus::Incomplete, "the log was cut off before the end of a summary");
  if (run->total_us && whole) {
    CaseResult result =
        importer.make_case(c, run->stand_in ? kStandInSource : "mscclpp_ep_bench",
                           runs_on_gpu(c) ? TimerKind::Events : TimerKind::Host, *run->total_us);
    result.phases = run->phases;
    result.kernels = run->kernels;
    result.resolved.emplace_back("validated", run->stand_in.has_value());
    table.cases.push_back(std::move(result));
  }
  importer.add(std::move(table));
}

}  // namespace

void read_ep_bench(std::span<const LogLine> lines, Importer& importer) {
  std::optional<Run> run;
  for (size_t at = 0; at < lines.size(); ++at) {
    const LogLine& line = lines[at];
    if (line.has("algorithm=") && line.has("num_ranks=")) {
      add_run(run, importer);
      run = Run{read_settings(line, importer).value_or(Case{.ranks = 0}), stand_in_ending(lines.first(at))};
    } else if (line.has("=== Summary (") && (!run || run->ended || run->spec.ranks == 0)) {
      throw InputError("a summary needs the [cfg] line above it, which gives its shape ({})", line.quoted());
    } else if (run && !run->ended && run->spec.ranks > 0) {
      read_figures(line, *run);
    }
  }
  add_run(run, importer);
}

}  // namespace ringside
