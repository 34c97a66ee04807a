#include <dlfcn.h>

#include <climits>
#include <utility>

#include "bench/backends/mpi/mpi_collective.hpp"
#include "bench/backends/packed_exchange.hpp"
#include "bench/backends/registry.hpp"
#include "bench/model/patterns.hpp"

namespace ringside {
namespace {

// Open MPI and MPICH both have this function, but declare it in different headers or not at all.
bool mpi_is_cuda_aware() {
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return query != nullptr && query() != 0;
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

class MpiBackend : public Backend {
 public:
  explicit MpiBackend(Machine& machine)
      : machine_(machine),
        cuda_aware_(machine.gpu() != nullptr && machine.world().max(mpi_is_cuda_aware() ? 0 : 1) == 0) {}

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

  void release() override {
    pool_.release();
    mirror_.release();
  }

 private:
  MPI_Comm communicator_for(const Job& job) {
    const std::string grouping = describe(job.spec.group);
    // There is a list for every round of `links`, and MPI has only so many communicators.
    if (job.spec.group.listed && !communicators_.contains(grouping)) communicators_.clear();
    if (!communicators_.contains(grouping))
      communicators_.try_emplace(grouping, machine_.world().split(job.team.members.front()));
    return communicators_.at(grouping).get();
  }

  Staging reserve(Memory kind, size_t bytes) {
    if (std::exchange(pool_kind_, kind) != kind) release();
    Device& device = machine_.device(kind);
    std::byte* memory = pool_.reserve(bytes, [&](size_t size) { return device.allocate(size); });
    if (kind == Memory::Host) return {device, memory, nullptr, {}};
    if (cuda_aware_) return {device, memory, nullptr, {{"transfer", "direct"}}};
    std::byte* mirror =
        mirror_.reserve(bytes, [&](size_t size) { return machine_.gpu()->allocate_pinned(size); });
    return {device, memory, mirror, {{"transfer", "staged"}}};
  }

  Machine& machine_;
  bool cuda_aware_;
  std::map<std::string, Communicator> communicators_;
  Memory pool_kind_ = Memory::Host;
  Pool pool_;
  Pool mirror_;
};

}  // namespace

std::unique_ptr<Backend> make_mpi_backend(Machine& machine) { return std::make_unique<MpiBackend>(machine); }

}  // namespace ringside
