#include "bench/backends/transport.hpp"

namespace ringside {
namespace {

class MessageOperation : public Operation {
 public:
  MessageOperation(Messages messages, Transport transport)
      : messages_(std::move(messages)), transport_(std::move(transport)) {}

  [[nodiscard]] std::byte* slots() const override { return transport_.memory; }
  [[nodiscard]] size_t calls_ahead() const override { return transport_.calls_ahead; }
  [[nodiscard]] Fields resolved() const override { return transport_.resolved; }
  void enqueue(size_t /*step*/, size_t slot_offset) override {
    transport_.exchange(slots() + slot_offset, messages_);
  }

 private:
  Messages messages_;
  Transport transport_;
};

class ListOperation : public Operation {
 public:
  ListOperation(const Request& request, std::byte* memory, Fields resolved, PrepareCall prepare)
      : list_(std::get<CallList>(request.work)),
        memory_(memory),
        resolved_(std::move(resolved)),
        prepare_(std::move(prepare)) {
    for (const CallList::Call& call : list_.calls) {
      try {
        calls_.push_back(prepare_(call.communicator, {call.spec, call.team, call.workload->outline().work,
                                                      request.device, request.slots_bytes}));
      } catch (const Unsupported& reason) {
        throw Unsupported("step {}: {}", call.first_step, reason.what());
      }
    }
  }

  [[nodiscard]] std::byte* slots() const override { return memory_; }
  [[nodiscard]] size_t calls_ahead() const override { return 0; }  // a job's order may be of any length
  [[nodiscard]] Fields resolved() const override { return resolved_; }
  void enqueue(size_t step, size_t slot_offset) override {
    calls_[list_.steps[step]]->enqueue(0, slot_offset);
  }

 private:
  const CallList& list_;
  std::byte* memory_;
  Fields resolved_;
  PrepareCall prepare_;
  std::vector<std::unique_ptr<Operation>> calls_;
};

}  // namespace

std::unique_ptr<Operation> make_message_operation(Messages messages, Transport transport) {
  return std::make_unique<MessageOperation>(std::move(messages), std::move(transport));
}

std::unique_ptr<Operation> make_list_operation(const Request& request, std::byte* memory, Fields resolved,
                                               PrepareCall prepare) {
  return std::make_unique<ListOperation>(request, memory, std::move(resolved), std::move(prepare));
}

}  // namespace ringside
