// history_output.hpp declares the function.
#include "bench/formats/history/history_output.hpp"
#include "bench/formats/record_json.hpp"

namespace ringside {
namespace {

Json number_or_null(double value) { return value > 0 ? Json(rounded(value)) : Json(); }

Json json_of(const Change& change, const History& history) {
  Json json{{"id", change.id},
            {"kind", name_of(change.kind)},
            {"state", name_of(change.state)},
            {"first_run", history.nights[change.first].name},
            {"run_before", history.nights[change.before].name},
            {"last_run", history.nights[change.last].name},
            {"detail", change.detail},
            {"differences", Json::array()}};
  if (change.is_of_time())
    json.update({{"ratio", rounded(change.ratio())},
                 {"before_us", rounded(change.before_us)},
                 {"after_us", rounded(change.after_us)}});
  for (const Difference& each : change.differences)
    json["differences"].push_back(
        {{"name", each.name}, {"before", each.baseline}, {"after", each.candidate}});
  return json;
}

// A year of a thousand cases has many of these, so they keep only the digits that a chart can show.
Json drawn_times(const Series& series) {
  Json times = Json::array();
  for (const double time_us : series.times_us) {
    const double brief = std::strtod(fmt::format("{:.4g}", time_us).c_str(), nullptr);
    times.push_back(time_us > 0 ? Json(brief) : Json(0));
  }
  return times;
}

Json json_of(const Series& series, bool with_times) {
  Json json{{"id", series.id},
            {"nights", std::ranges::count_if(series.times_us, [](double time_us) { return time_us > 0; })},
            {"level_us", number_or_null(series.level_us())},
            {"noise", number_or_null(series.noise)},
            {"least_step", number_or_null(series.least_step)}};
  if (!with_times) return json;
  json.update({{"times_us", drawn_times(series)}, {"strays", series.strays}, {"stretches", Json::array()}});
  for (const Stretch& each : series.stretches)
    json["stretches"].push_back({each.first, each.last, rounded(each.first_us), rounded(each.last_us)});
  return json;
}

}  // namespace

std::string history_to_json(const History& history, bool with_times) {
  Json json{{"schema", 1},
            {"verdict", history.outcome()},
            {"exit_code", static_cast<int>(history.exit_code)},
            {"threshold", history.threshold}};
  for (const char* list : {"changes", "unconfirmed", "lost", "problems", "runs", "cases"})
    json[list] = Json::array();
  for (const Change& change : history.changes) {
    const char* list = change.state == ChangeState::Unconfirmed ? "unconfirmed"
                       : change.is_of_time()                    ? "changes"
                                                                : "lost";
    json[list].push_back(json_of(change, history));
  }
  for (const Finding& problem : history.problems)
    json["problems"].push_back({{"subject", problem.subject}, {"message", problem.message}});
  for (const Night& night : history.nights)
    json["runs"].push_back({{"name", night.name},
                            {"started", night.started},
                            {"status", name_of(night.status)},
                            {"reason", night.reason}});
  for (const Series& series : history.series) json["cases"].push_back(json_of(series, with_times));
  json.update({{"notes", history.notes}, {"not_judged", history.not_judged}});
  return dump_json(json, with_times ? -1 : 1) + '\n';
}

}  // namespace ringside
