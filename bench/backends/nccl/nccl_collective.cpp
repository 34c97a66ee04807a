#include "bench/backends/nccl/nccl_collective.hpp"

namespace ringside {
namespace {

bool is_fp8(DataType type) { return is_float(type) && size_of(type) == 1; }

bool has_own_call(Op op, const NcclLibrary& library) {
  if (op == Op::AllToAll) return library.all_to_all != nullptr;
  if (op == Op::Gather) return library.gather != nullptr;
  if (op == Op::Scatter) return library.scatter != nullptr;
  return op <= Op::Reduce || op == Op::Barrier;
}

// The first call is never timed, and nor is the next launch where it is captured or warms up. That one
// matters where it is a graph or a group, for which NCCL may choose otherwise.
int untimed_launches(const Case& c) {
  return c.sampling.graph || (c.tuning.fused > 1 && c.sampling.warmup > 0) ? 2 : 1;
}

class NcclCollective : public Operation {
 public:
  // FP8 that is only moved goes as bytes, which every version takes.
  NcclCollective(const CollectiveShape& shape, const NcclContext& context)
      : shape_(shape),
        spec_(shape_.spec()),
        rank_(shape.rank()),
        type_(NcclLibrary::type_code(is_fp8(spec_.dtype) && !reduces(spec_.op) ? DataType::U8 : spec_.dtype)),
        op_(NcclLibrary::op_code(shape.params().reduce_op)),
        context_(context),
        own_call_(has_own_call(spec_.op, context.library)),
        launches_to_log_(context.log == nullptr ? 0 : untimed_launches(spec_)) {
    if (spec_.op == Op::Barrier) context_.resolved.emplace_back("call", "all_reduce of one byte");
    if (own_call_) return;
    context_.resolved.emplace_back("call", "grouped send and receive");
    messages_ = messages_of(shape);
  }

  [[nodiscard]] std::byte* slots() const override { return context_.memory; }
  [[nodiscard]] size_t calls_ahead() const override { return context_.calls_ahead; }
  [[nodiscard]] Fields resolved() const override {
    Fields all = choice_;
    all.insert(all.end(), context_.resolved.begin(), context_.resolved.end());
    return all;
  }

  void enqueue(size_t /*step*/, size_t slot_offset) override {
    std::byte* slot = slots() + slot_offset;
    std::byte* send = slot + shape_.send_offset(rank_);
    if (shape_.sends_from_a_copy())
      context_.gpu.copy(send, slot + shape_.input_offset(rank_), shape_.bytes(shape_.input_count(rank_)));
    const auto issue = [&] {
      if (!own_call_) return context_.exchange(slot, messages_);
      context_.library.check(call(send, slot + shape_.output_offset(rank_)), name_of(spec_.op).data());
    };
    if (in_group_) return issue();
    launch(issue);
  }

  void begin_group() override {
    context_.library.check(context_.library.group_start(), "starting a group");
    in_group_ = true;
  }

  void end_group() override {
    in_group_ = false;
    launch([&] { context_.library.check(context_.library.group_end(), "launching a group"); });
  }

 private:
  template <class Issue>
  void launch(const Issue& issue) {
    if (launches_to_log_ == 0) return issue();
    --launches_to_log_;
    const std::string log = context_.log->during("INIT,TUNING", issue);
    choice_ = chosen_method(log);
    for (auto& field : context_.setup->read_call(log)) choice_.push_back(std::move(field));
  }

  int call(std::byte* send, std::byte* output) const {
    const NcclLibrary& nccl = context_.library;
    const size_t count = shape_.count();
    const int root = shape_.params().root;
    ncclComm* comm = context_.comm;
    const kernels::Stream stream = context_.gpu.stream();
    switch (spec_.op) {
      case Op::AllReduce:
        return nccl.all_reduce(send, output, count, type_, op_, comm, stream);
      case Op::AllGather:
        return nccl.all_gather(send, output, count, type_, comm, stream);
      case Op::ReduceScatter:
        return nccl.reduce_scatter(send, output, count, type_, op_, comm, stream);
      case Op::Broadcast:
        return nccl.broadcast(send, output, count, type_, root, comm, stream);
      case Op::Reduce:
        return nccl.reduce(send, output, count, type_, op_, root, comm, stream);
      case Op::AllToAll:
        return nccl.all_to_all(send, output, count, type_, comm, stream);
      case Op::Gather:
        return nccl.gather(send, output, count, type_, root, comm, stream);
      case Op::Scatter:
        return nccl.scatter(send, output, count, type_, root, comm, stream);
      case Op::Barrier:
        return nccl.all_reduce(send, send, 1, NcclLibrary::type_code(DataType::U8), op_, comm, stream);
      default:
        throw std::logic_error("NCCL has no call for this op");
    }
  }

  const CollectiveShape& shape_;
  const Case& spec_;
  int rank_;
  int type_;
  int op_;
  NcclContext context_;
  bool own_call_;
  int launches_to_log_;
  bool in_group_ = false;
  Fields choice_;
  Messages messages_;
};

}  // namespace

void NcclContext::exchange(std::byte* base, const Messages& messages) const {
  const int bytes_type = NcclLibrary::type_code(DataType::U8);
  int status = library.group_start();
  // The group must end even after an error.
  const auto keep_first = [&](int next) { status = status != 0 ? status : next; };
  for (const auto& m : messages.sends)
    keep_first(library.send(base + m.offset, m.bytes, bytes_type, m.peer, comm, gpu.stream()));
  for (const auto& m : messages.receives)
    keep_first(library.receive(base + m.offset, m.bytes, bytes_type, m.peer, comm, gpu.stream()));
  keep_first(library.group_end());
  library.check(status, "sending and receiving");
}

void check_nccl_collective(const Request& request, const NcclLibrary& library, const GpuFacts& gpu) {
  const Case& c = request.spec;
  if (is_fp8(c.dtype) && collective_of(c).reduce_op == ReduceOp::Avg && request.team.size() == 1) {
    throw Unsupported("NCCL cannot average FP8 on one rank");
  }
  if (reduces(c.op) && is_fp8(c.dtype) && (library.version < nccl_version(24) || gpu.major < 9)) {
    throw Unsupported("reducing FP8 needs NCCL 2.24 and sm_90; this is {} on sm_{}{}", library.version_text(),
                      gpu.major, gpu.minor);
  }
}

std::unique_ptr<Operation> make_nccl_collective(const CollectiveShape& shape, const NcclContext& context) {
  return std::make_unique<NcclCollective>(shape, context);
}

}  // namespace ringside
