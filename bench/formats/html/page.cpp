#include "bench/formats/html/page.hpp"

#include <fmt/format.h>

#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/comparison_output.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/history/history_output.hpp"
#include "bench/formats/html/answers.hpp"
#include "bench/formats/json.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/model/case_key.hpp"

namespace ringside {
namespace {

std::string run_to_json(const ShownRun& run) {
  std::vector<std::string> cliffs;
  for (const Cliff& cliff : run.cliffs) {
    cliffs.push_back(fmt::format(R"({{"id": {}, "smaller_id": {}, "drop": {:.4f}}})", json_string(cliff.id),
                                 json_string(cliff.smaller_id), cliff.drop));
  }
  Json curves = Json::array();  // for each case
  for (const CaseResult& result : run.report.cases) {
    Json& parts = curves.emplace_back(Json::array());
    for (const CaseKey::Part& part : CaseKey(result.id).curve().parts) parts.push_back(part.text());
  }
  return fmt::format(
      R"({{"label": {}, "launches": {}, "cliffs": [{}], "curves": {}, "report": {}, )"
      R"("diagnosis": {}, "heat_maps": {}, "ranks_left_out": {}, "is_links": {}, "gpus": {}}})",
      json_string(run.label), run.launches, fmt::join(cliffs, ", "), dump_json(curves),
      report_to_json(run.report), run.diagnosis ? diagnosis_to_json(*run.diagnosis) : "null",
      heat_maps_to_json(run.heat_maps), run.ranks_left_out, run.is_links, json_string(run.gpus));
}

// With no '<' in it, the data can neither close its element nor open another.
std::string embedded(std::string_view json) {
  std::string text;
  for (const char c : json) text += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return text;
}

std::string items_of(std::span<const std::string> lines) {
  std::string html;
  // An id may wrap after any of its slashes.
  for (const std::string& line : lines)
    html += fmt::format("<li>{}</li>", fmt::join(split(xml_text(line), '/'), "/<wbr>"));
  return html.empty() ? "" : "<ul>" + html + "</ul>";
}

// Every verdict comes before any note, so that none is pushed off the first screen. It needs no script.
std::string answers_to_html(const std::vector<Answer>& answers) {
  constexpr size_t kNotesInSight = 4;
  std::string html;
  for (const Answer& answer : answers) {
    html += fmt::format(R"(<div class="answer {}">{}{}</div>)", name_of(answer.tone),
                        element("h2", answer.subject + ": " + answer.verdict), items_of(answer.figures));
  }
  for (const Answer& answer : answers) {
    const std::span notes(answer.notes);
    if (notes.empty()) continue;
    html += R"(<div class="notes">)" + element("h3", "Notes on " + answer.subject) +
            items_of(notes.first(std::min(kNotesInSight, notes.size())));
    if (notes.size() > kNotesInSight) {
      html += fmt::format("<details>{}{}</details>",
                          element("summary", counted(notes.size() - kNotesInSight, "more note")),
                          items_of(notes.subspan(kNotesInSight)));
    }
    html += "</div>";
  }
  return html;
}

}  // namespace

std::string page_to_html(const Page& page) {
  std::string runs;
  for (const ShownRun& run : page.runs) runs += (runs.empty() ? "" : ",") + embedded(run_to_json(run));
  const std::string findings = fmt::format(
      R"({{"comparison": {}, "history": {}, "runs_left_out": {}}})",
      page.comparison ? comparison_to_json(*page.comparison) : "null",
      page.history ? history_to_json(*page.history, /*with_times=*/true) : "null", page.runs_left_out);
  std::string front;
  for (const ShownAcceptance& acceptance : page.acceptances) front += acceptance_to_html(acceptance);
  std::string html =
#include "page.inc"  // which CMake makes from this folder
      ;
  // The later slot first, since users' text may hold a slot's name.
  const auto fill = [&](std::string_view slot, const std::string& text) {
    html.replace(html.find(slot), slot.size(), text);
  };
  fill("FINDINGS_GO_HERE", embedded(findings));
  fill("RUNS_GO_HERE", runs);
  fill("ANSWERS_GO_HERE", answers_to_html(answers_of(page)));
  fill("ACCEPTANCES_GO_HERE", front);
  return html;
}

}  // namespace ringside
