#include <cstdlib>
#include <tuple>
#include <utility>

#include "bench/backends/nccl/nccl_collective.hpp"
#include "bench/backends/nccl/nccl_limits.hpp"
#include "bench/backends/nccl/nccl_session.hpp"
#include "bench/backends/transport.hpp"
#include "bench/model/environment.hpp"
#include "bench/runtime/settings.hpp"

namespace ringside {
namespace {

std::unique_ptr<Operation> prepare_on(const NcclContext& context, const Request& request) {
  if (const auto* shape = std::get_if<CollectiveShape>(&request.work))
    return make_nccl_collective(*shape, context);
  const Transport transport{.memory = context.memory,
                            .exchange = std::bind_front(&NcclContext::exchange, context),
                            .calls_ahead = context.calls_ahead,
                            .only_enqueues = true,
                            .resolved = context.resolved};
  if (const auto* messages = std::get_if<Messages>(&request.work))
    return make_message_operation(*messages, transport);
  return make_packed_exchange(request, transport);
}

class NcclBackend : public Backend {
 public:
  NcclBackend(Machine& machine, const std::string& path)
      : machine_(machine),
        world_(machine.world()),
        wanted_path_(path),
        session_(NcclSession::open(machine, path)),
        library_(session_->library()),
        setup_(session_->setup()) {}

  std::unique_ptr<Operation> prepare(const Request& request) override {
    if (const auto* list = std::get_if<CallList>(&request.work)) return prepare_list(request, *list);
    const Case& c = request.spec;
    check_nccl_collective(request, library_, machine_.gpu()->facts());
    const auto registration = c.tuning.registered ? std::optional(c.tuning.registration) : std::nullopt;
    if (registration == Registration::Buffer && library_.register_buffer == nullptr) {
      throw Unsupported("registered buffers need NCCL 2.19; this is {}", library_.version_text());
    }
    if (registration == Registration::Window && library_.register_window == nullptr) {
      throw Unsupported("symmetric windows need NCCL 2.27; this is {}", library_.version_text());
    }
    check_overlap_settings(c);
    const int blocks = session_->block_limit(c.tuning.blocks);
    connect(request, blocks);
    const std::string warning = check_setup(c);
    const size_t bytes = request.slots_bytes + packed_workspace_bytes(request.work);
    NcclContext context{library_, connection_.comm.get(), *machine_.gpu(), reserve(bytes, registration),
                        connection_.facts};
    if (!warning.empty()) context.resolved.emplace_back("warning", warning);
    context.calls_ahead = nccl_calls_ahead(c, request.team.size(), queue_bytes_);
    context.log = &NcclLog::of(library_);
    context.setup = &setup_;
    if (const char* forced = std::getenv("NCCL_MAX_CTAS")) {
      context.resolved.emplace_back("blocks", int64_t{std::atoi(forced)});  // it overrides the communicator's
    } else if (blocks > 0) {
      context.resolved.emplace_back("blocks", int64_t{blocks});
    }
    return prepare_on(context, request);
  }

  void release() override {
    world_.agree();
    pool_.release();
  }

  void disconnect() override {
    release();
    comm_key_.reset();
    connection_ = {};
  }

  [[nodiscard]] Fields versions() const override {
    return {{"nccl", library_.version_text()}, {"nccl_path", library_.path}};
  }

 private:
  // NCCL's settings override a communicator's, so the arms of a sweep for `tune` would all run alike.
  void check_overlap_settings(const Case& c) const {
    if (c.beside && c.tuning.blocks > 0 && !nccl_setting("NCCL_MAX_CTAS").empty())
      throw Unsupported("NCCL_MAX_CTAS is set, and would override the axis blocks");
    if (c.tuning.policy == Policy::Default) return;
    if (library_.version < nccl_version(28))
      throw Unsupported("copy engines need NCCL 2.28; this is {}", library_.version_text());
    if (!nccl_setting("NCCL_CTA_POLICY").empty())
      throw Unsupported("NCCL_CTA_POLICY is set, and would override the axis policy");
  }

  std::string check_setup(const Case& c) {
    const Variables swept = c.environment ? c.environment->variables : Variables();
    if (const auto named = swept.find("RINGSIDE_NCCL"); named != swept.end() && named->second != wanted_path_)
      throw std::runtime_error("--nccl overrides the RINGSIDE_NCCL of this environment; leave the flag out");
    return session_->check_plugins();
  }

  // The ids go round first, so that communicators with no rank in common connect at the same time.
  std::unique_ptr<Operation> prepare_list(const Request& request, const CallList& list) {
    if (request.spec.tuning.registered) throw Unsupported("a replay does not register its buffers");
    if (request.spec.tuning.policy != Policy::Default)
      throw Unsupported("copy engines need registered buffers, which a replay does not have");
    const int blocks = session_->block_limit(request.spec.tuning.blocks);
    const NcclContext context{library_, nullptr, *machine_.gpu(), reserve(request.slots_bytes, {}), {}};
    const auto comms = std::make_shared<std::map<size_t, NcclLibrary::OwnedComm>>();
    session_->watch_setup([&] {
      std::vector<NcclId> ids;
      for (const std::vector<int>& members : list.communicators)
        ids.push_back(world_.broadcast(members.front() == world_.rank() ? library_.new_id() : NcclId{},
                                       members.front()));
      for (size_t place = 0; place < ids.size(); ++place) {
        const std::vector<int>& members = list.communicators[place];
        const auto own = static_cast<int>(std::ranges::find(members, world_.rank()) - members.begin());
        if (own < std::ssize(members))
          comms->emplace(place, library_.connect(ids[place], static_cast<int>(members.size()), own, blocks));
      }
    });
    check_setup(request.spec);
    return make_list_operation(request, context.memory, {},
                               [comms, context](size_t place, const Request& call) {
                                 check_nccl_collective(call, context.library, context.gpu.facts());
                                 NcclContext own = context;
                                 own.comm = comms->at(place).get();
                                 return prepare_on(own, call);
                               });
  }

  // A communicator takes seconds to make, so the last one is kept.
  void connect(const Request& request, int blocks) {
    const Policy policy = request.spec.tuning.policy;
    const std::tuple key(request.spec.group, blocks, policy);
    if (key == comm_key_) return;
    disconnect();
    connection_ = session_->connect(request.team, blocks, policy);
    comm_key_ = key;
  }

  std::byte* reserve(size_t own_bytes, std::optional<Registration> registration) {
    const size_t bytes = world_.max(own_bytes);  // all grow together
    if (std::exchange(pool_registration_, registration) != registration) release();
    return pool_.reserve(bytes, [&](size_t size) {
      if (!registration) return machine_.gpu()->allocate(size);
      using Use = NcclSession::Use;
      void* handle = nullptr;
      return session_->allocate(
          connection_.comm.get(), size,
          registration == Registration::Window ? Use::CollectivesWindow : Use::OwnBuffer, handle);
    });
  }

  Machine& machine_;
  World& world_;
  std::string wanted_path_;
  std::shared_ptr<NcclSession> session_;
  const NcclLibrary& library_;
  NcclSetup& setup_;
  std::string queue_bytes_ = nccl_setting("NCCL_WORK_FIFO_BYTES");
  NcclConnection connection_;
  std::optional<std::tuple<Grouping, int, Policy>> comm_key_;  // with its limit on blocks
  std::optional<Registration> pool_registration_;
  Pool pool_;  // after the communicator, so that its window goes first
};

}  // namespace

std::unique_ptr<Backend> open_nccl_backend(Machine& machine, const std::string& nccl_path) {
  return std::make_unique<NcclBackend>(machine, nccl_path);
}

}  // namespace ringside
