#include <iostream>

#include "bench/cli/command.hpp"
#include "bench/results/write_step.hpp"

namespace ringside {
namespace {

struct WholeFlag {
  const char* name;
  const char* help;
  int64_t ParallelPlan::*member;
  int64_t most;
};

constexpr std::array<WholeFlag, 8> kWholeFlags{{
    {"--sequence", "tokens in a sequence; in decode, those so far", &ParallelPlan::sequence, 1 << 24},
    {"--micro-batch", "sequences in a micro-batch [1]", &ParallelPlan::micro_batch, 1 << 16},
    {"--micro-batches", "micro-batches in a step [1]", &ParallelPlan::micro_batches, 1 << 16},
    {"--tp", "tensor parallelism [1]", &ParallelPlan::tensor, 1 << 16},
    {"--pp", "pipeline parallelism [1]", &ParallelPlan::pipeline, 1 << 16},
    {"--dp", "data parallelism [what --ranks leaves, or the least that --ep needs]", &ParallelPlan::data,
     1 << 24},
    {"--cp", "context parallelism, as a ring [1]", &ParallelPlan::context, 1 << 16},
    {"--ep", "expert parallelism, among the ranks of --dp and --cp [1]", &ParallelPlan::expert, 1 << 16},
}};

DataType parse_gradient_type(const std::string& text) {
  return index_of_name("type", text, name_list("f32", "bf16")) == 0 ? DataType::F32 : DataType::Bf16;
}

class StepCommand : public Command {
 public:
  StepCommand() : Command("step", "Turn a model and a parallel plan into a config that measures one step") {}

  std::vector<Option> options() override {
    std::vector<Option> all{
        {"--model", "NAME_OR_FILE", "a built-in model, or a Hugging Face config.json", &model_, true}};
    for (size_t i = 0; i < kWholeFlags.size(); ++i) {
      const WholeFlag& flag = kWholeFlags[i];
      all.push_back({flag.name, "N", flag.help, &wholes_[i], flag.member == &ParallelPlan::sequence});
    }
    all.insert(
        all.end(),
        {{"--ranks", "N", "the job's ranks, which the plan must fill", &ranks_},
         {"--sequence-parallel", "", "split the tokens among the tensor group between its blocks",
          &request_.plan.sequence_parallel},
         {"--keep-gathered", "", "with that, keep a block's input for the backward pass, as PyTorch does",
          &request_.plan.keeps_gathered},
         {"--fsdp", "", "gather each layer's weights for each pass", &fsdp_},
         {"--distributed-optimizer", "", "reduce_scatter the gradients, and all_gather the weights",
          &optimizer_},
         {"--gradient-dtype", "TYPE", "f32 or bf16 [f32; with --fsdp, bf16]", &gradients_},
         {"--no-overlap", "", "run no call beside GEMMs", &no_overlap_},
         {"--phase", "PHASE", "train, prefill or decode [train]", &phase_},
         {"--layers", "N", "in place of the model's own number", &layers_},
         {"--out", "CONFIG", "the config to write; without it, only the calls are printed", &request_.config},
         {"--overwrite", "", "replace a file that is already there", &request_.overwrite}});
    return all;
  }

  ExitCode run() override {
    ParallelPlan& plan = request_.plan;
    for (size_t i = 0; i < kWholeFlags.size(); ++i) {
      const WholeFlag& flag = kWholeFlags[i];
      const std::optional<std::string>& given = wholes_[i];
      if (!given) continue;
      plan.*flag.member = whole_option(flag.name, *given, 1, flag.most);
      request_.names_data |= flag.member == &ParallelPlan::data;
    }
    if (fsdp_ && optimizer_)
      throw InputError("--fsdp already divides the optimizer; leave out --distributed-optimizer");
    if (fsdp_) plan.sharding = Sharding::Everything;
    if (optimizer_) plan.sharding = Sharding::Optimizer;
    plan.gradients = usual_gradients(plan.sharding);
    if (gradients_) plan.gradients = parse_option("--gradient-dtype", *gradients_, parse_gradient_type);
    plan.overlaps = !no_overlap_;
    if (phase_) plan.phase = parse_enum<StepPhase>("phase", *phase_);
    if (ranks_) request_.ranks = whole_option("--ranks", *ranks_, 1, 1 << 24);
    if (layers_) request_.layers = whole_option("--layers", *layers_, 1, 4096);
    request_.model = model_.value_or("");
    write_step(request_, {std::cout, std::cerr});
    return ExitCode::Ok;
  }

 private:
  StepRequest request_;
  std::array<std::optional<std::string>, kWholeFlags.size()> wholes_;
  std::optional<std::string> model_, ranks_, gradients_, phase_, layers_;
  bool fsdp_ = false;
  bool optimizer_ = false;
  bool no_overlap_ = false;
};

}  // namespace

std::unique_ptr<Command> make_step_command() { return std::make_unique<StepCommand>(); }

}  // namespace ringside
