#include "bench/formats/environment_handover.hpp"

#include <fmt/core.h>

#include "bench/formats/json.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

constexpr std::string_view kMark = "ringside-environment ";  // a launcher may put its own tag in front

}  // namespace

std::string environment_to_text(const Environment& environment) {
  return dump_json(Json::array({environment.label, environment.variables}));
}

Environment environment_from_text(std::string_view text) {
  try {
    const Json json = parse_json(text, "a job's environment");
    return {json.at(0).get<std::string>(), json.at(1).get<Variables>()};
  } catch (const Json::exception&) {
    throw InputError("a job's environment is not as 'ringside launch' writes it");
  }
}

std::string environment_listing(std::span<const Environment> environments) {
  std::string text;
  for (const Environment& environment : environments)
    text += fmt::format("\n{}{} {}", kMark, environments.size(), environment_to_text(environment));
  return text;
}

std::vector<Environment> listed_environments(std::string_view output) {
  std::vector<Environment> environments;
  int64_t count = 0;
  for (std::string_view line : split(output, '\n')) {
    const size_t mark = line.find(kMark);
    if (mark == std::string_view::npos) continue;
    line.remove_prefix(mark + kMark.size());
    count = parse_quantity(line.substr(0, line.find(' ')));
    environments.push_back(environment_from_text(line.substr(line.find(' ') + 1)));
    if (std::ssize(environments) == count) break;
  }
  if (std::ssize(environments) != count)
    throw InputError(fmt::format("the job listed {} of its {} environments", environments.size(), count));
  return environments;
}

}  // namespace ringside
