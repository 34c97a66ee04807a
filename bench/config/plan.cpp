#include "bench/config/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "bench/config/case_rules.hpp"
#include "bench/config/environments.hpp"
#include "bench/config/own_environment.hpp"
#include "bench/model/errors.hpp"
#include "bench/ops/backend_table.hpp"

namespace ringside {
namespace {

size_t position_of(const Axis* axis) { return static_cast<size_t>(axis - axes().data()); }

bool sets(const Settings& settings, const Axis& axis) {
  return std::ranges::count(settings, &axis, &AxisValues::axis) > 0;
}

// The values in force for each axis of one sweep, by position in `axes()`; null leaves the default.
using Choices = std::vector<const AxisValues*>;

Choices overlay(std::initializer_list<const Settings*> outermost_first) {
  Choices choices(axes().size());
  for (const Settings* settings : outermost_first) {
    for (const AxisValues& values : *settings) {
      for (const std::string_view name : values.axis->replaces) {
        if (values.axis->excludes && sets(*settings, find_axis(name)))
          throw InputError("{}: give {} or {}, not both", values.place, name, values.axis->name);
        choices[position_of(&find_axis(name))] = nullptr;
      }
    }
    for (const AxisValues& values : *settings) choices[position_of(values.axis)] = &values;
  }
  return choices;
}

// What is swept where nothing else is given.
Settings built_in_values(const Platform& platform, AxisFiles& files) {
  const auto set_memory = [memory = platform.memory](Case& c) {
    c.memory = backend_type(c.backend).needs_gpu ? Memory::Device : memory;
  };
  Settings values{{&find_axis("memory"), "", {set_memory}}, {&find_axis("backend"), "", {}}};
  for (const BackendKind backend : platform.backends) values.back().add(name_of(backend), files);
  for (const Axis& axis : axes()) {
    if (!axis.preset.empty()) values.push_back(values_from_flag(axis, axis.preset, "", files));
  }
  return values;
}

class Planner {
 public:
  enum class Rules : uint8_t { Enforced, Waived };

  Planner(int ranks, const Settings& built_in, Settings filters, Rules rules = Rules::Enforced)
      : ranks_(ranks), built_in_(overlay({&built_in})), filters_(std::move(filters)), rules_(rules) {}

  void add_sweep(const Choices& choices, const std::string& place) {
    choices_ = &choices;
    place_ = place.empty() ? place : place + ": ";
    Case start;
    start.ranks = ranks_;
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
      if (first.tuning.plugin != c.tuning.plugin)
        throw InputError("the plugins {} and {} have the same name; rename one", first.tuning.plugin,
                         c.tuning.plugin);
      if (effort(first.sampling) != effort(c.sampling)) {
        throw InputError(
            "{} is asked for twice with different warmup, iterations, batch or precision, which "
            "a case id does not tell apart; run the two separately",
            id);
      }
    }
    return planned;
  }

 private:
  static std::tuple<int, int, int, double, double> effort(const Sampling& how) {
    return {how.warmup, how.iterations, how.batch, how.precision, how.max_seconds};
  }

  void expand(const Case& c, size_t position) {
    if (position == axes().size()) return accept(c);
    const AxisValues* values = (*choices_)[position];
    if (values == nullptr || !values->axis->applies(c)) return expand(c, position + 1);
    if (expand_over(*values, c, position)) return;
    // Work that stays on one rank, as gemm in a sweep of `nccl`, takes the built-in backend. A collective
    // would take them all.
    if (op_type(c.op).reach != Reach::OneRank)
      throw InputError("{}: none of these values can run {}", values->place, name_of(c.op));
    expand_over(*built_in_[position], c, position);
  }

  bool expand_over(const AxisValues& values, const Case& c, size_t position) {
    if (values.axis == &backend_) backend_named_ = &values != built_in_[position];
    bool any_fits = false;
    for (const Setter& set : values.setters) {
      Case next = c;
      set(next);
      if (values.axis->fits && !values.axis->fits(next)) continue;
      any_fits = true;
      expand(next, position + 1);
    }
    if (any_fits) used_.insert(&values);
    return any_fits;
  }

  // A backend that was not named takes part only where it has what it needs.
  static bool is_equipped(const Case& c) {
    const BackendType& type = backend_type(c.backend);
    return (!type.needs_gpu || c.memory == Memory::Device) &&
           (!type.needs_plugin || !c.tuning.plugin.empty());
  }

  void accept(Case c) {
    if (!backend_named_ && !is_equipped(c)) return;
    if (++visited_ > kMostCases) throw InputError("{}there are over {} cases", place_, kMostCases);
    settle_case(c);
    if (!passes_all(c, filters_)) return;
    try {
      if (rules_ == Rules::Enforced) check_case(c);
    } catch (const InputError& error) {
      throw InputError(place_ + error.what());
    }
    if (const Misfit misfit = foreseen_misfit(c); misfit.reason.empty() || c.is_grouped()) {
      any_suits_ = true;
    } else if (first_skip_.empty()) {
      first_skip_ = place_ + misfit.reason + ", and no other case suits this number of ranks";
      if (!misfit.advice.empty()) first_skip_ += "; " + misfit.advice;
    }
    cases_.push_back(std::move(c));
  }

  int ranks_;
  Choices built_in_;
  Settings filters_;
  Rules rules_;
  const Axis& backend_ = find_axis("backend");
  const Choices* choices_ = nullptr;
  std::string place_;
  bool backend_named_ = false;
  bool any_suits_ = false;
  std::string first_skip_;
  size_t visited_ = 0;
  std::set<const AxisValues*> used_;
  std::vector<Case> cases_;
  std::vector<size_t> sweep_of_;  // each case's
};

AxisValues flag_values(const Axis& axis, std::string_view list, const std::string& place, AxisFiles& files) {
  return axis.type == Axis::Type::Environment ? environments_from_flag(list, place)
                                              : values_from_flag(axis, list, place, files);
}

Settings filters_of(const SweepRequest& request, AxisFiles& files) {
  Settings filters;
  for (const std::string& text : request.only) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) throw InputError("--only {}: expected AXIS=VALUE", text);
    const Axis& axis = find_axis(text.substr(0, equals));
    filters.push_back(flag_values(axis, text.substr(equals + 1), fmt::format("--only {}", axis.name), files));
  }
  return filters;
}

// Whether the flags could be why a config's values for this axis meet no case: they replace those values, or
// change where the axis applies.
bool flags_explain(const Settings& flags, const AxisValues& values) {
  return std::ranges::any_of(flags, [&](const AxisValues& flag) {
    return flag.axis == values.axis || flag.axis->governs ||
           std::ranges::count(flag.axis->replaces, values.axis->name) > 0;
  });
}

// Which backends there are differs by machine, so such values may meet no case here.
bool tunes_a_backend(const AxisValues& values) { return values.axis->role == Axis::Role::Tuning; }

[[noreturn]] void refuse_unused(const AxisValues& values, std::string_view scope) {
  throw InputError("{}: '{}' applies to no case of this {}; docs/config.md says where each axis applies",
                   values.place, values.axis->name, scope);
}

// A flag that made several cases of each of a job's calls would add them all to its total.
void check_weight(const AxisValues* calls, const Settings& flags) {
  if (calls == nullptr) return;
  if (calls->setters.size() > 1) throw InputError(calls->place + ": a sweep has one weight");
  for (const AxisValues& values : flags) {
    if (values.setters.size() > 1 && !values.axis->says_how() && !sets(flags, *calls->axis)) {
      throw InputError("{}: several values would all count towards one job's total; run them one at a time",
                       values.place);
    }
  }
}

// Flags may take away what an expectation selects, so what the plan lacks is sought in the config alone.
void check_expectations(const Config& config, const Settings& built_in, int ranks, const Plan& plan) {
  if (config.expectations.empty()) return;
  std::vector<const Case*> cases;
  for (const PlannedCase& planned : plan.cases) cases.push_back(&planned.spec);
  const auto is_checked = [&](const Expectation& each) { return !unchecked_part(each, cases); };
  if (std::ranges::all_of(config.expectations, is_checked)) return;

  Planner unflagged(ranks, built_in, {}, Planner::Rules::Waived);  // a flag may be what makes a case valid
  for (const Sweep& sweep : config.sweeps)
    unflagged.add_sweep(overlay({&built_in, &config.defaults, &sweep.settings}), sweep.place);
  for (const Case& c : unflagged.cases()) cases.push_back(&c);
  for (const Expectation& expectation : config.expectations) {
    if (const auto message = unchecked_part(expectation, cases)) throw InputError(*message);
  }
}

bool only_ends_overlap(const AxisValues& flag) {
  Case c{.beside = Gemms()};
  flag.setters.front()(c);
  return flag.setters.size() == 1 && !c.beside;
}

// A step's groups are those of its own rank count. A part of it may still be of use on another.
StepInfo step_as_run(StepInfo step, const SweepRequest& request, const Settings& flags, int ranks) {
  if (ranks != step.ranks) {
    step.altered = fmt::format("its plan is for {}, not {}", counted(step.ranks, "rank"), ranks);
    if (request.only.empty())
      throw InputError("{}: {}; --only can choose a part of it to run here", request.config_path,
                       step.altered);
  }
  for (const AxisValues& flag : flags) {
    if (only_ends_overlap(flag)) {
      step.plan += ", with --beside none";
    } else if (flag.axis->role == Axis::Role::Lead || flag.axis->role == Axis::Role::Call ||
               flag.axis->name == "calls") {
      step.altered = fmt::format("{} changed its calls", flag.place);
    }
  }
  return step;
}

}  // namespace

Plan make_plan(const SweepRequest& request, const Platform& platform, const ReadFile& read) {
  const ReadFile given_text = [&](const std::filesystem::path& /*path*/) { return request.config_text; };
  const Config config =
      request.config_path.empty()
          ? Config{"run", {}, {Sweep{}}, {}}
          : read_config(request.config_path, request.config_text.empty() ? read : given_text);
  FilesUnder files({}, read);
  Settings flags;
  for (const auto& [name, list] : request.flags) {
    flags.push_back(flag_values(find_axis(name), list, "--" + name, files));
  }
  std::optional<StepInfo> step;
  if (config.step) step = step_as_run(*config.step, request, flags, platform.ranks);
  const Settings built_in = built_in_values(platform, files);
  Planner planner(platform.ranks, built_in, filters_of(request, files));
  for (const Sweep& sweep : config.sweeps) {
    const Choices choices = overlay({&built_in, &config.defaults, &sweep.settings, &flags});
    check_weight(choices[position_of(&find_axis("calls"))], flags);
    planner.add_sweep(choices, sweep.place);
    for (const AxisValues& values : sweep.settings) {
      if (!planner.used(values) && !tunes_a_backend(values) && !flags_explain(flags, values))
        refuse_unused(values, "sweep");
    }
  }
  for (const AxisValues& values : flags) {
    if (!planner.used(values) && (!tunes_a_backend(values) || sets(flags, find_axis("backend"))))
      refuse_unused(values, "run");
  }
  check_environments(planner.cases());
  Plan plan{config.name, config.json, planner.finish(), step};
  if (plan.cases.empty()) {
    throw InputError("no case is left after --only {}", fmt::join(request.only, " --only "));
  }
  planner.check_rank_count();
  check_expectations(config, built_in, platform.ranks, plan);
  for (const Expectation& expectation : config.expectations) {
    for (PlannedCase& planned : plan.cases) {
      if (passes_all(planned.spec, expectation.where)) planned.limits.tighten(expectation.limits);
    }
  }
  if (!request.every_environment) keep_own_environment(plan.cases, request.answer_folder);
  return plan;
}

}  // namespace ringside
