#include "bench/formats/torch/traced_step_output.hpp"

#include "bench/formats/escape.hpp"
#include "bench/formats/record_json.hpp"

namespace ringside {
namespace {

double exposed_share(const StepTimes& times) {
  return times.step_us > 0 ? times.exposed_us / times.step_us : 0;
}

std::string time_text(const std::optional<double>& time_us) { return time_us ? rate_text(*time_us) : "-"; }

}  // namespace

std::string step_to_text(const JobStep& step) {
  constexpr size_t kMostRows = 10;
  const StepTimes& times = step.times;
  const std::string text = fmt::format(
      "traces of {} of {}, over {}\n"
      "a step takes {} ms; communication runs for {} ms, of which {} ms are exposed: {:.1f}% of the step\n\n",
      step.traced_ranks, counted(step.ranks, "rank"), counted(std::max<size_t>(1, step.steps), "step"),
      rate_text(times.step_us / 1000), rate_text(times.communication_us / 1000),
      rate_text(times.exposed_us / 1000), 100 * exposed_share(times));
  TextRows rows{{"op", "size", "dtype", "ranks", "calls", "total ms", "exposed ms", "each us", "last rank us",
                 "alone us"}};
  for (const CallCost& call : std::span(step.calls).first(std::min(kMostRows, step.calls.size()))) {
    rows.push_back({call.op, call.size_bytes ? format_size(*call.size_bytes) : "-",
                    call.dtype.empty() ? "-" : call.dtype, call.ranks > 0 ? std::to_string(call.ranks) : "-",
                    fmt::format("{:.4g}", call.calls), rate_text(call.total_us / 1000),
                    rate_text(call.exposed_us / 1000), rate_text(call.time_us), time_text(call.shortest_us),
                    time_text(call.alone_us)});
  }
  const size_t more = step.calls.size() + 1 - rows.size();
  return text + aligned(rows) +
         (more > 0 ? fmt::format("and {}, which --json lists\n", counted(more, "more call")) : "");
}

std::string step_to_json(const JobStep& step) {
  Json calls = Json::array();
  for (const CallCost& call : step.calls) {
    calls.push_back({{"op", call.op},
                     {"size_bytes", RecordWriter::write(call.size_bytes)},
                     {"dtype", call.dtype.empty() ? Json() : Json(call.dtype)},
                     {"ranks", call.ranks > 0 ? Json(call.ranks) : Json()},
                     {"calls", rounded(call.calls)},
                     {"total_us", rounded(call.total_us)},
                     {"exposed_us", rounded(call.exposed_us)},
                     {"time_us", rounded(call.time_us)},
                     {"shortest_us", RecordWriter::write(call.shortest_us)},
                     {"alone_us", RecordWriter::write(call.alone_us)}});
  }
  return dump_json({{"ranks", step.ranks},
                    {"traced_ranks", step.traced_ranks},
                    {"steps", step.steps},
                    {"step_us", rounded(step.times.step_us)},
                    {"communication_us", rounded(step.times.communication_us)},
                    {"exposed_us", rounded(step.times.exposed_us)},
                    {"exposed_share", rounded(exposed_share(step.times))},
                    {"calls", std::move(calls)}});
}

}  // namespace ringside
