// A config and flags, with the files that their axes name, to a plan; and a spec, with the hardware that it
// names; and a model, to the calls of its step.
#include "bench/config/plan.hpp"

#include <set>

#include "bench/analysis/step/step.hpp"
#include "bench/config/criteria_files.hpp"
#include "bench/config/data_files.hpp"
#include "bench/model/errors.hpp"
#include "tests/fuzz/target.hpp"

namespace ringside::fuzz {
namespace {

double combinations(const Settings& settings) {
  double product = 1;
  for (const AxisValues& values : settings) product *= static_cast<double>(values.setters.size());
  return product;
}

// A million cases are allowed, but here they would take minutes and find nothing.
bool is_small(const SweepRequest& request, const ReadFile& read) {
  const Config config = request.config_path.empty() ? Config{} : read_config(request.config_path, read);
  double work = 1;
  for (const Sweep& sweep : config.sweeps) work += combinations(sweep.settings);
  work *= combinations(config.defaults);
  for (const Expectation& expectation : config.expectations) work *= combinations(expectation.where);
  FilesUnder files({}, read);
  const auto count = [&](std::string_view axis, std::string_view list) {
    return combinations({values_from_flag(find_axis(axis), list, "a flag", files)});
  };
  for (const auto& [axis, list] : request.flags) work *= count(axis, list);
  for (const std::string& only : request.only) {
    if (const size_t equals = only.find('='); equals != std::string::npos)
      work *= count(only.substr(0, equals), only.substr(equals + 1));
  }
  return work <= 100;
}

const Target kPlan("plan", [](const Input& input) {
  if (input.others.contains("spec")) {
    Hardware hardware = built_in_hardware();
    add_hardware(hardware, input.text, "hardware");
    const Spec spec = spec_from_json(input.others.at("spec"), "spec", hardware);
    return expect(!spec.gpu || !models_named(hardware, *spec.gpu).empty(), "a spec's GPU is known");
  }
  if (input.others.contains("transformer")) {
    const ParallelPlan plan{.tensor = 2, .context = 2, .data = 2, .pipeline = 2, .sequence = 64};
    for (const StepCall& call :
         step_of(transformer_from_file(input.others.at("transformer"), "model"), plan).calls)
      expect(call.calls > 0, "every call of a step has a weight");
    return;
  }
  SweepRequest request{input.text.empty() ? "" : "config", {}, {}};
  for (const auto& [name, value] : input.flags()) {
    if (name == "only") {
      request.only.push_back(value);
    } else {
      request.flags.emplace_back(name, value);
    }
  }
  const ReadFile read = [&](const std::filesystem::path& path) {
    if (path == "config") return input.text;
    if (!input.others.contains(path)) throw InputError("no such file");
    return input.others.at(path);
  };
  if (!is_small(request, read)) return;
  std::set<std::string> ids;
  for (const PlannedCase& planned :
       make_plan(request, {2, {BackendKind::Peer}, Memory::Device}, read).cases) {
    expect(ids.insert(planned.id).second, "no two cases have one id");
    expect(field_text(case_params(planned.spec), "ranks") == "2", "a case reports its ranks");
  }
});

}  // namespace
}  // namespace ringside::fuzz
