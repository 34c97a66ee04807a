#include "bench/results/write_step.hpp"

#include <numeric>

#include "bench/analysis/step/step.hpp"
#include "bench/config/data_files.hpp"
#include "bench/config/plan.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/step_output.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

// The model keeps its share of layers with experts, and at least one.
void set_layers(Transformer& model, int64_t layers) {
  if (model.experts)
    model.experts->layers =
        std::max<int64_t>(1, (model.experts->layers * layers + model.layers / 2) / model.layers);
  model.layers = layers;
}

ParallelPlan settled_plan(const StepRequest& request) {
  ParallelPlan plan = request.plan;
  if (!request.ranks) {
    if (!request.names_data) plan.data = plan.expert / std::gcd(plan.expert, plan.context);
    return plan;
  }
  const int64_t one_copy = plan.tensor * plan.context * plan.pipeline;
  if (*request.ranks % one_copy != 0)
    throw InputError("--tp, --cp and --pp take {} ranks, which do not divide --ranks {}", one_copy,
                     *request.ranks);
  if (request.names_data && plan.data != *request.ranks / one_copy)
    throw InputError("--ranks {} leaves room for --dp {}, not {}", *request.ranks, *request.ranks / one_copy,
                     plan.data);
  plan.data = *request.ranks / one_copy;
  return plan;
}

}  // namespace

void write_step(const StepRequest& request, const Console& console) {
  const bool is_file = names_a_file(request.model) || std::filesystem::is_directory(request.model);
  const std::array inputs{is_file ? model_file_of(request.model) : ""};
  if (request.config) check_new_file("--out", *request.config, inputs, request.overwrite);
  Transformer model =
      is_file ? transformer_from_file(read_file(inputs[0]), inputs[0]) : built_in_model(request.model);
  if (request.layers) set_layers(model, *request.layers);

  const PlannedStep step = step_of(model, settled_plan(request));
  const std::string text =
      step_to_config(step, std::filesystem::path(request.config.value_or("step")).stem());
  // A model may be past what an operation takes, and a cluster is the wrong place to learn that.
  make_plan({.config_path = "the step's config", .config_text = text},
            {step.info.ranks, {BackendKind::Mpi, BackendKind::Local}}, {});
  console.out << step_to_table(step) << std::flush;
  if (!request.config) return;
  write_file(*request.config, text);
  console.out << fmt::format("# {} is written; run it on {}\n", *request.config,
                             counted(step.info.ranks, "rank"));
}

}  // namespace ringside
