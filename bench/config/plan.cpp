#include "bench/config/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "bench/config/case_rules.hpp"
#include "bench/config/environments.hpp"
#include "bench/config/own_environment.hpp"
#include "bench/config/selection.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/job_total.hpp"

namespace ringside {
namespace {

constexpr std::string_view kDefaultSizes = "1KiB:256MiB:x4";

size_t position_of(const Axis* axis) { return static_cast<size_t>(axis - axes().data()); }

bool sets_any(const Settings& settings, std::initializer_list<std::string_view> names) {
  return std::any_of(settings.begin(), settings.end(), [&](const AxisValues& values) {
    return std::count(names.begin(), names.end(), values.axis->name) > 0;
  });
}

// The values in force for each axis of one sweep, by position in `axes()`; null leaves the default.
class Choices {
 public:
  const AxisValues*& operator[](std::string_view name) { return values_[position_of(&find_axis(name))]; }
  [[nodiscard]] const AxisValues* at(size_t position) const { return values_[position]; }
  [[nodiscard]] bool has(std::string_view name) const { return at(position_of(&find_axis(name))) != nullptr; }

  // `size` and `count` replace each other, and a model replaces a shape that was given further out.
  void overlay(const Settings& settings) {
    const auto sets = [&](std::string_view name) { return sets_any(settings, {name}); };
    for (const AxisValues& values : settings) {
      if (values.axis->name == "count" && sets("size"))
        throw InputError(values.place + ": give size or count, not both");
    }
    if (sets("size") || sets("count")) (*this)["size"] = (*this)["count"] = nullptr;
    if (sets("model")) (*this)["hidden"] = (*this)["experts"] = (*this)["top_k"] = nullptr;
    for (const AxisValues& values : settings) values_[position_of(values.axis)] = &values;
  }

 private:
  std::vector<const AxisValues*> values_ = std::vector<const AxisValues*>(axes().size());
};

class Planner {
 public:
  enum class Rules : uint8_t { Enforced, Waived };

  Planner(const Platform& platform, Settings filters, Rules rules = Rules::Enforced)
      : platform_(platform), filters_(std::move(filters)), rules_(rules) {}

  void add_sweep(const Choices& choices, const std::string& place) {
    choices_ = &choices;
    place_ = place.empty() ? place : place + ": ";
    model_routes_ = choices.has("model") && !choices.has("routing");
    reshaped_ = choices.has("experts") || choices.has("top_k");
    Case start;
    start.ranks = platform_.ranks;
    expand(start, 0);
    sweep_of_.resize(cases_.size(), sweep_of_.empty() ? 0 : sweep_of_.back() + 1);
  }

  [[nodiscard]] bool used(const AxisValues& values) const { return used_.contains(&values); }
  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }

  // Cases that do not suit the rank count are skipped, but a plan of nothing else is a mistake. Cases in
  // groups are left to the run, which alone knows the size of every kind of group.
  void check_rank_count() const {
    if (!any_suits_) throw InputError(first_skip_);
  }

  // Only now are ids made, so that a sweep past the limit is refused quickly.
  std::vector<PlannedCase> finish() {
    std::vector<PlannedCase> planned;
    std::unordered_map<std::string, size_t> by_id;
    std::vector<size_t> weighted_by;  // the last sweep to add its calls to each
    for (size_t i = 0; i < cases_.size(); ++i) {
      Case& c = cases_[i];
      std::string id = case_id(c);
      const auto [known, fresh] = by_id.emplace(id, planned.size());
      if (fresh) {
        planned.push_back({std::move(id), std::move(c)});
        weighted_by.push_back(sweep_of_[i]);
        continue;
      }
      Case& first = planned[known->second].spec;
      if (std::exchange(weighted_by[known->second], sweep_of_[i]) != sweep_of_[i]) first.calls += c.calls;
      if (first.plugin != c.plugin)
        throw InputError(
            fmt::format("the plugins {} and {} have the same name; rename one", first.plugin, c.plugin));
      if (effort(first) != effort(c)) {
        throw InputError(
            fmt::format("{} is asked for twice with different warmup, iterations, batch or precision, which "
                        "a case id does not tell apart; run the two separately",
                        id));
      }
    }
    return planned;
  }

 private:
  static std::tuple<int, int, int, double, double> effort(const Case& c) {
    return {c.warmup, c.iterations, c.batch, c.precision, c.max_seconds};
  }

  void expand(const Case& c, size_t position) {
    if (position == axes().size()) return accept(c);
    const Axis& axis = axes()[position];
    const AxisValues* values = choices_->at(position);
    // Unless it is named, the plugin backend takes part only where there is a plugin.
    if (values == nullptr && axis.name == "plugin" && axis.applies(c) &&
        choices_->at(backend_position_)->place.empty())
      return;
    if (values == nullptr && axis.name == "memory") {
      Case next = c;
      next.memory = takes_host_memory(c.backend) ? platform_.memory : Memory::Device;
      return expand(next, position + 1);
    }
    if (values == nullptr || !axis.applies(c)) return expand(c, position + 1);
    used_.insert(values);
    for (const Setter& set : values->setters) {
      Case next = c;
      set(next);
      expand(next, position + 1);
    }
  }

  void accept(Case c) {
    if (++visited_ > kMostCases)
      throw InputError(fmt::format("{}there are over {} cases", place_, kMostCases));
    const bool backend_named = !choices_->at(backend_position_)->place.empty();
    if (!backend_named && c.memory == Memory::Host && !takes_host_memory(c.backend)) return;
    if (c.op == Op::ExpertParallel && model_routes_) take_model_routing(c, reshaped_);
    settle_case(c);
    if (!passes_all(c, filters_)) return;
    try {
      if (rules_ == Rules::Enforced) check_case(c);
    } catch (const InputError& error) {
      throw InputError(place_ + error.what());
    }
    if (const std::string skip = foreseen_skip(c); skip.empty() || c.group.kind != Grouping::Kind::All) {
      any_suits_ = true;
    } else if (first_skip_.empty()) {
      first_skip_ = place_ + skip + ", and no other case suits this number of ranks";
      if (c.op == Op::ExpertParallel && c.model.experts % c.ranks != 0 && c.ranks <= 1024)
        first_skip_ += fmt::format("; --experts {}+ rounds them up", c.model.experts);
    }
    cases_.push_back(std::move(c));
  }

  const Platform& platform_;
  Settings filters_;
  Rules rules_;
  const size_t backend_position_ = position_of(&find_axis("backend"));
  const Choices* choices_ = nullptr;
  std::string place_;
  bool model_routes_ = false;  // the sweep names a model and no routing
  bool reshaped_ = false;
  bool any_suits_ = false;
  std::string first_skip_;
  size_t visited_ = 0;
  std::set<const AxisValues*> used_;
  std::vector<Case> cases_;
  std::vector<size_t> sweep_of_;  // each case's
};

AxisValues flag_values(const Axis& axis, std::string_view list, const std::string& place, AxisFiles& files) {
  return axis.name == "env" ? environments_from_flag(list, place)
                            : values_from_flag(axis, list, place, files);
}

Settings filters_of(const SweepRequest& request, AxisFiles& files) {
  Settings filters;
  for (const std::string& text : request.only) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) throw InputError(fmt::format("--only {}: expected AXIS=VALUE", text));
    const Axis& axis = find_axis(text.substr(0, equals));
    filters.push_back(flag_values(axis, text.substr(equals + 1), fmt::format("--only {}", axis.name), files));
  }
  return filters;
}

// Whether the flags could be why a config's values for this axis meet no case: they replace those values, or
// change where the axis applies.
bool flags_explain(const Settings& flags, const AxisValues& values) {
  const std::string_view name = values.axis->name;
  const bool of_size = name == "size" || name == "count";
  const bool of_model = name == "model" || name == "hidden" || name == "experts" || name == "top_k";
  return sets_any(flags,
                  {name, "op", "backend", "traffic", "layout", "dispatch_dtype", "mode", "precision"}) ||
         (of_size && sets_any(flags, {"size", "count", "dtype", "group"})) ||
         (of_model && sets_any(flags, {"model", "hidden", "experts", "top_k"}));
}

// These mean nothing to some backends, and which backends there are differs by machine.
bool tunes_a_backend(const AxisValues& values) {
  return values.axis->name == "blocks" || values.axis->name == "algorithm" ||
         values.axis->name == "registered" || values.axis->name == "registration" ||
         values.axis->name == "fused";
}

[[noreturn]] void refuse_unused(const AxisValues& values, std::string_view scope) {
  throw InputError(
      fmt::format("{}: '{}' applies to no case of this {}; docs/config.md says where each axis applies",
                  values.place, values.axis->name, scope));
}

Choices choices_for(const Settings& built_in, const Config& config, const Sweep& sweep,
                    const Settings& flags) {
  Choices choices;
  for (const Settings* layer : {&built_in, &config.defaults, &sweep.settings, &flags})
    choices.overlay(*layer);
  return choices;
}

// A flag that made several cases of each of a job's calls would add them all to its total.
void check_weight(const AxisValues* calls, const Settings& flags) {
  if (calls == nullptr) return;
  if (calls->setters.size() > 1) throw InputError(calls->place + ": a sweep has one weight");
  for (const AxisValues& values : flags) {
    if (values.setters.size() > 1 && !has_own_total(values.axis->name) && !calls->place.starts_with("--")) {
      throw InputError(
          fmt::format("{}: several values would all count towards one job's total; run them one at a time",
                      values.place));
    }
  }
}

// Flags may take away what an expectation selects, so what the plan lacks is sought in the config alone.
void check_expectations(const Config& config, const Settings& built_in, const Platform& platform,
                        const Plan& plan) {
  if (config.expectations.empty()) return;
  std::vector<const Case*> cases;
  for (const PlannedCase& planned : plan.cases) cases.push_back(&planned.spec);
  const auto is_checked = [&](const Expectation& each) { return !unchecked_part(each, cases); };
  if (std::all_of(config.expectations.begin(), config.expectations.end(), is_checked)) return;

  Planner unflagged(platform, {}, Planner::Rules::Waived);  // a flag may be what makes a case valid
  for (const Sweep& sweep : config.sweeps)
    unflagged.add_sweep(choices_for(built_in, config, sweep, {}), sweep.place);
  for (const Case& c : unflagged.cases()) cases.push_back(&c);
  for (const Expectation& expectation : config.expectations) {
    if (const auto message = unchecked_part(expectation, cases)) throw InputError(*message);
  }
}

}  // namespace

Plan make_plan(const SweepRequest& request, const Platform& platform, const ReadFile& read) {
  const Config config =
      request.config_path.empty() ? Config{"run", {}, {Sweep{}}, {}} : read_config(request.config_path, read);
  FilesUnder files({}, read);
  Settings flags;
  for (const auto& [name, list] : request.flags) {
    flags.push_back(flag_values(find_axis(name), list, "--" + name, files));
  }
  Settings built_in{values_from_flag(find_axis("size"), kDefaultSizes, "", files),
                    {&find_axis("backend"), "", {}}};
  for (const BackendKind backend : platform.backends) built_in.back().add(name_of(backend), files);
  built_in.back().add(name_of(BackendKind::Plugin), files);

  Planner planner(platform, filters_of(request, files));
  for (const Sweep& sweep : config.sweeps) {
    Choices choices = choices_for(built_in, config, sweep, flags);
    check_weight(choices["calls"], flags);
    planner.add_sweep(choices, sweep.place);
    for (const AxisValues& values : sweep.settings) {
      if (!planner.used(values) && !tunes_a_backend(values) && !flags_explain(flags, values))
        refuse_unused(values, "sweep");
    }
  }
  for (const AxisValues& values : flags) {
    if (!planner.used(values) && (!tunes_a_backend(values) || sets_any(flags, {"backend"})))
      refuse_unused(values, "run");
  }
  check_environments(planner.cases());
  Plan plan{config.name, config.json, planner.finish()};
  if (plan.cases.empty()) {
    throw InputError(fmt::format("no case is left after --only {}", fmt::join(request.only, " --only ")));
  }
  planner.check_rank_count();
  check_expectations(config, built_in, platform, plan);
  for (const Expectation& expectation : config.expectations) {
    for (PlannedCase& planned : plan.cases) {
      if (passes_all(planned.spec, expectation.where)) planned.limits.tighten(expectation.limits);
    }
  }
  if (!request.every_environment) keep_own_environment(plan.cases);
  return plan;
}

}  // namespace ringside
