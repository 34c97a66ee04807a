#include "bench/backends/nccl/nccl_session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "bench/backends/nccl/nccl_limits.hpp"
#include "bench/backends/nccl/nccl_log.hpp"
#include "bench/runtime/settings.hpp"

namespace ringside {

std::shared_ptr<NcclSession> NcclSession::open(Machine& machine, const std::string& path) {
  static std::weak_ptr<NcclSession> current;
  std::shared_ptr<NcclSession> session = current.lock();
  if (!session) current = session = std::make_shared<NcclSession>(machine, path);
  return session;
}

NcclSession::NcclSession(Machine& machine, const std::string& path)
    : machine_(machine),
      library_(path),
      setup_(nccl_setting("NCCL_NET_PLUGIN"), nccl_setting("NCCL_TUNER_PLUGIN"), nccl_setting("NCCL_NET")) {
  const bool shared = machine.ranks_per_gpu() > 1;
  if (shared && library_.version < nccl_version(30)) {
    throw Unsupported("NCCL {} cannot put two ranks on one GPU; 2.30 can, and --nccl PATH names another",
                      library_.version_text());
  }
  for (const auto& [name, value] : nccl_default_settings(library_.version, shared)) {
    if (nccl_setting(name).empty()) setenv(name, value, /*overwrite=*/0);
  }
}

// Ranks that share a GPU hang unless all their blocks are resident together, and NCCL places blocks in
// clusters of up to four.
int NcclSession::block_limit(int asked) const {
  constexpr int kMostChannels = 64;
  const int share = machine_.sms_per_rank();
  const bool shared = machine_.ranks_per_gpu() > 1;
  if (shared && asked > share) throw Unsupported("{} blocks are more than a rank's {} SMs", asked, share);
  if (asked > 0 && library_.version < nccl_version(17)) throw Unsupported("limiting blocks needs NCCL 2.17");
  const int most = std::min(kMostChannels, shared && share >= 4 ? share / 4 * 4 : share);
  return asked > 0 ? std::min(asked, most) : shared ? most : 0;
}

Fields NcclSession::watch_setup(const std::function<void()>& make_communicators) {
  const std::string subsystems = fmt::format("{},NET", kSetupSubsystems);  // NET names the merged NICs
  return setup_.read(NcclLog::of(library_).during(subsystems, make_communicators));
}

NcclConnection NcclSession::connect(const Team& team, int blocks, Policy policy) {
  World& world = machine_.world();
  NcclConnection connection;
  connection.facts = watch_setup([&] {
    const NcclId id = world.all_gather(team.rank == 0 ? library_.new_id() : NcclId{})[team.members.front()];
    connection.comm = library_.connect(id, team.size(), team.rank, blocks, policy);
  });
  world.agree();
  return connection;
}

std::string NcclSession::check_plugins() {
  World& world = machine_.world();
  const bool has_problem = !setup_.problem().empty();
  const char* plugins = std::getenv("RINGSIDE_NCCL_PLUGINS");
  const bool optional = plugins != nullptr && std::string_view(plugins) == "optional";
  if (has_problem && !optional) throw std::runtime_error(setup_.problem());
  const std::optional<int> reporter = world.first_rank(has_problem);
  return reporter ? world.broadcast(setup_.problem(), *reporter) : "";
}

Buffer NcclSession::allocate(ncclComm* comm, size_t bytes, Use use, void*& handle) {
  constexpr int kForCollectives = 1;  // NCCL_WIN_COLL_SYMMETRIC
  void* data = nullptr;
  if (library_.allocate(&data, bytes) != 0)
    throw Unsupported("does not fit in GPU memory: NCCL could not allocate {} MiB", bytes >> 20);
  Buffer plain(static_cast<std::byte*>(data), library_.free);
  machine_.world().agree();
  handle = nullptr;
  const int flags = use == Use::CollectivesWindow ? kForCollectives : 0;
  library_.check(use == Use::OwnBuffer ? library_.register_buffer(comm, data, bytes, &handle)
                                       : library_.register_window(comm, data, bytes, &handle, flags),
                 "registering the buffers");
  const auto deregister = use == Use::OwnBuffer ? library_.deregister_buffer : library_.deregister_window;
  return {plain.release(), [comm, handle, deregister, free = library_.free](std::byte* memory) {
            if (handle != nullptr) deregister(comm, handle);
            free(memory);
          }};
}

// Where NCCL cannot make a window it says nothing, and gives none.
std::string NcclSession::window_obstacle(ncclComm* comm) {
  constexpr size_t kTrialBytes = size_t{2} << 20;
  void* window = nullptr;
  const Buffer trial = allocate(comm, kTrialBytes, Use::KernelsWindow, window);
  machine_.world().agree();
  if (window != nullptr) return {};
  return "NCCL gives these ranks no windows, which need peer access within a host and GPU-initiated "
         "networking (GIN) between hosts";
}

}  // namespace ringside
