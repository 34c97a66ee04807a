#include "bench/runtime/world.hpp"

#include <fmt/core.h>

#include <array>
#include <climits>
#include <mutex>
#include <new>

#include "bench/model/errors.hpp"
#include "bench/runtime/progress.hpp"
#include "bench/runtime/world_transport.hpp"

namespace ringside {
namespace {

using Kind = SharedFailure::Kind;

Kind kind_of(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return Kind::Input;
  if (dynamic_cast<const TimedOut*>(&error) != nullptr) return Kind::Timeout;
  if (dynamic_cast<const Unsupported*>(&error) != nullptr) return Kind::Skip;
  return Kind::Error;
}

// The other ranks may be stuck in a call that the failed one never joined. The run then ends in a timeout,
// and the watchdog gives this as its cause.
std::mutex untold_mutex;
std::string untold;

void set_untold(const std::string& message) {
  const std::lock_guard lock(untold_mutex);
  untold = message;
}

void check_count(size_t count) {
  if (count > INT_MAX) throw std::runtime_error("a rank has more than 2 GiB of samples; take fewer");
}

}  // namespace

std::string untold_failure() {
  const std::lock_guard lock(untold_mutex);
  return untold;
}

void check_mpi(int status, const char* doing) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error(fmt::format("MPI failed while {}: {}", doing, text.data()));
}

World::World()
    : transport_(std::make_unique<WorldTransport>()),
      rank_(transport_->position().rank),
      size_(transport_->position().size),
      host_leader_(transport_->position().host_leader) {}

World::~World() = default;

void World::meet(const std::exception* failure) {
  // The gravest failure on the lowest rank, and whether every rank failed.
  std::array<int, 2> state{INT_MAX, 0};
  std::string message;
  if (failure != nullptr) {
    state = {static_cast<int>(kind_of(*failure)) * size_ + rank_, 1};
    message = message_of(*failure);
    if (kind_of(*failure) != Kind::Timeout) set_untold(message);  // that one is a victim, not a cause
  }
  {
    const Progress::Meeting meeting(own_progress);
    transport_->min(state);
  }
  if (failure != nullptr) set_untold({});
  if (state[0] == INT_MAX) return;
  const int reporter = state[0] % size_;
  const auto kind = static_cast<Kind>(state[0] / size_);
  send_text(message, reporter);
  const bool name_rank = state[1] == 0 && !(kind == Kind::Input && reporter == 0);
  throw SharedFailure(kind, name_rank ? fmt::format("rank {}: {}", reporter, message) : message,
                      state[1] != 0);
}

void World::align() {
  agree();
  const Progress::Meeting meeting(own_progress);
  transport_->barrier();
}

void World::send_text(std::string& text, int root) {
  auto length = static_cast<int>(text.size());
  broadcast_bytes(std::as_writable_bytes(std::span(&length, 1)), root);
  text.resize(static_cast<size_t>(length));
  broadcast_bytes(std::as_writable_bytes(std::span(text)), root);
}

std::string World::broadcast(std::string text, int root) {
  agree();
  send_text(text, root);
  return text;
}

std::vector<double> World::max(std::vector<double> values) {
  check_count(values.size());
  agree();
  transport_->max(values);
  return values;
}

MPI_Comm World::split(int color, int key) {
  MPI_Comm all = transport_->of_all_ranks();
  if (all == MPI_COMM_NULL)
    throw Unsupported("it needs MPI on every rank, so the launcher must start a process for each");
  agree();
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(all, color, key, &part);
  if (part != MPI_COMM_NULL) MPI_Comm_set_errhandler(part, MPI_ERRORS_RETURN);
  return part;
}

void World::broadcast_bytes(std::span<std::byte> bytes, int root) { transport_->broadcast(bytes, root); }

void World::all_gather_bytes(std::span<const std::byte> own, std::span<std::byte> all) {
  agree();
  transport_->all_gather(own, all);
}

void World::gather_bytes(std::span<const std::byte> own, const std::vector<std::span<std::byte>>& places) {
  check_count(own.size());
  agree();
  transport_->gather(own, places);
}

}  // namespace ringside
