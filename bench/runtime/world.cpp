#include "bench/runtime/world.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <mutex>
#include <new>

#include "bench/model/errors.hpp"
#include "bench/runtime/progress.hpp"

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

int int_count(size_t count) {
  if (count > INT_MAX) throw std::runtime_error("a rank has more than 2 GiB of samples; take fewer");
  return static_cast<int>(count);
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

World::World() {
  // Open MPI's mpirun can crash or hang if the job ends while ranks wait in MPI_Finalize's own barrier. The
  // destructor has one in its place.
  setenv("OMPI_MCA_async_mpi_finalize", "1", /*overwrite=*/0);
  int provided = 0;
  own_progress.enter("MPI_Init");
  {
    const Progress::Meeting meeting(own_progress);
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  const Progress::Meeting meeting(own_progress);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm_);
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
  MPI_Comm shared = MPI_COMM_NULL;
  MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &shared);
  const Communicator host(shared);
  MPI_Allreduce(&rank_, &host_leader_, 1, MPI_INT, MPI_MIN, host.get());
}

World::~World() {
  own_progress.enter("MPI_Finalize");
  {
    // A launcher kills the rest when one rank exits with an error, and rank 0 may be writing.
    const Progress::Meeting meeting(own_progress);
    MPI_Barrier(comm_);
  }
  const Progress::Meeting meeting(own_progress);
  MPI_Comm_free(&comm_);
  MPI_Finalize();
}

void World::meet(const std::exception* failure) {
  // The gravest failure on the lowest rank, and whether every rank failed.
  std::array<int, 2> state{INT_MAX, 0};
  std::string message;
  if (failure != nullptr) {
    state = {static_cast<int>(kind_of(*failure)) * size_ + rank_, 1};
    message = dynamic_cast<const std::bad_alloc*>(failure) != nullptr ? "out of memory" : failure->what();
    if (kind_of(*failure) != Kind::Timeout) set_untold(message);  // that one is a victim, not a cause
  }
  {
    const Progress::Meeting meeting(own_progress);
    MPI_Allreduce(MPI_IN_PLACE, state.data(), state.size(), MPI_INT, MPI_MIN, comm_);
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

void World::send_text(std::string& text, int root) {
  auto length = static_cast<int>(text.size());
  MPI_Bcast(&length, 1, MPI_INT, root, comm_);
  text.resize(static_cast<size_t>(length));
  MPI_Bcast(text.data(), length, MPI_CHAR, root, comm_);
}

std::string World::broadcast(std::string text, int root) {
  agree();
  send_text(text, root);
  return text;
}

std::vector<double> World::max(std::vector<double> values) {
  const int count = int_count(values.size());
  agree();
  MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_DOUBLE, MPI_MAX, comm_);
  return values;
}

MPI_Comm World::split(int color, int key) {
  agree();
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(comm_, color, key, &part);
  if (part != MPI_COMM_NULL) MPI_Comm_set_errhandler(part, MPI_ERRORS_RETURN);
  return part;
}

void World::gather_bytes(std::span<const std::byte> own, const std::vector<std::span<std::byte>>& places) {
  const int count = int_count(own.size());
  agree();
  if (rank_ != 0) {
    MPI_Send(own.data(), count, MPI_BYTE, 0, 0, comm_);
    return;
  }
  std::copy(own.begin(), own.end(), places[0].begin());
  for (int source = 1; source < size_; ++source) {
    MPI_Recv(places[source].data(), static_cast<int>(places[source].size()), MPI_BYTE, source, 0, comm_,
             MPI_STATUS_IGNORE);
  }
}

}  // namespace ringside
