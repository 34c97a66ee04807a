#include "bench/backends/nccl_ep/nccl_ep_exchange.hpp"

#include <deque>

#include "bench/backends/nccl_ep/nccl_ep_limits.hpp"
#include "bench/ops/expert/expert.hpp"

namespace ringside {
namespace {

class NcclEpExchange : public Operation {
 public:
  NcclEpExchange(const Request& request, NcclEpContext context)
      : context_(std::move(context)),
        shape_(std::get<ExpertWork>(request.work).shape),
        stream_(request.device.stream()),
        in_graph_(request.spec.sampling.graph),
        candidates_(choose_candidates(request.spec, {Algorithm::Direct}, {Algorithm::Direct})) {
    describe_tensors();
  }

  [[nodiscard]] std::byte* slots() const override { return context_.memory; }
  [[nodiscard]] std::vector<Algorithm> candidates() const override { return candidates_; }
  [[nodiscard]] Fields resolved() const override { return context_.resolved; }

  // Outside a graph, its high-throughput dispatch waits on the host for the count of rows.
  [[nodiscard]] size_t calls_ahead() const override {
    return is_high_throughput(shape_) && !in_graph_ ? 0 : SIZE_MAX;
  }

  // A model has new routing at every layer, so taking it in is part of the dispatch. The workload takes one
  // slot.
  void enqueue(size_t step, size_t /*slot_offset*/) override {
    const NcclEpLibrary& library = context_.library;
    if (step == kCombine) {
      context_.nccl.check(library.combine(context_.handle, &results_, &combined_, nullptr, stream_),
                          "combining");
      return;
    }
    const bool counts_first = is_high_throughput(shape_);
    context_.nccl.check(library.route(context_.handle, ids_, counts_first ? &counts_ : nullptr, stream_),
                        "routing tokens");
    context_.nccl.check(library.dispatch(context_.handle, &inputs_, &outputs_,
                                         counts_first ? nullptr : &counts_, nullptr, stream_),
                        "dispatching");
  }

 private:
  struct Tensor {
    std::vector<size_t> sizes;
    EpTensor description;
  };

  EpTensor* tensor(size_t offset, DataType type, const std::vector<int>& sizes) {
    Tensor& made = tensors_.emplace_back(Tensor{{sizes.begin(), sizes.end()}, {}});
    made.description = {.dimensions = static_cast<unsigned>(sizes.size()),
                        .type = NcclLibrary::type_code(type),
                        .data = context_.memory + offset,
                        .sizes = made.sizes.data()};
    return &made.description;
  }

  // With an entry of `width` for each row.
  EpTensor* tensor_by_row(size_t offset, DataType type, int width) {
    if (shape_.by_expert())
      return tensor(offset, type, {shape_.local_experts, shape_.rows_per_expert(), width});
    if (is_high_throughput(shape_)) return tensor(offset, type, {shape_.rows_per_expert(), width});
    return tensor(offset, type, {shape_.ranks, shape_.capacity, width});
  }

  // In a window, peers reach the rows where they lie, and the library makes no copy of them.
  EpTensor* rows_at(size_t offset) {
    EpTensor* rows = tensor_by_row(offset, DataType::Bf16, shape_.hidden);
    if (context_.window == nullptr) return rows;
    rows->data = nullptr;
    rows->window = context_.window;
    rows->window_offset = offset;
    return rows;
  }

  void describe_tensors() {
    const kernels::ExpertTensors at = place_tensors(shape_);
    EpTensor* weights = tensor(at.weights, DataType::F32, {shape_.tokens, shape_.top_k});
    ids_ = tensor(at.ids, DataType::I64, {shape_.tokens, shape_.top_k});
    inputs_.tokens = tensor(at.tokens, DataType::Bf16, {shape_.tokens, shape_.hidden});
    outputs_.rows = rows_at(at.rows);
    results_.rows = rows_at(at.results);
    combined_.rows = tensor(at.combined, DataType::Bf16, {shape_.tokens, shape_.hidden});
    if (shape_.layout == ExpertLayout::RankMajor) {
      counts_.by_source = tensor(at.rank_counts, DataType::I32, {shape_.ranks});
    } else {
      counts_.by_expert = tensor(at.expert_counts, DataType::I32, {shape_.local_experts});
    }
    if (shape_.by_expert()) {
      combined_.weights = weights;
    } else {
      inputs_.weights = weights;
      outputs_.weights = tensor_by_row(at.row_weights, DataType::F32, shape_.top_k);
      outputs_.ids =
          tensor_by_row(at.row_ids, is_high_throughput(shape_) ? DataType::I64 : DataType::I32, shape_.top_k);
    }
  }

  NcclEpContext context_;
  kernels::ExpertShape shape_;
  kernels::Stream stream_;
  bool in_graph_;
  std::vector<Algorithm> candidates_;
  std::deque<Tensor> tensors_;  // the rest point into it
  EpTensor* ids_ = nullptr;
  EpCounts counts_;
  EpDispatchInputs inputs_;
  EpDispatchOutputs outputs_;
  EpCombineTensors results_;
  EpCombineTensors combined_;
};

}  // namespace

std::unique_ptr<Operation> make_nccl_ep_exchange(const Request& request, NcclEpContext context) {
  return std::make_unique<NcclEpExchange>(request, std::move(context));
}

}  // namespace ringside
