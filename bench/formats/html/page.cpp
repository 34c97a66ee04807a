#include "bench/formats/html/page.hpp"

#include <fmt/format.h>

#include "bench/formats/cluster/diagnosis_output.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/report_json.hpp"
#include "page_template.hpp"

namespace ringside {
namespace {

std::string run_to_json(const ShownRun& run) {
  std::vector<std::string> cliffs;
  for (const Cliff& cliff : run.cliffs) {
    cliffs.push_back(fmt::format(R"({{"id": {}, "smaller_id": {}, "drop": {:.4f}}})", json_string(cliff.id),
                                 json_string(cliff.smaller_id), cliff.drop));
  }
  return fmt::format(R"({{"label": {}, "launches": {}, "cliffs": [{}], "report": {}, )"
                     R"("diagnosis": {}, "heat_maps": {}, "ranks_left_out": {}}})",
                     json_string(run.label), run.launches, fmt::join(cliffs, ", "),
                     report_to_json(run.report), run.diagnosis ? diagnosis_to_json(*run.diagnosis) : "null",
                     heat_maps_to_json(run.heat_maps), run.ranks_left_out);
}

}  // namespace

std::string runs_to_html(std::span<const ShownRun> runs) {
  std::string data;
  for (const ShownRun& run : runs) {
    data += data.empty() ? "" : ",";
    // With no '<' in it, the data can neither close its element nor open another.
    for (const char c : run_to_json(run)) data += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  }
  constexpr std::string_view kSlot = "RUNS_GO_HERE";
  std::string page(kPageTemplate);
  return page.replace(page.find(kSlot), kSlot.size(), data);
}

}  // namespace ringside
