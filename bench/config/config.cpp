#include "bench/config/config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/config/environments.hpp"
#include "bench/config/tables.hpp"
#include "bench/formats/record_json.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr size_t kLargestConfigBytes = size_t{8} << 20;
constexpr size_t kMostConfigValues = 1'000'000;

// The members named `keys`, in that order, with null for those that are absent.
std::vector<const Json*> members_of(const Json& object, std::span<const std::string_view> keys) {
  std::vector<const Json*> members(keys.size());
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (std::exchange(members[index_of_name("key", member.key(), keys)], &*member) != nullptr) {
      throw InputError("the key '{}' is given twice", member.key());
    }
  }
  return members;
}

std::string range_text(const Axis& axis, const Json& range) {
  if (axis.type != Axis::Type::Whole) throw InputError("only an axis of whole numbers takes a range");
  const auto members = members_of(range, name_list("from", "to", "factor", "step"));
  const auto [from, to, factor, step] = std::array{members[0], members[1], members[2], members[3]};
  if (from == nullptr || to == nullptr || (factor == nullptr) == (step == nullptr)) {
    throw InputError("a range has 'from', 'to', and one of 'factor' and 'step'");
  }
  return fmt::format("{}:{}:{}", scalar_text(*from), scalar_text(*to),
                     factor != nullptr ? "x" + scalar_text(*factor) : "+" + scalar_text(*step));
}

AxisValues read_values(const Axis& axis, const Json& given, const std::string& place, AxisFiles& files) {
  AxisValues values{&axis, place, {}};
  const auto add = [&](const Json& item) {
    values.add(item.is_object() ? range_text(axis, item) : scalar_text(item), files);
  };
  if (given.is_array() && given.empty())
    throw InputError("the list is empty, so the sweep would have no cases");
  if (axis.type == Axis::Type::Environment) {
    values.setters = read_environments(given);
  } else if (given.is_array()) {
    std::ranges::for_each(given, add);
  } else {
    add(given);
  }
  return values;
}

Settings read_settings(const Json& object, const std::string& place, AxisFiles& files) {
  if (!object.is_object()) throw InputError("{}: expected an object of axes", place);
  Settings settings;
  for (auto member = object.begin(); member != object.end(); ++member) {
    const std::string here = fmt::format("{}.{}", place, member.key().substr(0, 60));
    try {
      const Axis& axis = find_axis(member.key());
      if (std::ranges::any_of(settings, [&](const auto& other) { return other.axis == &axis; })) {
        throw InputError("the key '{}' is given twice", axis.name);
      }
      settings.push_back(read_values(axis, *member, here, files));
    } catch (const InputError& error) {
      throw InputError("{}: {}", here, error.what());
    }
  }
  return settings;
}

double read_limit(const Json& given) {
  if (!given.is_number() || given <= 0)
    throw InputError("a limit is a number above 0, not {}", dump_json(given).substr(0, 60));
  return given.get<double>();
}

Expectation read_expectation(const Json& object, const std::string& place, AxisFiles& files) {
  Expectation expectation{place};
  const Json* where = nullptr;
  try {
    if (!object.is_object()) throw InputError("expected an object");
    std::vector<std::string_view> keys{"where"};
    for (const LimitKind& kind : limit_kinds()) keys.emplace_back(kind.key);
    const std::vector<const Json*> members = members_of(object, keys);
    where = members[0];
    for (size_t i = 1; i < keys.size(); ++i) {
      if (members[i] != nullptr) expectation.limits.by_key.emplace(keys[i], read_limit(*members[i]));
    }
    if (expectation.limits.by_key.empty())
      throw InputError("give min_busbw_gb_s, max_time_us, or min_ or max_ before another metric's name");
  } catch (const InputError& error) {
    throw InputError("{}: {}", place, error.what());
  }
  if (where != nullptr) expectation.where = read_settings(*where, place + ".where", files);
  return expectation;
}

StepInfo read_step(const Json& object) {
  StepInfo step;
  RecordReader::read(object, step);
  if (step.ranks < 1 || step.tokens < 1 || step.calls <= 0 || step.bubble < 0)
    throw InputError("ranks, tokens and calls must be above 0, and bubble not below it");
  return step;
}

}  // namespace

Config read_config(const std::filesystem::path& path, const ReadFile& read) {
  const std::string source = path.string();
  const std::string text = read(path);
  if (text.size() > kLargestConfigBytes) {
    throw InputError("{} is larger than the limit of {}", source, format_size(kLargestConfigBytes));
  }
  const Json json = parse_json(text, source);
  Config config{path.stem().string(), {}, {}, dump_json(json)};
  const Json* defaults = nullptr;
  const Json* sweeps = nullptr;
  const Json* expect = nullptr;
  try {
    if (!json.is_object()) throw InputError(R"(a config is an object: {"sweeps": [{"op": "all_reduce"}]})");
    const auto members =
        members_of(json, name_list("name", "defaults", "sweeps", "expect", "description", "$schema", "step"));
    if (members[0] != nullptr && !members[0]->is_string()) throw InputError("'name' must be a string");
    for (const Json* given : {members[4], members[5]}) {
      if (given != nullptr && !given->is_string())
        throw InputError("'description' and '$schema' must be strings");
    }
    if (members[0] != nullptr) config.name = scalar_text(*members[0]);
    defaults = members[1];
    sweeps = members[2];
    expect = members[3];
    if (members[6] != nullptr) config.step = naming("step", [&] { return read_step(*members[6]); });
    if (expect != nullptr && !expect->is_array()) throw InputError("'expect' must be a list");
    if (sweeps == nullptr || !sweeps->is_array() || sweeps->empty()) {
      throw InputError("'sweeps' must be a list of at least one sweep");
    }
  } catch (const InputError& error) {
    throw InputError("{}: {}", source, error.what());
  }
  FilesUnder files(path.parent_path(), read);
  size_t spelt_out = 0;  // a few bytes of a range stand for many values
  const auto count = [&](const Settings& settings) {
    for (const AxisValues& values : settings) spelt_out += values.setters.size();
    if (spelt_out > kMostConfigValues)
      throw InputError("{}: its axes have over {} values in all", source, kMostConfigValues);
  };
  if (defaults != nullptr) config.defaults = read_settings(*defaults, source + ": defaults", files);
  for (const Json& sweep : *sweeps) {
    const std::string place = fmt::format("{}: sweeps[{}]", source, config.sweeps.size());
    config.sweeps.push_back({place, read_settings(sweep, place, files)});
    count(config.sweeps.back().settings);
    if (sweep.empty()) throw InputError("{}: the sweep is empty; give it at least an 'op'", place);
  }
  for (size_t i = 0; expect != nullptr && i < expect->size(); ++i) {
    config.expectations.push_back(
        read_expectation((*expect)[i], fmt::format("{}: expect[{}]", source, i), files));
    count(config.expectations.back().where);
  }
  return config;
}

}  // namespace ringside
