// What Ringside stores and reads again: report.json, the lines of cases.jsonl, a large job's lists,
// accept.json, accepted.json, and orders of calls.
#include "bench/formats/cluster/acceptance_json.hpp"
#include "bench/formats/history/accepted_file.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/replay/replay_files.hpp"
#include "bench/formats/report_json.hpp"
#include "tests/fuzz/target.hpp"

namespace ringside::fuzz {
namespace {

// Whatever is read can be written, and from then on nothing changes.
template <class Read, class Write>
void check(std::string_view text, Read read, Write write) {
  const std::string written = write(read(text, "input"));
  expect(write(read_back(read, written)) == written, "what was written reads as the same");
}

template <auto kRead>
CaseResult case_with_list(std::string_view text, std::string_view source) {
  CaseResult result{.phases = {{.name = "dispatch"}}};
  kRead(text, source, result);
  return result;
}

const Target kResults("results", [](const Input& input) {
  if (input.others.contains("ranks"))
    return check(input.others.at("ranks"), case_with_list<ranks_from_csv>, ranks_to_csv);
  if (input.others.contains("groups"))
    return check(input.others.at("groups"), case_with_list<groups_from_csv>, groups_to_csv);
  if (input.others.contains("accept"))
    return check(input.others.at("accept"), acceptance_from_json, acceptance_to_json);
  if (input.others.contains("accepted"))
    return check(input.others.at("accepted"), accepted_from_json, accepted_to_json);
  if (input.others.contains("order")) return check(input.others.at("order"), order_from_json, order_to_json);
  if (!input.others.contains("cases")) return check(input.text, report_from_json, report_to_json);
  for (const std::string_view line : split(trim(input.others.at("cases")), '\n'))
    check(line, case_from_json, case_to_json);
});

}  // namespace
}  // namespace ringside::fuzz
