#include "bench/config/own_environment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bench/formats/environment_handover.hpp"
#include "bench/formats/files.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr std::string_view kUseLaunch =
    "put 'ringside launch --repeat N --out DIR --' in front of the launcher";

const Environment& environment_of(const PlannedCase& planned) {
  static const Environment unchanged;
  return planned.spec.environment ? *planned.spec.environment : unchanged;
}

// In the order of first mention.
std::vector<Environment> environments_of(const std::vector<PlannedCase>& cases) {
  std::vector<Environment> environments;
  std::set<std::string_view> labels;
  for (const PlannedCase& planned : cases) {
    const Environment& environment = environment_of(planned);
    if (labels.insert(environment.label).second) environments.push_back(environment);
  }
  return environments;
}

// What is set later does not show here, and libraries may have read their settings by then.
Variables starting_variables() {
  const std::string block = read_file("/proc/self/environ");
  Variables variables;
  for (const std::string_view setting : split(block, '\0')) {
    if (const size_t equals = setting.find('='); equals != std::string_view::npos)
      variables.emplace(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return variables;
}

// Empty where all have arrived.
Variables missing_from(const Variables& present, Variables wanted) {
  std::erase_if(wanted, [&](const auto& variable) {
    const auto found = present.find(variable.first);
    return found != present.end() && found->second == variable.second;
  });
  return wanted;
}

}  // namespace

void keep_own_environment(std::vector<PlannedCase>& cases) {
  const std::vector<Environment> environments = environments_of(cases);
  if (environments.size() == 1 && environments[0].variables.empty()) return;
  Variables present = starting_variables();
  const std::string handover = present[kHandoverVariable];
  const bool asked = handover == kHandoverQuestion;
  const bool given = !asked && !handover.empty();
  const Environment own = given ? environment_from_text(handover) : environments[0];
  const Variables missing = missing_from(present, own.variables);
  if (asked)
    throw InputError("this sweep needs a job for each environment" + environment_listing(environments));
  if (!given && environments.size() > 1) {
    throw InputError(fmt::format(
        "this sweep has {} environments, and a process can have only one: {}. If it is there, the launcher "
        "must pass {} on to every rank",
        environments.size(), kUseLaunch, kHandoverVariable));
  }
  if (std::find(environments.begin(), environments.end(), own) == environments.end())
    throw InputError(fmt::format("the job was started for {}, which this sweep lacks", own.label));
  if (!missing.empty()) {
    throw InputError(
        fmt::format("this rank was not started with {}: {}, or have the launcher pass that on to every rank",
                    shell_settings(missing), kUseLaunch));
  }
  std::erase_if(cases,
                [&](const PlannedCase& planned) { return environment_of(planned).label != own.label; });
}

}  // namespace ringside
