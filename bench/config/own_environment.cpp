#include "bench/config/own_environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "bench/formats/files.hpp"
#include "bench/formats/json.hpp"
#include "bench/formats/scan.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr const char* kListFile = "environments.jsonl";
constexpr std::string_view kUseLaunch =
    "put 'ringside launch --repeat N --out DIR --' in front of the launcher";

Environment environment_from_text(std::string_view text) {
  try {
    const Json json = parse_json(text, "a job's environment");
    return {json.at(0).get<std::string>(), json.at(1).get<Variables>()};
  } catch (const Json::exception&) {
    throw InputError("a job's environment is not as 'ringside launch' writes it");
  }
}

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

// A setting has arrived too where a wrapper has added to its list, as to LD_LIBRARY_PATH.
Variables missing_settings(const Variables& present) {
  Variables missing;
  for (const auto& [packed, value] : present) {
    if (!packed.starts_with(kSettingPrefix)) continue;
    const std::string name = packed.substr(kSettingPrefix.size());
    const auto found = present.find(name);
    if (found == present.end() || !contains(':' + found->second + ':', ':' + value + ':'))
      missing.emplace(name, value);
  }
  return missing;
}

}  // namespace

std::string environment_to_text(const Environment& environment) {
  return dump_json(Json::array({environment.label, environment.variables}));
}

std::vector<Environment> listed_environments(const std::filesystem::path& folder) {
  if (!std::filesystem::exists(folder / kListFile)) return {};
  const std::string text = read_file(folder / kListFile);
  std::vector<Environment> environments;
  for (const std::string_view line : split(trim(text), '\n'))
    environments.push_back(environment_from_text(line));
  return environments;
}

void keep_own_environment(std::vector<PlannedCase>& cases, const std::string& answer_folder) {
  const std::vector<Environment> environments = environments_of(cases);
  if (environments.size() == 1 && environments[0].variables.empty()) return;
  Variables present = starting_variables();
  const std::string handover = present[kHandoverVariable];
  if (handover == kHandoverQuestion) {
    std::string lines;
    for (const Environment& environment : environments) lines += environment_to_text(environment) + '\n';
    if (!answer_folder.empty()) write_file(std::filesystem::path(answer_folder) / kListFile, lines);
    throw InputError("this sweep needs a job for each environment");
  }
  const bool given = !handover.empty();
  const Environment own = given ? environment_from_text(handover) : environments[0];
  const Variables missing = missing_from(present, own.variables);
  if (!given && environments.size() > 1) {
    throw InputError(
        "this sweep has {} environments, and a process can have only one: {}. If it is there, the launcher "
        "must pass {} on to every rank",
        environments.size(), kUseLaunch, kHandoverVariable);
  }
  if (std::ranges::find(environments, own) == environments.end())
    throw InputError("the job was started for {}, which this sweep lacks", own.label);
  if (!missing.empty()) {
    throw InputError("this rank was not started with {}: {}, or have the launcher pass that on to every rank",
                     shell_settings(missing), kUseLaunch);
  }
  std::erase_if(cases,
                [&](const PlannedCase& planned) { return environment_of(planned).label != own.label; });
}

void adopt_environment(char** argv) {
  constexpr const char* kRestarted = "RINGSIDE_RESTARTED";
  const std::string process = std::to_string(getpid());
  try {
    Variables present = starting_variables();
    if (present[kRestarted] == process) return;
    Variables missing = missing_settings(present);
    if (const std::string handover = present[kHandoverVariable];
        !handover.empty() && handover != kHandoverQuestion)
      missing.merge(missing_from(present, environment_from_text(handover).variables));
    if (missing.empty()) return;
    missing.emplace(kRestarted, process);
    for (const auto& [name, value] : missing) setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
  } catch (const InputError&) {
    return;  // planning reads it again, and reports it once for all ranks
  }
  std::error_code unreadable;
  execv(std::filesystem::read_symlink("/proc/self/exe", unreadable).c_str(), argv);
}

}  // namespace ringside
