#include <fmt/core.h>

#include <cstdlib>
#include <utility>

#include "bench/backends/nccl/nccl_collective.hpp"
#include "bench/backends/registry.hpp"
#include "bench/model/patterns.hpp"

namespace ringside {
namespace {

class NcclBackend : public Backend {
 public:
  NcclBackend(Machine& machine, const std::string& path)
      : machine_(machine), world_(machine.world()), library_(path) {
    if (machine.ranks_per_gpu() == 1) return;
    if (library_.version < nccl_version(30)) {
      throw Unsupported(
          fmt::format("NCCL {} cannot put two ranks on one GPU; 2.30 can, and --nccl PATH names another",
                      library_.version_text()));
    }
    setenv("NCCL_MULTI_RANK_GPU_ENABLE", "1", /*overwrite=*/0);
    setenv("NCCL_NVLS_ENABLE", "0", /*overwrite=*/0);
  }

  std::unique_ptr<Operation> prepare(const Job& job) override {
    const Case& c = job.spec;
    const bool experts = c.op == Op::ExpertParallel;
    check_nccl_collective(job, library_, machine_.gpu()->facts());
    if (c.registered && library_.register_window == nullptr) {
      throw Unsupported(fmt::format("symmetric windows need NCCL 2.27; this is {}", library_.version_text()));
    }
    const int blocks = block_limit(c);
    connect(job, blocks);
    const size_t bytes = job.slots_bytes + (experts ? packed_workspace_bytes(job) : 0);
    NcclContext context{library_, comm_.get(), *machine_.gpu(), reserve(bytes, c.registered), {}};
    if (const char* forced = std::getenv("NCCL_MAX_CTAS")) {
      context.resolved.emplace_back("blocks", int64_t{std::atoi(forced)});  // it overrides the communicator's
    } else if (blocks > 0) {
      context.resolved.emplace_back("blocks", int64_t{blocks});
    }
    if (!experts) return make_nccl_collective(job, context);
    const auto transport = [context](const auto& sends, const auto& receives) {
      context.exchange(sends, receives);
    };
    return make_packed_exchange(job, context.gpu, context.memory, {transport, true, context.resolved});
  }

  void release() override {
    world_.agree();
    pool_.release();
  }

  [[nodiscard]] Fields versions() const override {
    return {{"nccl", library_.version_text()}, {"nccl_path", library_.path}};
  }

 private:
  // 0 leaves it to NCCL. Ranks that share a GPU hang unless all their blocks are resident together, and NCCL
  // places blocks in clusters of up to four.
  [[nodiscard]] int block_limit(const Case& c) const {
    constexpr int kMostChannels = 64;
    const int share = machine_.sms_per_rank();
    const bool shared = machine_.ranks_per_gpu() > 1;
    if (shared && c.blocks > share)
      throw Unsupported(fmt::format("{} blocks are more than a rank's {} SMs", c.blocks, share));
    if (c.blocks > 0 && library_.version < nccl_version(17))
      throw Unsupported("limiting blocks needs NCCL 2.17");
    const int most = std::min(kMostChannels, shared && share >= 4 ? share / 4 * 4 : share);
    return c.blocks > 0 ? std::min(c.blocks, most) : shared ? most : 0;
  }

  // A communicator takes seconds to make, so the last one is kept.
  void connect(const Job& job, int blocks) {
    const std::string key = fmt::format("{}/{}", describe(job.spec.group), blocks);
    if (key == comm_key_) return;
    release();
    comm_key_.clear();
    comm_.reset();
    NcclId id{};
    if (job.team.rank == 0) library_.check(library_.get_id(&id), "making a communicator's id");
    id = world_.all_gather(id)[job.team.members.front()];
    ncclComm* comm = nullptr;
    NcclConfig config{.max_blocks = blocks};
    library_.check(blocks == 0
                       ? library_.init(&comm, job.team.size(), id, job.team.rank)
                       : library_.init_with_config(&comm, job.team.size(), id, job.team.rank, &config),
                   "making a communicator");
    comm_.reset(comm);
    world_.agree();
    comm_key_ = key;
  }

  std::byte* reserve(size_t own_bytes, bool registered) {
    const auto bytes = static_cast<size_t>(world_.max(static_cast<double>(own_bytes)));  // all grow together
    if (std::exchange(pool_registered_, registered) != registered) release();
    return pool_.reserve(bytes, [&](size_t size) {
      return registered ? allocate_window(size) : machine_.gpu()->allocate(size);
    });
  }

  Buffer allocate_window(size_t bytes) {
    constexpr int kSymmetric = 1;
    void* data = nullptr;
    if (library_.allocate(&data, bytes) != 0) {
      throw Unsupported(
          fmt::format("does not fit in GPU memory: NCCL could not allocate {} MiB", bytes >> 20));
    }
    Buffer plain(static_cast<std::byte*>(data), library_.free);
    world_.agree();
    void* window = nullptr;
    library_.check(library_.register_window(comm_.get(), data, bytes, &window, kSymmetric),
                   "registering a window");
    return {plain.release(), [this, window](std::byte* memory) {
              if (window != nullptr) library_.deregister_window(comm_.get(), window);
              library_.free(memory);
            }};
  }

  Machine& machine_;
  World& world_;
  NcclLibrary library_;
  std::unique_ptr<ncclComm, int (*)(ncclComm*)> comm_{nullptr, library_.destroy};
  std::string comm_key_;
  bool pool_registered_ = false;
  Pool pool_;  // after the communicator, so that its window goes first
};

}  // namespace

std::unique_ptr<Backend> make_nccl_backend(Machine& machine, const std::string& path) {
  return std::make_unique<NcclBackend>(machine, path);
}

}  // namespace ringside
