#include "bench/formats/html/page.hpp"

#include <fmt/format.h>

#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/escape.hpp"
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
  return fmt::format(R"({{"label": {}, "launches": {}, "cliffs": [{}], "curves": {}, "report": {}, )"
                     R"("diagnosis": {}, "heat_maps": {}, "ranks_left_out": {}}})",
                     json_string(run.label), run.launches, fmt::join(cliffs, ", "), dump_json(curves),
                     report_to_json(run.report), run.diagnosis ? diagnosis_to_json(*run.diagnosis) : "null",
                     heat_maps_to_json(run.heat_maps), run.ranks_left_out);
}

}  // namespace

std::string page_to_html(const Page& page) {
  std::string data;
  for (const ShownRun& run : page.runs) {
    data += data.empty() ? "" : ",";
    // With no '<' in it, the data can neither close its element nor open another.
    for (const char c : run_to_json(run)) data += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  }
  std::string front;
  for (const ShownAcceptance& acceptance : page.acceptances) front += acceptance_to_html(acceptance);
  std::string html =
#include "page.inc"  // which CMake makes from this folder
      ;
  // The later slot first, since users' text may hold a slot's name.
  const auto fill = [&](std::string_view slot, const std::string& text) {
    html.replace(html.find(slot), slot.size(), text);
  };
  fill("RUNS_GO_HERE", data);
  fill("ACCEPTANCES_GO_HERE", front);
  return html;
}

}  // namespace ringside
