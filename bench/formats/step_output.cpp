#include "bench/formats/step_output.hpp"

#include <fmt/format.h>

#include "bench/formats/escape.hpp"
#include "bench/formats/record_json.hpp"

namespace ringside {
namespace {

constexpr const char* kCallRow = "{:<11} {:<15} {:>6} {:<12} {:>10} {:>10}  {}";
constexpr const char* kCostRow = "#   {:<13} {:>10} {:>10} {:>11} {:>12}  {}";

template <class... Cells>
std::string row(const char* form, const Cells&... cells) {
  return std::string(trim(fmt::format(fmt::runtime(form), cells...))) + '\n';
}

std::string calls_text(double calls) { return fmt::format("{:.7g}", calls); }
std::string ms_text(double time_us) { return fmt::format("{:.3f}", time_us / 1000); }

}  // namespace

std::string step_heading(const StepInfo& step) {
  const bool is_large = step.parameters >= 1'000'000'000;
  return fmt::format("{} ({} {} parameters), {}: {}", plain_text(step.model),
                     rate_text(static_cast<double>(step.parameters) / (is_large ? 1e9 : 1e6)),
                     is_large ? "billion" : "million", plain_text(step.phase), plain_text(step.plan));
}

std::string left_out_lines(const StepInfo& step) {
  std::string text;
  for (const std::string& part : step.left_out) text += fmt::format("# left out: {}\n", plain_text(part));
  return text;
}

// Decode reads each weight once for a few tokens, so none is ever in the cache.
std::string step_to_config(const PlannedStep& step, const std::string& name) {
  Json defaults{{"warmup", 5}, {"iterations", 20}};
  if (step.info.phase == name_of(StepPhase::Decode)) defaults["cache"] = name_of(Cache::Cold);
  std::vector<std::string> sweeps;
  for (const StepCall& call : step.calls) {
    Json sweep = RecordWriter::write(call.axes);
    sweep["calls"] = call.calls;
    sweeps.push_back(dump_json(sweep));
  }
  return fmt::format(
      R"({{
  "name": {},
  "description": {},
  "step": {},
  "defaults": {},
  "sweeps": [
    {}
  ]
}}
)",
      json_string(name), json_string(step_heading(step.info)), dump_json(RecordWriter::write(step.info)),
      dump_json(defaults), fmt::join(sweeps, ",\n    "));
}

std::string step_to_table(const PlannedStep& step) {
  std::string text = fmt::format("# {}\n# {} on {}\n", step_heading(step.info),
                                 counted(step.info.tokens, "token"), counted(step.info.ranks, "rank"));
  text += row(kCallRow, "parallelism", "op", "ranks", "group", "MiB a call", "calls", "beside");
  size_t shapes = 0;
  for (const StepCall& call : step.calls) {
    if (call.parallelism == Parallelism::None) {
      ++shapes;
      continue;
    }
    const std::string group = field_text(call.axes, "group");
    text += row(kCallRow, name_of(call.parallelism), field_text(call.axes, "op"), call.ranks,
                group.empty() ? "all" : group, rate_text(call.bytes / kMebibyte), calls_text(call.calls),
                field_text(call.axes, "beside"));
  }
  return text + fmt::format("# and GEMMs of {}\n", counted(shapes, "shape")) + left_out_lines(step.info);
}

std::string step_verdict(const StepCost& cost, const StepInfo& step) {
  if (!step.altered.empty()) return "there is no time for the step, since " + plain_text(step.altered);
  if (!is_whole(cost, step) || cost.time_us() <= 0) {
    return fmt::format("there is no time for the step, since {} of its {} calls have none",
                       calls_text(cost.lacking_calls), calls_text(step.calls));
  }
  const StepCost::Share all = cost.all_communication();
  return fmt::format(
      "a step takes {} ms, at {} tokens/s a rank; {} of its {} ms of communication are exposed, which is "
      "{:.1f}% of it",
      ms_text(cost.time_us()), rate_text(tokens_per_second_and_rank(step, cost.time_us())),
      ms_text(all.exposed_us), ms_text(all.alone_us), 100 * all.exposed_us / cost.time_us());
}

std::string step_cost_to_table(const StepCost& cost, const StepInfo& step) {
  const auto share_text = [&](double time_us) {
    return is_whole(cost, step) && cost.time_us() > 0 ? fmt::format("{:.1f}%", 100 * time_us / cost.time_us())
                                                      : "-";
  };
  const auto line = [&](const std::string& name, const StepCost::Share& share) {
    const bool timed = share.untimed_calls < share.calls;
    return row(kCostRow, plain_text(name), calls_text(share.calls), timed ? ms_text(share.alone_us) : "-",
               timed ? ms_text(share.exposed_us) : "-", share_text(share.exposed_us),
               share.untimed_calls > 0 ? calls_text(share.untimed_calls) + " with no time" : "");
  };
  std::string text = fmt::format("# {}: {}\n", plain_text(cost.key.text()), step_verdict(cost, step)) +
                     row(kCostRow, "part", "calls", "alone ms", "exposed ms", "of the step", "");
  for (const auto& [kind, share] : cost.communication) text += line(kind, share);
  text += line("GEMMs", cost.compute);
  if (step.bubble > 0 && is_whole(cost, step))
    text += row(kCostRow, "bubble", "", "", ms_text(cost.bubble_us), share_text(cost.bubble_us), "");
  return text;
}

}  // namespace ringside
