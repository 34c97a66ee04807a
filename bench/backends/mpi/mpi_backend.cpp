#include <algorithm>
#include <climits>
#include <utility>

#include "bench/backends/mpi/mpi_collective.hpp"
#include "bench/backends/mpi/staging_choice.hpp"
#include "bench/backends/packed_exchange.hpp"
#include "bench/backends/registry.hpp"
#include "bench/model/call_order.hpp"
#include "bench/model/patterns.hpp"

namespace ringside {
namespace {

// Collective.
TransferChoice agreed_transfer(World& world) {
  const auto own = static_cast<int>(choose_transfer(own_mpi_facts()));
  return static_cast<TransferChoice>(static_cast<int>(world.max(own)));
}

void exchange(const Staging& staging, MPI_Comm comm, const std::vector<Message>& sends,
              const std::vector<Message>& receives) {
  for (const Message& send : sends) staging.stage_out(send.data, send.bytes);
  staging.device().synchronize();
  std::vector<MPI_Request> requests;
  const auto start = [&](auto post, const Message& message) {
    check_mpi(post(staging.visible(message.data), static_cast<int>(message.bytes), MPI_BYTE, message.peer, 0,
                   comm, &requests.emplace_back()),
              "starting an exchange");
  };
  for (const Message& receive : receives) start(MPI_Irecv, receive);
  for (const Message& send : sends) start(MPI_Isend, send);
  check_mpi(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE),
            "exchanging rows");
  for (const Message& receive : receives) staging.stage_in(receive.data, receive.bytes);
}

class MpiSession : public Session {
 public:
  MpiSession(World& world, const std::vector<std::vector<int>>& teams, Staging staging)
      : staging_(std::move(staging)) {
    for (size_t team = 0; team < teams.size(); ++team) {
      const std::vector<int>& members = teams[team];
      const auto own = std::find(members.begin(), members.end(), world.rank());
      MPI_Comm comm =
          world.split(own == members.end() ? MPI_UNDEFINED : 0, static_cast<int>(own - members.begin()));
      if (comm != MPI_COMM_NULL) comms_.try_emplace(team, comm);
    }
  }

  [[nodiscard]] std::byte* memory() const override { return staging_.memory(); }

  std::unique_ptr<Operation> prepare(size_t team, const Job& job) override {
    check_mpi_collective(job);
    return make_mpi_collective(job, comms_.at(team).get(), staging_);
  }

  void exchange(size_t team, const std::vector<Message>& sends,
                const std::vector<Message>& receives) override {
    ringside::exchange(staging_, comms_.at(team).get(), sends, receives);
  }

 private:
  Staging staging_;
  std::map<size_t, Communicator> comms_;
};

class MpiBackend : public Backend {
 public:
  explicit MpiBackend(Machine& machine) : machine_(machine), transfer_(agreed_transfer(machine.world())) {}

  std::unique_ptr<Operation> prepare(const Job& job) override {
    if (job.spec.graph) throw Unsupported("MPI calls cannot be captured in a CUDA graph");
    const bool experts = job.spec.op == Op::ExpertParallel;
    if (!experts) check_mpi_collective(job);
    if (experts && packed_message_limit_bytes(job) > INT_MAX) {
      throw Unsupported("the rows for one rank may be more than MPI's int counts hold");
    }
    MPI_Comm comm = communicator_for(job);
    const Staging staging =
        reserve(job.spec.memory, job.slots_bytes + (experts ? packed_workspace_bytes(job) : 0));
    if (!experts) return make_mpi_collective(job, comm, staging);
    const auto transport = [staging, comm](const auto& sends, const auto& receives) {
      exchange(staging, comm, sends, receives);
    };
    return make_packed_exchange(job, staging.device(), staging.memory(),
                                {transport, false, staging.resolved()});
  }

  std::unique_ptr<Session> open_session(const Case& c, const std::vector<std::vector<int>>& teams,
                                        size_t bytes) override {
    for (const OrderStep& step : c.order->steps) {
      for (const Transfer& transfer : step.transfers) {
        if (transfer.bytes > INT_MAX) throw Unsupported("a send is more than MPI's int counts hold");
      }
    }
    return std::make_unique<MpiSession>(machine_.world(), teams, reserve(c.memory, bytes));
  }

  void release() override {
    pool_.release();
    mirror_.release();
  }

 private:
  MPI_Comm communicator_for(const Job& job) {
    const std::string grouping = describe(job.spec.group);
    if (!communicator_ || grouping != grouping_) {
      communicator_.reset();
      communicator_.emplace(machine_.world().split(job.team.members.front(), job.team.rank));
      grouping_ = grouping;
    }
    return communicator_->get();
  }

  Staging reserve(Memory kind, size_t bytes) {
    if (std::exchange(pool_kind_, kind) != kind) release();
    Device& device = machine_.device(kind);
    std::byte* memory = pool_.reserve(bytes, [&](size_t size) { return device.allocate(size); });
    if (kind == Memory::Host) return {device, memory, nullptr, {}};
    if (!is_staged(transfer_)) return {device, memory, nullptr, transfer_fields(transfer_)};
    std::byte* mirror =
        mirror_.reserve(bytes, [&](size_t size) { return machine_.gpu()->allocate_pinned(size); });
    return {device, memory, mirror, transfer_fields(transfer_)};
  }

  Machine& machine_;
  TransferChoice transfer_;
  std::string grouping_;
  std::optional<Communicator> communicator_;  // the last grouping's
  Memory pool_kind_ = Memory::Host;
  Pool pool_;
  Pool mirror_;
};

}  // namespace

std::unique_ptr<Backend> make_mpi_backend(Machine& machine) { return std::make_unique<MpiBackend>(machine); }

}  // namespace ringside
