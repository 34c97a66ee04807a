// What Ringside stores and reads again: report.json, the lines of cases.jsonl, and orders of calls.
#include "bench/formats/replay/order_file.hpp"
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

const Target kResults("results", [](const Input& input) {
  if (input.others.contains("order")) return check(input.others.at("order"), order_from_json, order_to_json);
  if (!input.others.contains("cases")) return check(input.text, report_from_json, report_to_json);
  for (const std::string_view line : split(trim(input.others.at("cases")), '\n'))
    check(line, case_from_json, case_to_json);
});

}  // namespace
}  // namespace ringside::fuzz
