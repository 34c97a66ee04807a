#include "bench/analysis/step/step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/analysis/step/call_list.hpp"
#include "bench/analysis/step/layers.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr double kMostRanks = 1 << 24;
constexpr double kMostTokensInAStep = 1e12;

double real(int64_t count) { return static_cast<double>(count); }

void check_plan(const ParallelPlan& plan) {
  if (real(plan.tensor) * real(plan.replicas()) * real(plan.pipeline) > kMostRanks)
    throw InputError("the plan has over {:.0f} ranks", kMostRanks);
  if (real(plan.tokens()) * real(plan.replicas()) * real(plan.micro_batches) > kMostTokensInAStep)
    throw InputError("the step has over {:g} tokens", kMostTokensInAStep);
  if (plan.replicas() % plan.expert != 0) {
    throw InputError(
        "--ep {} does not divide the {} ranks of --dp and --cp, among which the experts are spread",
        plan.expert, plan.replicas());
  }
  if (!plan.trains() && plan.sharding != Sharding::Nothing)
    throw InputError("--fsdp and --distributed-optimizer are for training, not {}", name_of(plan.phase));
  if (plan.phase == StepPhase::Decode && (plan.context > 1 || plan.sequence_parallel))
    throw InputError(
        "decode takes one token of each sequence, which --cp and --sequence-parallel cannot divide");
  if (plan.keeps_gathered && !plan.sequence_parallel)
    throw InputError("--keep-gathered needs --sequence-parallel");
  if (plan.sequence % plan.context != 0)
    throw InputError("--cp {} does not divide a sequence of {}", plan.context, plan.sequence);
  if (plan.sequence_parallel && plan.sequence / plan.context % plan.tensor != 0) {
    throw InputError("--sequence-parallel: --tp {} does not divide a rank's {} tokens of a sequence",
                     plan.tensor, plan.sequence / plan.context);
  }
}

class StepWriter {
 public:
  StepWriter(const Transformer& model, const ParallelPlan& plan)
      : model_(model), plan_(plan), shard_(shard_of(model, plan)), list_(plan, model.hidden) {}

  std::vector<StepCall> write() {
    for (const Layers& layers : shard_.layers) add_tensor_calls(layers);
    add_tensor_ends();
    add_context_calls();
    for (const Layers& layers : shard_.layers) add_expert_calls(layers);
    if (plan_.sharding == Sharding::Everything) {
      add_sharded_layers();
    } else if (plan_.trains()) {
      add_gradient_buckets();
    }
    add_pipeline_calls();
    for (const Layers& layers : shard_.layers) add_gemms(layers);
    add_products(output_tokens(), shard_.output, micro_batches_ / stages_);
    return list_.calls();
  }

  // The products of queries, keys and values, over those of the weights.
  [[nodiscard]] double attention_share() const {
    return attention_flop() * real(model_.layers) / stages_ / forward_flop();
  }

 private:
  // ---- Sizes, on one rank and for one micro-batch

  // Between the tensor group's blocks. With sequence parallelism each of its ranks has a part.
  [[nodiscard]] int64_t own_tokens() const {
    return plan_.tokens() / (plan_.sequence_parallel ? plan_.tensor : 1);
  }

  // Serving needs the next token's odds only at the end of each sequence.
  [[nodiscard]] int64_t output_tokens() const { return plan_.trains() ? plan_.tokens() : plan_.micro_batch; }

  [[nodiscard]] int64_t rows_of(const Linear& linear) const {
    return linear.is_split ? plan_.tokens() : own_tokens();
  }

  // With even routing, as many rows reach a rank's experts as its tensor group sends out.
  [[nodiscard]] double expert_rows(const Layers& layers) const {
    return real(plan_.tokens()) * real(layers.top_k);
  }

  [[nodiscard]] double forward_flop(const Layers& layers) const {
    double flop = 0;
    for (const Linear& linear : layers.linears) flop += 2 * real(rows_of(linear)) * linear.parameters();
    for (const Linear& linear : layers.expert) flop += 2 * expert_rows(layers) * linear.parameters();
    return flop;
  }

  [[nodiscard]] double forward_flop() const {
    double flop = 2 * real(output_tokens()) * shard_.output.parameters() / stages_;
    for (const Layers& layers : shard_.layers) flop += layers.count * forward_flop(layers);
    return flop;
  }

  // Of one layer, forward. A token sees half of its sequence in the mean, or in decode all of it.
  [[nodiscard]] double attention_flop() const {
    const Attention& attention = model_.attention;
    const double seen = real(plan_.sequence) / (plan_.phase == StepPhase::Decode ? 1 : 2);
    return 2 * real(plan_.tokens()) * seen *
           real(attention.heads / plan_.tensor * (attention.head_width + attention.value_width()));
  }

  // ---- Tensor parallelism

  // A block takes whole tokens and gives partial sums, and its backward pass does the same.
  void add_blocks(double blocks) {
    if (plan_.sequence_parallel) {
      // The backward pass also gathers the block's input again, where each rank kept only its part.
      const double again = plan_.trains() && !plan_.keeps_gathered ? 1 : 0;
      list_.add(tensor_, {Op::AllGather, activation_, blocks * (passes_ + again)});
      list_.add(tensor_, {Op::ReduceScatter, activation_, blocks * passes_});
    } else {
      list_.add(tensor_, {Op::AllReduce, activation_, blocks * passes_});
    }
  }

  // A layer's blocks are its attention and its MLP. With sequence parallelism, experts gather their own rows.
  void add_tensor_calls(const Layers& layers) {
    const double runs = layers.count * micro_batches_;
    add_blocks(layers.has_mlp || !plan_.sequence_parallel ? 2 * runs : runs);
    if (!plan_.sequence_parallel || layers.expert.empty()) return;
    const double elements = expert_rows(layers) * real(layers.expert.front().inputs);
    list_.add(tensor_, {Op::AllGather, elements, runs * passes_});
    list_.add(tensor_, {Op::ReduceScatter, elements, runs * passes_});
  }

  // The embedding and the output layer are split by vocabulary. Only one stage has each.
  void add_tensor_ends() {
    const double runs = micro_batches_ / stages_;
    if (!plan_.trains()) {
      list_.add(tensor_, {plan_.sequence_parallel ? Op::ReduceScatter : Op::AllReduce, activation_, runs});
      if (plan_.sequence_parallel) list_.add(tensor_, {Op::AllGather, activation_, runs});
      list_.add(tensor_,
                {Op::AllGather, real(output_tokens()) * real(shard_.output.outputs * plan_.tensor), runs});
      return;
    }
    add_blocks(runs);  // the embedding's sum and the output layer's input are the halves of one block
    // The loss needs each token's largest logit, its target's logit and its sum of exponentials.
    list_.add(tensor_, {Op::AllReduce, real(plan_.tokens()), 3 * runs, DataType::F32});
    if (!plan_.sequence_parallel) return;
    // Each rank has the gradients of the unsplit weights, the last norm among them, from its own tokens.
    double unsplit = real(model_.hidden) / stages_;
    for (const Layers& layers : shard_.layers) unsplit += layers.count * layers.unsplit_parameters();
    list_.add(tensor_, {Op::AllReduce, unsplit, 1, plan_.gradients});
  }

  // ---- Context, expert and pipeline parallelism

  // Keys and values go round a ring, beside the attention to those in hand. Backward, their gradients go too.
  void add_context_calls() {
    const RankGroup ring{Parallelism::Context, plan_.context, plan_.tensor};
    const double sends = real(plan_.context - 1) * real(model_.layers) / stages_ * micro_batches_;
    const double elements = real(plan_.tokens()) * real(key_value_width(model_.attention, plan_.tensor));
    const double flop = attention_flop() / real(plan_.context);
    list_.add(ring, {.op = Op::SendRecv, .elements = elements, .calls = sends, .beside_flop = flop});
    if (plan_.trains())
      list_.add(ring,
                {.op = Op::SendRecv, .elements = 2 * elements, .calls = sends, .beside_flop = 2 * flop});
  }

  void add_expert_calls(const Layers& layers) {
    if (layers.expert.empty() || !model_.experts) return;
    list_.add_exchange({Parallelism::Expert, plan_.expert, plan_.tensor}, model_.experts->exchange,
                       own_tokens(), layers.count * micro_batches_ * passes_);
  }

  // There is one boundary fewer than there are stages.
  void add_pipeline_calls() {
    list_.add({Parallelism::Pipeline, plan_.pipeline, plan_.tensor * plan_.replicas()},
              {Op::SendRecv, real(own_tokens()) * real(model_.hidden),
               passes_ * micro_batches_ * (stages_ - 1) / stages_});
  }

  // ---- Data parallelism

  // Weights that the same ranks have copies of.
  struct Copies {
    RankGroup group;
    double parameters;
  };

  // Fewer ranks have a copy of an expert, unless each has all of them.
  [[nodiscard]] std::vector<Copies> copies_of(double dense, double experts) const {
    if (plan_.expert == 1) return {{replicas_, dense + experts}};
    std::vector<Copies> copies{{replicas_, dense}};
    if (experts > 0)
      copies.push_back(
          {{Parallelism::Data, plan_.replicas() / plan_.expert, plan_.tensor * plan_.expert}, experts});
    return copies;
  }

  // Gradients leave in buckets during the last micro-batch's backward pass, which takes twice the arithmetic
  // of the forward one. A divided optimizer's weights come back during the first forward pass. The bucket at
  // the end has nothing to hide behind.
  void add_gradient_buckets() {
    double dense = shard_.end_parameters;
    double experts = 0;
    for (const Layers& layers : shard_.layers) {
      dense += layers.count * layers.dense_parameters();
      experts += layers.count * layers.expert_parameters();
    }
    const double fullest = std::max(40e6, 1e6 * real(plan_.replicas()));
    for (const Copies& copies : copies_of(dense, experts)) {
      const double buckets = std::ceil(copies.parameters / fullest);
      const double each = copies.parameters / buckets;
      const double flop = forward_flop() * each / (dense + experts);
      const auto add = [&](Op op, DataType dtype, double beside_flop) {
        list_.add(copies.group, {op, each, buckets - 1, dtype, beside_flop});
        list_.add(copies.group, {op, each, 1, dtype});
      };
      add(plan_.sharding == Sharding::Optimizer ? Op::ReduceScatter : Op::AllReduce, plan_.gradients,
          2 * flop);
      if (plan_.sharding == Sharding::Optimizer) add(Op::AllGather, DataType::Bf16, flop);
    }
  }

  // A layer's weights are gathered beside its neighbour's forward pass. They are gathered again, and its
  // gradients shared out, each beside half of a backward pass. The model's ends stay gathered between the
  // passes, and have nothing to hide behind.
  void add_sharded_layers() {
    for (const Layers& layers : shard_.layers) {
      const double runs = layers.count * micro_batches_;
      const double all = layers.dense_parameters() + layers.expert_parameters();
      for (const auto& [group, parameters] :
           copies_of(layers.dense_parameters(), layers.expert_parameters())) {
        const double flop = forward_flop(layers) * parameters / all;
        list_.add(group, {Op::AllGather, parameters, 2 * runs, DataType::Bf16, flop});
        list_.add(group, {Op::ReduceScatter, parameters, runs, plan_.gradients, flop});
      }
    }
    list_.add(replicas_, {Op::AllGather, shard_.end_parameters, micro_batches_});
    list_.add(replicas_, {Op::ReduceScatter, shard_.end_parameters, micro_batches_, plan_.gradients});
  }

  // ---- Compute

  // The forward product, and those that give the gradients of its input and of its weights.
  void add_products(int64_t rows, const Linear& linear, double runs) {
    list_.add_gemm(rows, linear.outputs, linear.inputs, runs);
    if (!plan_.trains()) return;
    list_.add_gemm(rows, linear.inputs, linear.outputs, runs);
    list_.add_gemm(linear.outputs, linear.inputs, rows, runs);
  }

  void add_gemms(const Layers& layers) {
    const double runs = layers.count * micro_batches_;
    for (const Linear& linear : layers.linears) add_products(rows_of(linear), linear, runs);
    if (layers.expert.empty()) return;
    // With fewer rows than experts, only some of those work.
    const int64_t rows = std::max<int64_t>(1, std::llround(expert_rows(layers) / real(layers.local_experts)));
    for (const Linear& linear : layers.expert)
      add_products(rows, linear, runs * expert_rows(layers) / real(rows));
  }

  const Transformer& model_;
  const ParallelPlan& plan_;
  const Shard shard_;
  StepCalls list_;
  const double stages_ = real(plan_.pipeline);
  const double micro_batches_ = real(plan_.micro_batches);
  const double passes_ = plan_.trains() ? 2 : 1;
  const double activation_ = real(plan_.tokens()) * real(model_.hidden);  // in elements
  const RankGroup tensor_{Parallelism::Tensor, plan_.tensor, 1};
  const RankGroup replicas_{Parallelism::Data, plan_.replicas(), plan_.tensor};
};

// "tp=8 pp=4 dp=4, 32 micro-batches of 1 x 8192 tokens"
std::string describe(const ParallelPlan& plan) {
  std::vector<std::string> words;
  for (const auto& [name, degree] : {std::pair{"tp", plan.tensor},
                                     {"cp", plan.context},
                                     {"ep", plan.expert},
                                     {"dp", plan.data},
                                     {"pp", plan.pipeline}}) {
    if (degree > 1) words.push_back(fmt::format("{}={}", name, degree));
  }
  if (words.empty()) words.emplace_back("one rank");
  if (plan.sequence_parallel) words.emplace_back("sequence-parallel");
  if (plan.keeps_gathered) words.emplace_back("keep-gathered");
  if (plan.sharding == Sharding::Optimizer) words.emplace_back("distributed-optimizer");
  if (plan.sharding == Sharding::Everything) words.emplace_back("fsdp");
  if (plan.trains() && plan.gradients != usual_gradients(plan.sharding))
    words.push_back(fmt::format("gradient-dtype={}", name_of(plan.gradients)));
  if (!plan.overlaps) words.emplace_back("no-overlap");
  return fmt::format("{}, {} micro-batch{} of {} x {} tokens", fmt::join(words, " "), plan.micro_batches,
                     plan.micro_batches == 1 ? "" : "es", plan.micro_batch, plan.sequence);
}

std::vector<std::string> left_out_of(const Transformer& model, const ParallelPlan& plan,
                                     double attention_share) {
  std::vector<std::string> parts{
      fmt::format("attention itself, which over whole sequences is {:.0f}% more arithmetic",
                  100 * attention_share),
      plan.trains() ? "norms, activations, the optimizer and any recomputing"
                    : "norms, activations, sampling and the cache of keys and values"};
  if (model.experts)
    parts.emplace_back("uneven routing, and the gain from running a layer's experts as one GEMM");
  if (plan.pipeline > 1)
    parts.emplace_back("interleaved schedules, and stages that take longer than the mean");
  if (plan.pipeline > 1 && plan.trains() && model.tied)
    parts.emplace_back("the sum of the tied embedding's gradients between the first stage and the last");
  parts.insert(parts.end(), model.left_out.begin(), model.left_out.end());
  return parts;
}

}  // namespace

PlannedStep step_of(const Transformer& model, const ParallelPlan& plan) {
  check_plan(plan);
  const int64_t parameters = parameters_of(model);
  StepWriter writer(model, plan);
  PlannedStep step;
  step.calls =
      writer.write();  // in one initializer with `info`, GCC 12 would destroy that twice if this threw
  step.info = {.model = model.name,
               .phase = std::string(name_of(plan.phase)),
               .plan = describe(plan),
               .parameters = parameters,
               .sequence = plan.sequence,
               .ranks = static_cast<int>(plan.ranks()),
               .tokens = plan.tokens() * plan.replicas() * plan.micro_batches,
               .bubble = real(plan.pipeline - 1) / real(plan.micro_batches),
               .left_out = left_out_of(model, plan, writer.attention_share())};
  for (const StepCall& call : step.calls) step.info.calls += call.calls;
  return step;
}

}  // namespace ringside
