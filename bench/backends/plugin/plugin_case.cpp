#include "bench/backends/plugin/plugin_library.hpp"

#include <algorithm>

namespace ringside {
namespace {

template <class Enum>
constexpr int32_t code_of(Enum value) {
  return static_cast<int32_t>(value);
}

template <class... Enum>
constexpr bool count_from_zero(Enum... values) {
  int32_t next = 0;
  return ((code_of(values) == next++) && ...);
}

// The interface's constants never change, so an enumeration that is reordered needs a table here.
static_assert(count_from_zero(Op::AllReduce, Op::AllGather, Op::ReduceScatter, Op::Broadcast, Op::Reduce,
                              Op::AllToAll, Op::AllToAllV, Op::Gather, Op::Scatter, Op::SendRecv, Op::Barrier,
                              Op::ExpertParallel));
static_assert(count_from_zero(DataType::F32, DataType::F64, DataType::F16, DataType::Bf16, DataType::Fp8E4m3,
                              DataType::Fp8E5m2, DataType::I8, DataType::U8, DataType::I32, DataType::U32,
                              DataType::I64, DataType::U64));
static_assert(count_from_zero(ReduceOp::Sum, ReduceOp::Prod, ReduceOp::Min, ReduceOp::Max, ReduceOp::Avg));
static_assert(count_from_zero(Memory::Device, Memory::Host));
static_assert(count_from_zero(ExpertLayout::ExpertMajor, ExpertLayout::RankMajor, ExpertLayout::Flat));
static_assert(count_from_zero(ScaleRule::Exact, ScaleRule::PowerOfTwo));
static_assert(count_from_zero(CombineMode::RankLocalReduce, CombineMode::DirectSend));

}  // namespace

PluginCase::PluginCase(const Request& request, const Machine& machine, const ringside_team* team)
    : view_{.struct_size = sizeof view_,
            .team = team,
            .op = code_of(request.spec.op),
            .memory = code_of(request.spec.memory),
            .buffer_bytes = request.slots_bytes} {
  if (const auto* experts = std::get_if<ExpertWork>(&request.work)) {
    describe_experts(experts->shape);
  } else {
    describe_collective(std::get<CollectiveShape>(request.work));
  }
  if (request.spec.memory == Memory::Host) return;
  Gpu& gpu = *machine.gpu();
  view_.timeout_ns = gpu.patience_ns();
  view_.stream = gpu.stream();
  view_.missing_rank = gpu.missing_rank();
  view_.blocks =
      request.spec.tuning.blocks > 0 ? request.spec.tuning.blocks : std::max(machine.sms_per_rank(), 1);
  view_.graph = request.spec.sampling.graph ? 1 : 0;
}

void PluginCase::describe_collective(const CollectiveShape& shape) {
  const Case& c = shape.spec();
  const int rank = shape.rank();
  input_ = shape.input_offset(rank);
  output_ = shape.output_offset(rank);
  if (shape.sends_from_a_copy()) scratch_ = shape.send_offset(rank);
  collective_ = {.struct_size = sizeof collective_,
                 .dtype = code_of(c.dtype),
                 .element_bytes = static_cast<int32_t>(size_of(c.dtype)),
                 .reduce_op = code_of(shape.params().reduce_op),
                 .root = shape.params().root,
                 .in_place = shape.params().in_place ? 1 : 0,
                 .count = shape.count(),
                 .input_count = shape.input_count(rank),
                 .output_count = shape.output_count(rank)};
  view_.collective = &collective_;
  if (c.op != Op::AllToAllV) return;
  for (const Piece& piece : shape.pieces_from(rank)) {
    send_counts_.push_back(piece.count);
    send_offsets_.push_back(piece.source_index);
  }
  for (const Piece& piece : shape.pieces_to(rank)) {
    receive_counts_.push_back(piece.count);
    receive_offsets_.push_back(piece.output_index);
  }
  collective_.send_counts = send_counts_.data();
  collective_.send_offsets = send_offsets_.data();
  collective_.receive_counts = receive_counts_.data();
  collective_.receive_offsets = receive_offsets_.data();
}

void PluginCase::describe_experts(const kernels::ExpertShape& shape) {
  offsets_ = place_tensors(shape);
  experts_ = {.struct_size = sizeof experts_,
              .tokens = shape.tokens,
              .capacity = shape.capacity,
              .hidden = shape.hidden,
              .experts = shape.experts,
              .local_experts = shape.local_experts,
              .top_k = shape.top_k,
              .layout = code_of(shape.layout),
              .dispatch_dtype = shape.fp8() ? RINGSIDE_FP8_E4M3 : RINGSIDE_BF16,
              .scales = code_of(shape.scales),
              .combine = code_of(shape.combine)};
  view_.experts = &experts_;
}

ringside_buffers PluginCase::buffers(std::byte* slot) const {
  return {sizeof(ringside_buffers), slot + input_, slot + output_, scratch_ ? slot + *scratch_ : nullptr};
}

ringside_tensors PluginCase::tensors(std::byte* slot) const {
  using kernels::as;
  const bool by_expert = experts_.layout == RINGSIDE_EXPERT_MAJOR;
  const auto only_if = [slot](bool present, size_t offset) { return present ? slot + offset : nullptr; };
  return {.struct_size = sizeof(ringside_tensors),
          .tokens = as<uint16_t>(slot + offsets_.tokens),
          .ids = as<int64_t>(slot + offsets_.ids),
          .weights = as<float>(slot + offsets_.weights),
          .rows = slot + offsets_.rows,
          .scales = as<float>(only_if(experts_.dispatch_dtype == RINGSIDE_FP8_E4M3, offsets_.scales)),
          .sources = as<int32_t>(slot + offsets_.sources),
          .expert_counts = as<int32_t>(slot + offsets_.expert_counts),
          .segments = as<int32_t>(only_if(by_expert, offsets_.segments)),
          .rank_counts = as<int32_t>(only_if(!by_expert, offsets_.rank_counts)),
          .row_ids = only_if(!by_expert, offsets_.row_ids),
          .row_weights = as<float>(only_if(!by_expert, offsets_.row_weights)),
          .results = as<uint16_t>(slot + offsets_.results),
          .combined = as<uint16_t>(slot + offsets_.combined)};
}

}  // namespace ringside
