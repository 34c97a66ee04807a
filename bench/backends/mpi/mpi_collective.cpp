#include "bench/backends/mpi/mpi_collective.hpp"

#include <climits>

namespace ringside {
namespace {

// A type that MPI lacks can still be moved, as unsigned integers of its size.
MPI_Datatype mpi_type(DataType type) {
  const std::array<MPI_Datatype, kNames<DataType>.size()> types{
      MPI_FLOAT,  MPI_DOUBLE,  MPI_UINT16_T, MPI_UINT16_T, MPI_UINT8_T, MPI_UINT8_T,
      MPI_INT8_T, MPI_UINT8_T, MPI_INT32_T,  MPI_UINT32_T, MPI_INT64_T, MPI_UINT64_T};
  return types[static_cast<size_t>(type)];
}

MPI_Op mpi_op(ReduceOp op) {
  const std::array<MPI_Op, kNames<ReduceOp>.size()> ops{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_OP_NULL};
  return ops[static_cast<size_t>(op)];
}

struct Parts {
  std::vector<int> counts;
  std::vector<int> starts;
};

Parts parts_of(const std::vector<Piece>& pieces, size_t Piece::*start) {
  Parts parts;
  for (const Piece& piece : pieces) {
    parts.counts.push_back(static_cast<int>(piece.count));
    parts.starts.push_back(static_cast<int>(piece.*start));
  }
  return parts;
}

class MpiCollective : public Operation {
 public:
  MpiCollective(const CollectiveShape& shape, MPI_Comm comm, const Staging& staging)
      : shape_(shape),
        op_(shape.spec().op),
        own_(shape.params()),
        rank_(shape.rank()),
        count_(static_cast<int>(shape_.count())),
        type_(mpi_type(shape.spec().dtype)),
        reduction_(mpi_op(own_.reduce_op)),
        comm_(comm),
        staging_(staging) {
    if (op_ != Op::AllToAllV) return;
    sent_ = parts_of(shape_.pieces_from(rank_), &Piece::source_index);
    received_ = parts_of(shape_.pieces_to(rank_), &Piece::output_index);
  }

  [[nodiscard]] std::byte* slots() const override { return staging_.memory(); }
  [[nodiscard]] size_t calls_ahead() const override { return 0; }
  [[nodiscard]] Fields resolved() const override { return staging_.resolved(); }

  void enqueue(size_t /*step*/, size_t slot_offset) override {
    std::byte* slot = slots() + slot_offset;
    staging_.stage_out(slot + shape_.input_offset(rank_), shape_.bytes(shape_.input_count(rank_)));
    staging_.device().synchronize();
    check_mpi(call(staging_.visible(slot)), name_);
    staging_.stage_in(slot + shape_.output_offset(rank_), shape_.bytes(shape_.output_count(rank_)));
  }

 private:
  int call(std::byte* slot) const {
    std::byte* input = slot + shape_.input_offset(rank_);
    std::byte* output = slot + shape_.output_offset(rank_);
    const bool root = rank_ == own_.root;
    const void* send = own_.in_place && (root || !has_root(op_)) ? MPI_IN_PLACE : input;
    switch (op_) {
      case Op::AllReduce:
        return MPI_Allreduce(send, output, count_, type_, reduction_, comm_);
      case Op::AllGather:
        return MPI_Allgather(send, count_, type_, output, count_, type_, comm_);
      case Op::ReduceScatter:
        return reduce_scatter(input, output);
      case Op::Broadcast:
        if (root && !own_.in_place) staging_.copy(output, input, shape_.bytes(count_));
        return MPI_Bcast(output, count_, type_, own_.root, comm_);
      case Op::Reduce:
        return MPI_Reduce(send, root ? output : nullptr, count_, type_, reduction_, own_.root, comm_);
      case Op::AllToAll:
        return MPI_Alltoall(send, count_, type_, output, count_, type_, comm_);
      case Op::AllToAllV:
        return all_to_all_v(input, slot + shape_.send_offset(rank_), output);
      case Op::Gather:
        return MPI_Gather(send, count_, type_, output, count_, type_, own_.root, comm_);
      case Op::Scatter:
        return MPI_Scatter(input, count_, type_, root && own_.in_place ? MPI_IN_PLACE : output, count_, type_,
                           own_.root, comm_);
      case Op::SendRecv:
        return send_recv(input, output);
      case Op::Barrier:
        return MPI_Barrier(comm_);
      default:
        throw std::logic_error("MPI has no call for this op");
    }
  }

  // In place, MPI leaves the result at the start of the buffer, and NCCL at the rank's own part.
  int reduce_scatter(std::byte* input, std::byte* output) const {
    if (!own_.in_place) return MPI_Reduce_scatter_block(input, output, count_, type_, reduction_, comm_);
    const int status = MPI_Reduce_scatter_block(MPI_IN_PLACE, input, count_, type_, reduction_, comm_);
    if (output != input) staging_.copy(output, input, shape_.bytes(count_));
    return status;
  }

  // MPI's own form in place needs as much to come from each rank as goes to it.
  int all_to_all_v(std::byte* input, std::byte* send, std::byte* output) const {
    if (send != input) staging_.copy(send, input, shape_.bytes(shape_.input_count(rank_)));
    return MPI_Alltoallv(send, sent_.counts.data(), sent_.starts.data(), type_, output,
                         received_.counts.data(), received_.starts.data(), type_, comm_);
  }

  int send_recv(std::byte* input, std::byte* output) const {
    const int next = (rank_ + 1) % shape_.ranks();
    const int previous = (rank_ + shape_.ranks() - 1) % shape_.ranks();
    if (own_.in_place)
      return MPI_Sendrecv_replace(output, count_, type_, next, 0, previous, 0, comm_, MPI_STATUS_IGNORE);
    return MPI_Sendrecv(input, count_, type_, next, 0, output, count_, type_, previous, 0, comm_,
                        MPI_STATUS_IGNORE);
  }

  const CollectiveShape& shape_;
  Op op_;
  const CollectiveParams& own_;
  const char* name_ = name_of(op_).data();
  int rank_;
  int count_;
  MPI_Datatype type_;
  MPI_Op reduction_;
  MPI_Comm comm_;
  Staging staging_;
  Parts sent_;
  Parts received_;
};

}  // namespace

void check_mpi_collective(const CollectiveShape& shape) {
  const Case& c = shape.spec();
  if (reduces(c.op) && is_float(c.dtype) && size_of(c.dtype) < 4) {
    throw Unsupported("MPI has no {} type to reduce", name_of(c.dtype));
  }
  if (reduces(c.op) && shape.params().reduce_op == ReduceOp::Avg)
    throw Unsupported("MPI has no avg reduction");
  // These two work with offsets into the whole buffer, which are ints as well.
  const bool by_offsets = c.op == Op::AllToAllV || c.op == Op::ReduceScatter;
  const size_t largest = by_offsets
                             ? std::max(shape.input_count(shape.rank()), shape.output_count(shape.rank()))
                             : shape.count();
  if (largest > INT_MAX) throw Unsupported("{} elements are more than MPI's int counts hold", largest);
}

std::unique_ptr<Operation> make_mpi_collective(const CollectiveShape& shape, MPI_Comm comm,
                                               const Staging& staging) {
  return std::make_unique<MpiCollective>(shape, comm, staging);
}

}  // namespace ringside
