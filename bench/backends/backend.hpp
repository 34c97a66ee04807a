// How an operation is carried out.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "bench/backends/link_loads.hpp"
#include "bench/ops/backend_table.hpp"
#include "bench/ops/workload.hpp"
#include "bench/runtime/machine.hpp"

namespace ringside {

struct Request {
  const Case& spec;
  const Team& team;
  const Work& work;  // it outlasts the Operation
  Device& device;
  size_t slots_bytes;  // room for the workload's slots; the same on every rank of the world
};

// A prepared case. It stays valid until its backend's next `prepare` or `release`.
class Operation {
 public:
  virtual ~Operation() = default;

  // Where the workload's slots lie.
  [[nodiscard]] virtual std::byte* slots() const = 0;

  // One step of one call, on the slot that starts at `slots() + slot_offset`.
  virtual void enqueue(size_t step, size_t slot_offset) = 0;

  // How many calls may be queued on a stream that has not started, before `enqueue` would wait. It is 0 where
  // `enqueue` waits for the device or for other ranks.
  [[nodiscard]] virtual size_t calls_ahead() const { return SIZE_MAX; }

  // What the case's `algorithm` leaves to choose from. Where there are any, one is selected before any call.
  [[nodiscard]] virtual std::vector<Algorithm> candidates() const { return {}; }
  virtual void select(Algorithm /*algorithm*/) {}

  // Around calls that the library is to take as one group.
  virtual void begin_group() {}
  virtual void end_group() {}

  // Asked for once the samples have been taken.
  [[nodiscard]] virtual Fields resolved() const { return {}; }

  // The bytes that cross between the team's ranks in a call, on every rank or on none. Each byte is in one
  // rank's answer.
  [[nodiscard]] virtual std::optional<LinkLoads> loads() const { return {}; }
};

// Every member is collective over the world.
class Backend {
 public:
  virtual ~Backend() = default;

  // Throws Unsupported where it cannot run the case.
  virtual std::unique_ptr<Operation> prepare(const Request& request) = 0;

  // Frees the buffers that it keeps from case to case.
  virtual void release() {}

  // Also frees the communicator that it keeps.
  virtual void disconnect() { release(); }

  [[nodiscard]] virtual Fields versions() const { return {}; }
};

// Up to this size `auto` also tries algorithms that load the busiest port more than they must. On a shared
// GPU those would often win at larger sizes too, though links would make them pay.
inline constexpr int64_t kSmallestSizesBytes = 64 << 10;

// `asked` if it is among `offered`, or else throws Unsupported. Auto gives `preferred`.
std::vector<Algorithm> choose_candidates(const Case& c, const std::vector<Algorithm>& offered,
                                         std::vector<Algorithm> preferred);

// The backends of a run, each opened when it is first asked for. Every member is collective.
class Backends {
 public:
  // An empty `nccl_path` leaves the search to the dynamic loader.
  Backends(Machine& machine, std::string nccl_path) : machine_(machine), nccl_path_(std::move(nccl_path)) {}

  // Why the backend is not there, or an empty string. Throws SharedFailure where a setting is bad input.
  const std::string& absence(BackendKind kind) { return open(kind).absence; }

  // Whether it should be there: it failed, or only some ranks lack it.
  bool is_broken(BackendKind kind) { return open(kind).broken; }

  // Only one backend holds buffers at a time, so this releases those of the last.
  Backend& activate(BackendKind kind);
  void release();

  [[nodiscard]] Fields versions() const;

 private:
  struct Entry {
    std::unique_ptr<Backend> backend;
    std::string absence;
    bool broken = false;
  };

  Entry& open(BackendKind kind);

  Machine& machine_;
  std::string nccl_path_;
  std::map<BackendKind, Entry> entries_;
  Backend* active_ = nullptr;
};

}  // namespace ringside
