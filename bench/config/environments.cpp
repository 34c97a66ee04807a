#include "bench/config/environments.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "bench/config/tables.hpp"
#include "bench/model/environment.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

// A merged report has a field for each of both.
constexpr size_t kMostEnvironments = 500;
constexpr size_t kMostVariables = 3000;

void require_few(size_t environments) {
  if (environments > kMostEnvironments)
    throw InputError(fmt::format("there are over {} environments", kMostEnvironments));
}

// Each environment once, in the order of first mention.
class EnvironmentList {
 public:
  void add(const Environment& environment) {
    const auto [known, fresh] = positions_.emplace(environment.label, list_.size());
    if (fresh) list_.push_back(environment);
    require_few(list_.size());
    variables_ += fresh ? environment.variables.size() : 0;
    if (variables_ > kMostVariables)
      throw InputError(fmt::format("the environments set over {} variables in all", kMostVariables));
    if (list_[known->second] != environment)
      throw InputError(fmt::format("two environments are called {}; give each its own name", known->first));
  }

  [[nodiscard]] std::vector<Setter> setters() const {
    std::vector<Setter> all;
    for (const Environment& environment : list_) {
      all.emplace_back(
          [shared = std::make_shared<const Environment>(environment)](Case& c) { c.environment = shared; });
    }
    return all;
  }

 private:
  std::vector<Environment> list_;
  std::unordered_map<std::string, size_t> positions_;
  size_t variables_ = 0;
};

// NCCL reads "true" as 0.
std::string value_text(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? "1" : "0";
  return scalar_text(value);
}

void add_product(EnvironmentList& environments, const Json& object) {
  if (object.size() > kMostVariables)
    throw InputError(fmt::format("an environment sets over {} variables", kMostVariables));
  std::vector<Variables> product(1);
  std::string name;
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (member.key() == "name") {
      name = scalar_text(*member);
      continue;
    }
    const Json values = member->is_array() ? *member : Json::array({*member});
    if (values.empty()) throw InputError(fmt::format("the list for {} is empty", member.key().substr(0, 60)));
    require_few(product.size() * values.size());
    std::vector<Variables> longer;
    for (Variables& variables : product) {
      const size_t first = longer.size();
      longer.insert(longer.end(), values.size() - 1, variables);
      longer.push_back(std::move(variables));
      for (size_t i = 0; i < values.size(); ++i) {
        if (!values[i].is_null()) longer[first + i].emplace(member.key(), value_text(values[i]));
      }
    }
    product = std::move(longer);
  }
  for (Variables& variables : product) environments.add(make_environment(std::move(variables), name));
}

}  // namespace

std::vector<Setter> read_environments(const Json& given) {
  EnvironmentList environments;
  for (const Json& item : given.is_array() ? given : Json::array({given})) {
    if (item.is_object()) {
      add_product(environments, item);
    } else {
      environments.add(parse_environment(scalar_text(item)));
    }
  }
  return environments.setters();
}

AxisValues environments_from_flag(std::string_view list, const std::string& place) {
  EnvironmentList environments;
  try {
    for (const std::string_view text : split_environments(list)) environments.add(parse_environment(text));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", place, error.what()));
  }
  return {&find_axis("env"), place, environments.setters()};
}

void check_environments(const std::vector<Case>& cases) {
  EnvironmentList environments;
  for (const Case& c : cases) {
    if (!c.environment) continue;
    if (c.environment->variables.empty() && c.environment->label != kDefaultEnvironment)
      throw InputError("env: expected NAME=VALUE or 'default'; a name alone only selects, with --only");
    environments.add(*c.environment);
  }
}

}  // namespace ringside
