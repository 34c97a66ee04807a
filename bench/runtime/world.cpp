#include "bench/runtime/world.hpp"

#include <fmt/core.h>

#include <array>
#include <mutex>

#include "bench/runtime/progress.hpp"
#include "kernels/cuda_error.hpp"

namespace ringside {
namespace {

using Kind = SharedFailure::Kind;

Kind kind_of(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return Kind::Input;
  if (dynamic_cast<const TimedOut*>(&error) != nullptr) return Kind::Timeout;
  if (dynamic_cast<const Unsupported*>(&error) != nullptr) return Kind::Skip;
  return Kind::Error;
}

Cause cause_of(const std::exception* error) {
  if (dynamic_cast<const LibraryAbsent*>(error) != nullptr) return Cause::BackendAbsent;
  if (dynamic_cast<const NcclError*>(error) != nullptr) return Cause::NcclFailed;
  return dynamic_cast<const kernels::CudaError*>(error) != nullptr ? Cause::CudaFailed : Cause::None;
}

// The other ranks may be stuck in a call that the failed one never joined. The run then ends in a timeout,
// and the watchdog gives this as its cause.
std::mutex untold_mutex;
std::string untold;

void set_untold(const std::string& message) {
  const std::lock_guard lock(untold_mutex);
  untold = message;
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

// The gravest failure is reported, by the lowest rank that has one of that kind.
void World::meet(const std::exception* failure) {
  constexpr int64_t kNoFailure = INT64_MAX;
  std::array<int64_t, 2> least{kNoFailure, 0};
  auto& [kind_and_rank, all_failed] = least;
  std::string message;
  if (failure != nullptr) {
    kind_and_rank = static_cast<int64_t>(kind_of(*failure)) * size() + rank();
    all_failed = 1;
    message = message_of(*failure);
    if (kind_of(*failure) != Kind::Timeout) set_untold(message);  // that one is a victim, not a cause
  }
  {
    const Meeting meeting;
    transport_.reduce(least, MPI_MIN);
  }
  if (failure != nullptr) set_untold({});
  if (kind_and_rank == kNoFailure) return;
  const auto reporter = static_cast<int>(kind_and_rank % size());
  const auto kind = static_cast<Kind>(kind_and_rank / size());
  std::array<size_t, 2> heading{message.size(), static_cast<size_t>(cause_of(failure))};
  transport_.broadcast(std::as_writable_bytes(std::span(heading)), reporter);
  const auto [length, cause] = heading;
  message.resize(length);
  transport_.broadcast(std::as_writable_bytes(std::span(message)), reporter);
  const bool name_rank = all_failed == 0 && !(kind == Kind::Input && reporter == 0);
  SharedFailure shared(kind, name_rank ? fmt::format("rank {}: {}", reporter, message) : message,
                       all_failed != 0, static_cast<Cause>(cause));
  if (all_failed == 0) shared.rank = reporter;
  throw SharedFailure(shared);
}

void World::align() {
  agree();
  const Meeting meeting;
  transport_.barrier();
}

std::optional<int> World::first_rank(bool holds) {
  const int first = -max(holds ? -rank() : -size());
  return first < size() ? std::optional(first) : std::nullopt;
}

const WorldTransport& World::when_met() {
  agree();
  return transport_;
}

std::vector<double> World::max(std::vector<double> values) {
  if (values.size() > INT_MAX) throw std::runtime_error("a rank has more than 2 GiB of samples; take fewer");
  when_met().reduce(values, MPI_MAX);
  return values;
}

MPI_Comm World::split(int color, int key) {
  if (has_forked_ranks())
    throw Unsupported("it needs MPI on every rank, so the launcher must start a process for each");
  agree();
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(transport_.of_all_ranks(), color, key, &part);
  if (part != MPI_COMM_NULL) MPI_Comm_set_errhandler(part, MPI_ERRORS_RETURN);
  return part;
}

}  // namespace ringside
