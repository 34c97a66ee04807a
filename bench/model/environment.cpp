#include "bench/model/environment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "bench/model/errors.hpp"
#include "bench/model/secrets.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

constexpr size_t kLongestName = 128;
constexpr size_t kLongestValue = 4096;
constexpr size_t kLongestShownValue = 64;

bool is_plain(char c, std::string_view also) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || also.find(c) != std::string_view::npos;
}

bool is_plain(std::string_view text, std::string_view also) {
  return std::ranges::all_of(text, [&](char c) { return is_plain(c, also); });
}

bool is_variable_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName && is_plain(name, "_") &&
         std::isdigit(static_cast<unsigned char>(name[0])) == 0;
}

bool starts_setting(std::string_view text) {
  const size_t equals = text.substr(0, kLongestName + 1).find('=');
  return equals != std::string_view::npos && is_variable_name(text.substr(0, equals));
}

void check_variable(const std::string& name, const std::string& value) {
  if (!is_variable_name(name)) {
    throw InputError("'{}' is no variable's name: that has letters, digits and '_'",
                     name.substr(0, std::min(name.find('='), kLongestName)));
  }
  if (holds_secret(name, value)) {
    throw InputError(
        "{} looks like a secret, and reports record what is swept; export it for the job instead", name);
  }
  if (name == "RINGSIDE_OUT" || name.starts_with("OMPI_RINGSIDE_"))
    throw InputError("'ringside launch' sets {} itself", name);
  if (value.size() > kLongestValue)
    throw InputError("the value of {} is longer than {} bytes", name, kLongestValue);
  if (std::ranges::any_of(value, [](unsigned char c) { return std::iscntrl(c) != 0; }))
    throw InputError("the value of {} holds a control character", name);
}

// A path, or any other value that an id cannot hold, becomes its last part and a digest of the whole.
std::string shown(std::string_view value) {
  constexpr std::string_view kAllowed = "_-.,:^=~";
  if (value.size() <= kLongestShownValue && is_plain(value, kAllowed)) return std::string(value);
  const uint64_t hash = digest_of(value);
  value = value.substr(0, value.find_last_not_of('/') + 1);
  std::string last(value.substr(value.rfind('/') + 1, kLongestShownValue / 2));
  std::ranges::replace_if(
      last, [&](char c) { return !is_plain(c, kAllowed); }, '_');
  return fmt::format("{}~{:08x}", last, static_cast<uint32_t>(hash ^ hash >> 32));
}

// At each of `separators` where `starts_part` holds for what follows.
template <class StartsPart>
std::vector<std::string_view> split_before(std::string_view text, std::string_view separators,
                                           StartsPart starts_part) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  for (size_t at = text.find_first_of(separators); at != std::string_view::npos;
       at = text.find_first_of(separators, at + 1)) {
    if (!starts_part(text.substr(at + 1))) continue;
    parts.push_back(trim(text.substr(start, at - start)));
    start = at + 1;
  }
  parts.push_back(trim(text.substr(start)));
  return parts;
}

}  // namespace

Environment make_environment(Variables variables, const std::string& name) {
  std::string label;
  for (const auto& [variable, value] : variables) {
    check_variable(variable, value);
    label += fmt::format("{}{}={}", label.empty() ? "" : "+", variable, shown(value));
  }
  if (name.empty()) return variables.empty() ? Environment{} : Environment{label, std::move(variables)};
  if (name.size() > kLongestShownValue || !is_plain(name, "_-."))
    throw InputError("an environment's name has up to 64 letters, digits, '_', '-' and '.'");
  if (without_secrets(name) != name) throw InputError("an environment's name looks like a secret");
  if (variables.empty() != (name == kDefaultEnvironment))
    throw InputError("the environment that sets nothing is named 'default', and no other is");
  return {name, std::move(variables)};
}

Environment parse_environment(std::string_view text) {
  text = trim(text);
  if (canonical_name(text) == kDefaultEnvironment) return {};
  if (!starts_setting(text)) {
    if (text.empty() || !is_plain(text, "_-.")) throw InputError("expected NAME=VALUE or 'default'");
    return {std::string(text), {}};
  }
  Variables variables;
  for (const std::string_view setting : split_before(text, "+ ", starts_setting)) {
    const std::string_view name = setting.substr(0, setting.find('='));
    if (!variables.emplace(name, setting.substr(name.size() + 1)).second)
      throw InputError("{} is set twice in one environment; a comma parts environments", name);
  }
  return make_environment(std::move(variables));
}

std::vector<std::string_view> split_environments(std::string_view list) {
  if (list.find('=') == std::string_view::npos) return split(list, ',');
  return split_before(list, ",", [](std::string_view rest) {
    return starts_setting(trim(rest)) ||
           canonical_name(rest.substr(0, rest.find(','))) == kDefaultEnvironment;
  });
}

std::string shell_settings(const Variables& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    std::string quoted = "'";
    for (const char c : value) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name,
                        is_plain(value, "_-.,:/=") ? value : quoted + "'");
  }
  return text;
}

std::string environment_field(std::string_view label) { return fmt::format("env[{}]", label); }

}  // namespace ringside
