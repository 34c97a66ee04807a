#include "bench/runtime/world.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>
#include <condition_variable>
#include <optional>
#include <thread>

#include "bench/model/errors.hpp"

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
// and the cause would be lost; so it is printed if they do not come soon.
class SlowFailureNotice {
 public:
  explicit SlowFailureNotice(std::string message)
      : thread_([message = std::move(message)](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(2), [] { return false; });
          if (!stop.stop_requested())
            fmt::print(stderr, "ringside: {} (waiting for the other ranks)\n", message);
        }) {}

 private:
  std::jthread thread_;
};

int int_count(size_t count) {
  if (count > INT_MAX) throw std::runtime_error("a rank has more than 2 GiB of samples; take fewer");
  return static_cast<int>(count);
}

}  // namespace

void check_mpi(int status, const char* doing) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error(fmt::format("MPI failed while {}: {}", doing, text.data()));
}

World::World() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm_);
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
  MPI_Comm shared = MPI_COMM_NULL;
  MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &shared);
  const Communicator host(shared);
  MPI_Allreduce(&rank_, &host_leader_, 1, MPI_INT, MPI_MIN, host.get());
}

World::~World() {
  MPI_Barrier(
      comm_);  // a launcher kills the rest when one rank exits with an error, and rank 0 may be writing
  MPI_Comm_free(&comm_);
  MPI_Finalize();
}

void World::meet(const std::exception* failure) {
  // The gravest failure on the lowest rank, and whether every rank failed.
  std::array<int, 2> state{INT_MAX, 0};
  if (failure != nullptr) state = {static_cast<int>(kind_of(*failure)) * size_ + rank_, 1};
  {
    std::optional<SlowFailureNotice> notice;
    if (failure != nullptr && kind_of(*failure) == Kind::Error)
      notice.emplace(fmt::format("rank {}: {}", rank_, failure->what()));
    meeting_ = true;
    MPI_Allreduce(MPI_IN_PLACE, state.data(), state.size(), MPI_INT, MPI_MIN, comm_);
    meeting_ = false;
  }
  if (state[0] == INT_MAX) return;
  const int reporter = state[0] % size_;
  const auto kind = static_cast<Kind>(state[0] / size_);
  std::string message = failure != nullptr ? failure->what() : "";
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
