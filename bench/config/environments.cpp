#include "bench/config/environments.hpp"

#include <unordered_map>

#include "bench/config/tables.hpp"
#include "bench/model/environment.hpp"

namespace ringside {
namespace {

// A merged report has a field for each of both.
constexpr size_t kMostEnvironments = 500;
constexpr size_t kMostVariables = 3000;

void require_few(size_t environments) {
  if (environments > kMostEnvironments) throw InputError("there are over {} environments", kMostEnvironments);
}

// Each environment once, in the order of first mention.
class EnvironmentList {
 public:
  void add(const Environment& environment) {
    std::shared_ptr<const Environment>& known = by_label_[environment.label];
    if (!known) {
      known = std::make_shared<const Environment>(environment);
      setters_.emplace_back([known](Case& c) { c.environment = known; });
      variables_ += environment.variables.size();
    }
    require_few(setters_.size());
    if (variables_ > kMostVariables)
      throw InputError("the environments set over {} variables in all", kMostVariables);
    if (*known != environment)
      throw InputError("two environments are called {}; give each its own name", known->label);
  }

  [[nodiscard]] const std::vector<Setter>& setters() const { return setters_; }

 private:
  std::unordered_map<std::string, std::shared_ptr<const Environment>> by_label_;
  std::vector<Setter> setters_;
  size_t variables_ = 0;
};

// NCCL reads "true" as 0.
std::string value_text(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? "1" : "0";
  return scalar_text(value);
}

void add_product(EnvironmentList& environments, const Json& object) {
  if (object.size() > kMostVariables)
    throw InputError("an environment sets over {} variables", kMostVariables);
  std::vector<Variables> product(1);
  std::string name;
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (member.key() == "name") {
      name = scalar_text(*member);
      continue;
    }
    const std::span<const Json> values = items_of(&*member);
    if (values.empty()) throw InputError("the list for {} is empty", member.key().substr(0, 60));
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
  for (const Json& item : items_of(&given)) {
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
  naming(place, [&] {
    for (const std::string_view text : split_environments(list)) environments.add(parse_environment(text));
  });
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
