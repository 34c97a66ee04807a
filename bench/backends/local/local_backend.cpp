// Work that stays on one rank. Its operations own their memory, so they can run beside another backend's.
#include "bench/backends/backend.hpp"

namespace ringside {
namespace {

class LocalOperation : public Operation {
 public:
  explicit LocalOperation(const Request& request)
      : call_(std::get<LocalCall>(request.work)),
        on_host_(request.device.gpu() == nullptr),
        memory_(request.device.allocate(request.slots_bytes)) {}

  [[nodiscard]] std::byte* slots() const override { return memory_.get(); }
  [[nodiscard]] size_t calls_ahead() const override { return on_host_ ? 0 : call_.calls_ahead; }
  [[nodiscard]] Fields resolved() const override { return call_.resolved; }
  void enqueue(size_t /*step*/, size_t slot_offset) override { call_.enqueue(slots() + slot_offset); }

 private:
  const LocalCall& call_;
  bool on_host_;
  Buffer memory_;
};

class LocalBackend : public Backend {
 public:
  std::unique_ptr<Operation> prepare(const Request& request) override {
    if (request.spec.sampling.graph && request.device.gpu() == nullptr)
      throw Unsupported("calls on host memory cannot be captured in a CUDA graph");
    return std::make_unique<LocalOperation>(request);
  }
};

}  // namespace

std::unique_ptr<Backend> open_local_backend(Machine& /*machine*/, const std::string& /*nccl_path*/) {
  return std::make_unique<LocalBackend>();
}

}  // namespace ringside
