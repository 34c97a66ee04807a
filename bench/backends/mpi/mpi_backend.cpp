#include <algorithm>
#include <climits>
#include <utility>

#include "bench/backends/mpi/mpi_collective.hpp"
#include "bench/backends/mpi/staging_choice.hpp"
#include "bench/backends/transport.hpp"

namespace ringside {
namespace {

void exchange(const Staging& staging, MPI_Comm comm, std::byte* base, const Messages& messages) {
  for (const auto& send : messages.sends) staging.stage_out(base + send.offset, send.bytes);
  staging.device().synchronize();
  std::vector<MPI_Request> requests;
  const auto start = [&](auto post, const Messages::Message& message) {
    check_mpi(post(staging.visible(base + message.offset), static_cast<int>(message.bytes), MPI_BYTE,
                   message.peer, 0, comm, &requests.emplace_back()),
              "starting an exchange");
  };
  for (const auto& receive : messages.receives) start(MPI_Irecv, receive);
  for (const auto& send : messages.sends) start(MPI_Isend, send);
  check_mpi(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE),
            "exchanging messages");
  for (const auto& receive : messages.receives) staging.stage_in(base + receive.offset, receive.bytes);
}

// The work as sends and receives, unless MPI has a call for it or it is made of other parts.
std::optional<Messages> as_messages(const Work& work) {
  const auto* shape = std::get_if<CollectiveShape>(&work);
  if (shape != nullptr && !has_mpi_call(shape->spec().op)) return messages_of(*shape);
  const auto* messages = std::get_if<Messages>(&work);
  return messages == nullptr ? std::nullopt : std::optional(*messages);
}

// Throws Unsupported where MPI cannot express the work. It needs no memory, so it can come first.
void check_work(const Work& work) {
  if (const auto* experts = std::get_if<ExpertWork>(&work)) {
    if (packed_message_limit_bytes(experts->shape) > INT_MAX)
      throw Unsupported("the rows for one rank may be more than MPI's int counts hold");
  } else if (const std::optional<Messages> messages = as_messages(work)) {
    for (const auto& send : messages->sends) {
      if (send.bytes > INT_MAX) throw Unsupported("a send is more than MPI's int counts hold");
    }
  } else if (const auto* shape = std::get_if<CollectiveShape>(&work)) {
    check_mpi_collective(*shape);
  }
}

std::unique_ptr<Operation> prepare_on(MPI_Comm comm, const Staging& staging, const Request& request) {
  const Transport transport{
      .memory = staging.memory(),
      .exchange = [staging, comm](std::byte* base,
                                  const Messages& messages) { exchange(staging, comm, base, messages); },
      .resolved = staging.resolved()};
  if (std::optional<Messages> messages = as_messages(request.work))
    return make_message_operation(std::move(*messages), transport);
  if (const auto* shape = std::get_if<CollectiveShape>(&request.work))
    return make_mpi_collective(*shape, comm, staging);
  return make_packed_exchange(request, transport);
}

class MpiBackend : public Backend {
 public:
  explicit MpiBackend(Machine& machine)
      : machine_(machine), transfer_(machine.world().max(choose_transfer(own_mpi_facts()))) {}

  std::unique_ptr<Operation> prepare(const Request& request) override {
    if (request.spec.sampling.graph) throw Unsupported("MPI calls cannot be captured in a CUDA graph");
    if (const auto* list = std::get_if<CallList>(&request.work)) return prepare_list(request, *list);
    check_work(request.work);
    MPI_Comm comm = machine_.communicator(request.spec.group);
    return prepare_on(
        comm, reserve(request.spec.memory, request.slots_bytes + packed_workspace_bytes(request.work)),
        request);
  }

  void release() override {
    pool_.release();
    mirror_.release();
  }

 private:
  std::unique_ptr<Operation> prepare_list(const Request& request, const CallList& list) {
    World& world = machine_.world();
    const Staging staging = reserve(request.spec.memory, request.slots_bytes);
    const auto comms = std::make_shared<std::map<size_t, Communicator>>();
    for (size_t place = 0; place < list.communicators.size(); ++place) {
      const std::vector<int>& members = list.communicators[place];
      const auto own = std::ranges::find(members, world.rank());
      MPI_Comm comm =
          world.split(own == members.end() ? MPI_UNDEFINED : 0, static_cast<int>(own - members.begin()));
      if (comm != MPI_COMM_NULL) comms->try_emplace(place, comm);
    }
    return make_list_operation(request, staging.memory(), staging.resolved(),
                               [comms, staging](size_t place, const Request& call) {
                                 check_work(call.work);
                                 return prepare_on(comms->at(place).get(), staging, call);
                               });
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
  Memory pool_kind_ = Memory::Host;
  Pool pool_;
  Pool mirror_;
};

}  // namespace

std::unique_ptr<Backend> open_mpi_backend(Machine& machine, const std::string& /*nccl_path*/) {
  return std::make_unique<MpiBackend>(machine);
}

}  // namespace ringside
