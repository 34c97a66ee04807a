#include <fmt/core.h>

#include <algorithm>

#include "bench/formats/escape.hpp"
#include "bench/formats/json.hpp"
#include "bench/formats/tuning/tuning_output.hpp"
#include "bench/model/errors.hpp"
#include "bench/ops/op.hpp"

namespace ringside {
namespace {

std::string text_of(const Method& method) {
  return fmt::format("{}/{}{}", method.algorithm, method.protocol,
                     method.channels > 0 ? fmt::format("/{}", method.channels) : "");
}

std::string text_of(const Gain& gain) {
  return fmt::format("{:.1f}% less time (at least {:.1f}%)", 100 * gain.expected,
                     100 * gain.least.value_or(0));
}

std::string text_of(Hazard hazard) {
  if (hazard == Hazard::ForcesLl128) return "it forces LL128, which can corrupt data where NCCL turns it off";
  if (hazard == Hazard::ForcesRing)
    return "it forces Ring on FP8, which NCCL avoids on over 8 ranks for its rounding";
  return "it skips the flush that makes received data visible to the GPU";
}

std::string wins_text(const Tuning& tuning) {
  constexpr std::string_view kRow = "{:15} {:>5} {:>5} {:>11} {:>10}  {:18} {:18} {:>6} {:>8}\n";
  std::string rows;
  size_t wins = 0;
  for (const auto& [call, usual, usual_us, win] : tuning.calls) {
    if (!win) continue;
    ++wins;
    rows += fmt::format(kRow, name_of(call.op), call.ranks, call.nodes, format_size(call.size_bytes),
                        fmt::format("{:.1f}", usual_us), text_of(usual), text_of(win->method),
                        fmt::format("{:.1f}%", 100 * win->gain.expected),
                        fmt::format("{:.1f}%", 100 * win->gain.least.value_or(0)));
  }
  std::string text =
      fmt::format("{} of {} calls have a setting that beats NCCL's own\n", wins, tuning.calls.size());
  if (wins == 0) return text;
  return text +
         fmt::format(kRow, "op", "ranks", "nodes", "size", "time_us", "NCCL's own", "better", "gain",
                     "at least") +
         rows;
}

std::string job_text(const TunedJob& job, const Tuning& tuning) {
  constexpr size_t kShown = 5;
  std::string text =
      fmt::format("\n{}: {}, {}\n", plain_text(job.name), counted(job.cases, "case"),
                  job.total_us ? fmt::format("weighted by their calls: {:.4g} s", *job.total_us / 1e6)
                               : "counted equally, since none has 'calls'");
  for (size_t i = 0; i < std::min(kShown, job.standings.size()); ++i) {
    const auto& [environment, gain, hazard] = job.standings[i];
    text += fmt::format("  {:+6.1f}% time  {}{}\n", -100 * gain.expected, plain_text(environment.label),
                        hazard ? fmt::format("  (never recommended: {})", text_of(*hazard)) : "");
  }
  if (job.best) {
    const Environment& best = job.best->environment;
    text += fmt::format("  best single environment: {}: {}\n",
                        plain_text(best.variables.empty() ? best.label : shell_settings(best.variables)),
                        text_of(job.best->gain));
  } else if (tuning.launches_needed == 0) {
    const auto is_unsafe = [](const Standing& standing) { return standing.hazard.has_value(); };
    text += fmt::format(
        "  best single environment: {}, since no {}other that ran every case is clearly faster\n",
        plain_text(tuning.baseline), std::ranges::any_of(job.standings, is_unsafe) ? "safe " : "");
  }
  const Variables& chosen = job.best ? job.best->environment.variables : Variables();
  if (job.nccl_settings && *job.nccl_settings != chosen && tuning.launches_needed == 0)
    text += fmt::format("  as NCCL's settings: {}\n", plain_text(shell_settings(*job.nccl_settings)));
  if (job.table && tuning.launches_needed == 0)
    text += fmt::format("  with the table: {}\n", text_of(*job.table));
  return text;
}

Json json_of(double number) { return number; }
Json null_if_zero(auto count) { return count > 0 ? Json(count) : Json(); }

Json json_of(const Method& method) {
  return {{"algorithm", method.algorithm},
          {"protocol", method.protocol},
          {"channels", null_if_zero(method.channels)}};
}

Json json_of(const Gain& gain) {
  return {{"expected", gain.expected}, {"least", gain.least ? Json(*gain.least) : Json()}};
}

Json json_of(const Win& win) {
  return {{"env", win.environment}, {"method", json_of(win.method)}, {"gain", json_of(win.gain)}};
}

Json json_of(const Standing& standing) {
  return {{"env", standing.environment.label},
          {"variables", standing.environment.variables},
          {"gain", json_of(standing.gain)},
          {"unsafe", standing.hazard ? Json(text_of(*standing.hazard)) : Json()}};
}

template <class T>
Json json_of(const std::optional<T>& value) {
  return value ? json_of(*value) : Json();
}

}  // namespace

std::string tuning_to_text(const Tuning& tuning) {
  std::string text;
  if (tuning.shared_gpu) text += "# ranks shared a GPU, so none of this says anything about separate GPUs\n";
  for (const std::string& note : tuning.notes) text += fmt::format("# {}\n", plain_text(note));
  if (!tuning.calls.empty() && tuning.launches_needed == 0) text += wins_text(tuning);
  for (const TunedJob& job : tuning.jobs) text += job_text(job, tuning);
  if (tuning.launches_needed > 0) {
    text += fmt::format(
        "\ninconclusive: this many comparisons need {} launches of each environment; 'launch --append' adds "
        "more\n",
        tuning.launches_needed);
  }
  return text.substr(text.starts_with('\n') ? 1 : 0);
}

std::string tuning_to_settings(const Tuning& tuning) {
  std::vector<Variables> choices;
  for (const TunedJob& job : tuning.jobs) {
    if (job.nccl_settings) choices.push_back(*job.nccl_settings);
  }
  if (choices.empty()) throw InputError("--settings: no case ran on nccl");
  if (std::ranges::count(choices, choices.front()) != std::ssize(choices))
    throw InputError("--settings: the jobs on nccl differ in their best settings; choose one with --only");
  std::string text;
  for (const auto& [name, value] : choices.front())
    text += fmt::format("{}={}\n", plain_text(name), plain_text(value));
  return text;
}

std::string tuning_to_json(const Tuning& tuning) {
  Json calls = Json::array();
  for (const auto& [call, usual, usual_us, win] : tuning.calls) {
    calls.push_back({{"op", name_of(call.op)},
                     {"ranks", call.ranks},
                     {"nodes", null_if_zero(call.nodes)},
                     {"size_bytes", call.size_bytes},
                     {"time_us", usual_us},
                     {"method", json_of(usual)},
                     {"win", json_of(win)}});
  }
  Json jobs = Json::array();
  for (const TunedJob& job : tuning.jobs) {
    Json standings = Json::array();
    for (const Standing& standing : job.standings) standings.push_back(json_of(standing));
    jobs.push_back({{"name", job.name},
                    {"cases", job.cases},
                    {"total_us", json_of(job.total_us)},
                    {"table_gain", json_of(job.table)},
                    {"best", json_of(job.best)},
                    {"nccl_settings", job.nccl_settings ? Json(*job.nccl_settings) : Json()},
                    {"environments", standings}});
  }
  const Json all{{"schema", 1},
                 {"baseline", tuning.baseline},
                 {"shared_gpu", tuning.shared_gpu},
                 {"launches_needed", null_if_zero(tuning.launches_needed)},
                 {"notes", tuning.notes},
                 {"jobs", jobs},
                 {"calls", calls}};
  return dump_json(all, 2) + "\n";
}

}  // namespace ringside
