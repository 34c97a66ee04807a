#include <utility>

#include "bench/backends/nccl/nccl_session.hpp"
#include "bench/backends/nccl_ep/nccl_ep_exchange.hpp"
#include "bench/backends/nccl_ep/nccl_ep_limits.hpp"
#include "kernels/cuda_check.hpp"

namespace ringside {
namespace {

class NcclEpBackend : public Backend {
 public:
  NcclEpBackend(Machine& machine, const std::string& nccl_path)
      : machine_(machine), session_(NcclSession::open(machine, nccl_path)), nccl_(session_->library()) {
    if (machine.gpu()->facts().major < 9) throw Unsupported("NCCL EP needs sm_90 or later");
    if (nccl_.version < nccl_version(30) + 7)
      throw Unsupported("NCCL EP needs NCCL 2.30.7; this is {}", nccl_.version_text());
  }

  std::unique_ptr<Operation> prepare(const Request& request) override {
    const auto* work = std::get_if<ExpertWork>(&request.work);
    if (work == nullptr) throw Unsupported("NCCL EP runs only expert_parallel");
    const kernels::ExpertShape& shape = work->shape;
    const int share = machine_.sms_per_rank();
    const int asked = request.spec.tuning.blocks;
    if (asked > share) throw Unsupported("{} blocks are more than a rank's {} SMs", asked, share);
    const int blocks = asked > 0 ? asked : nccl_ep_default_blocks(shape, share);
    check_nccl_ep_shape(shape, blocks);
    connect(request);
    const std::string warning = session_->check_plugins();
    if (!window_obstacle_.empty()) throw Unsupported("NCCL EP cannot run: {}", window_obstacle_);
    const int domain_ranks = nccl_.mapped_team(connection_.comm.get()).ranks;
    check_nccl_ep_domains(shape, blocks, domain_ranks);

    end_group();
    void* window = nullptr;
    memory_ = is_high_throughput(shape) ? session_->allocate(connection_.comm.get(), request.slots_bytes,
                                                             NcclSession::Use::KernelsWindow, window)
                                        : machine_.gpu()->allocate(request.slots_bytes);
    make_group(shape, blocks);
    Fields resolved{{"ep_mode", std::string(is_high_throughput(shape) ? "high_throughput" : "low_latency")},
                    {"blocks", int64_t{blocks}},
                    {"nccl", nccl_.version_text()}};
    if (domain_ranks < shape.ranks) resolved.emplace_back("domains", int64_t{shape.ranks / domain_ranks});
    if (!warning.empty()) resolved.emplace_back("warning", warning);
    return make_nccl_ep_exchange(request, {nccl_, library_, handle_, memory_.get(), window, resolved});
  }

  // Across hosts NCCL keeps a thread spinning, which would take CPU time from the next backend.
  void release() override {
    end_group();
    grouping_.reset();
    connection_ = {};
  }

  [[nodiscard]] Fields versions() const override {
    return {{"nccl_ep", nccl_version_text(library_.version)}, {"nccl_ep_path", library_.path}};
  }

 private:
  // This waits for the group's ranks, so it is never done by a destructor.
  void end_group() {
    machine_.gpu()->synchronize();
    machine_.world().agree();
    if (handle_ != nullptr) library_.destroy_handle(std::exchange(handle_, nullptr));
    if (group_ != nullptr) library_.destroy_group(std::exchange(group_, nullptr));
    memory_.reset();
  }

  void connect(const Request& request) {
    if (grouping_ == request.spec.group) return;
    release();
    connection_ = session_->connect(request.team, session_->block_limit(0));
    window_obstacle_ = session_->window_obstacle(connection_.comm.get());
    grouping_ = request.spec.group;
  }

  // Its own timeout ends in a trap that names nobody, so it is set past the watchdog's.
  void make_group(const kernels::ExpertShape& shape, int blocks) {
    const bool high_throughput = is_high_throughput(shape);
    const EpGroupConfig config{
        .high_throughput = high_throughput ? 1 : 0,
        .experts = static_cast<unsigned>(shape.experts),
        .most_tokens_sent = static_cast<unsigned>(shape.capacity),
        .most_tokens_received = static_cast<unsigned>(shape.rows_per_expert()),
        .row_bytes = static_cast<unsigned>(shape.bf16_row_bytes()),
        .queue_pairs = high_throughput ? 0U : static_cast<unsigned>(shape.local_experts),
        .blocks = static_cast<unsigned>(blocks),
        .timeout_ns = 4 * machine_.gpu()->patience_ns()};
    machine_.world().agree();
    void* group = nullptr;
    const int status = library_.create_group(&group, connection_.comm.get(), &config);
    if (status == NcclLibrary::kInvalidUsage)
      throw Unsupported("NCCL EP refuses these ranks or this shape, and has printed why");
    nccl_.check(status, "making a group of NCCL EP");
    group_ = group;
    const int layout = static_cast<int>(shape.layout) + 1;  // it numbers them in our order, from 1
    nccl_.check(library_.create_handle(&handle_, group_, layout, nullptr, shape.top_k, nullptr),
                "making a handle of NCCL EP");
    // It clears its buffers on the default stream, which ours does not wait for.
    kernels::check_cuda(cudaDeviceSynchronize(), "setting up NCCL EP");
    machine_.world().agree();
  }

  Machine& machine_;
  std::shared_ptr<NcclSession> session_;
  const NcclLibrary& nccl_;
  NcclEpLibrary library_;
  std::optional<Grouping> grouping_;
  NcclConnection connection_;
  std::string window_obstacle_;
  Buffer memory_;
  void* group_ = nullptr;
  void* handle_ = nullptr;
};

}  // namespace

std::unique_ptr<Backend> open_nccl_ep_backend(Machine& machine, const std::string& nccl_path) {
  return std::make_unique<NcclEpBackend>(machine, nccl_path);
}

}  // namespace ringside
