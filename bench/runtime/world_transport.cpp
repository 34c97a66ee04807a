#include "bench/runtime/world_transport.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "bench/runtime/forked_ranks.hpp"
#include "bench/runtime/progress.hpp"

namespace ringside {
namespace {

int count_of(std::span<const std::byte> bytes) { return static_cast<int>(bytes.size()); }

void receive_into(std::span<std::byte> bytes, int place) {
  const std::vector<std::byte> message = receive_from_place(place);
  std::copy_n(message.begin(), std::min(message.size(), bytes.size()), bytes.begin());
}

}  // namespace

WorldTransport::WorldTransport(size_t bytes_per_call) : bytes_per_call_(bytes_per_call) {
  own_progress.enter_dozing("MPI_Init");
  {
    const Meeting meeting;
    if (has_mpi()) start_mpi();
  }
  const Meeting meeting;
  if (has_mpi()) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm_);
    int process = 0;
    int processes = 0;
    MPI_Comm_rank(comm_, &process);
    MPI_Comm_size(comm_, &processes);
    position_ = {process * place_.ranks, processes * place_.ranks};
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, process, MPI_INFO_NULL, &host);
    MPI_Allreduce(&position_.rank, &position_.host_leader, 1, MPI_INT, MPI_MIN, host);
    MPI_Comm_free(&host);
  }
  hand_down(std::as_writable_bytes(std::span(&position_, 1)));
  position_.rank += place_.index;
}

void WorldTransport::start_mpi() const {
  // Open MPI's mpirun can crash or hang if the job ends while ranks wait in MPI_Finalize's own barrier. The
  // destructor has one in its place, but over a network that does not show that all has been delivered.
  if (const Launcher launcher = find_launcher();
      launcher.kind != Launcher::Kind::Unknown && launcher.one_host)
    setenv("OMPI_MCA_async_mpi_finalize", "1", /*overwrite=*/0);
  // The launcher chose this process's CPUs for one rank.
  if (place_.ranks > 1) setenv("OMPI_MCA_mpi_yield_when_idle", "1", /*overwrite=*/0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
}

WorldTransport::~WorldTransport() {
  own_progress.enter_dozing("MPI_Finalize");
  {
    // A launcher kills the rest when one rank exits with an error, and rank 0 may be writing.
    const Meeting meeting;
    await_all();
    expect_ends();
    hand_down({});
  }
  const Meeting meeting;
  if (has_mpi()) {
    MPI_Comm_free(&comm_);
    MPI_Finalize();
  }
}

// Only the first rank of each process waits here.
void WorldTransport::await_all() const {
  hand_up({});
  if (has_mpi()) MPI_Barrier(comm_);
}

// The first rank of each process gets the bytes of all its ranks, in their order. The others get nothing.
std::vector<std::byte> WorldTransport::hand_up(std::span<const std::byte> own) const {
  if (!has_mpi()) {
    send_to_place(0, own);
    return {};
  }
  std::vector<std::byte> ours(own.begin(), own.end());
  for (int place = 1; place < place_.ranks; ++place) {
    const std::vector<std::byte> theirs = receive_from_place(place);
    ours.insert(ours.end(), theirs.begin(), theirs.end());
  }
  return ours;
}

// From the first rank of each process to its others.
void WorldTransport::hand_down(std::span<std::byte> bytes) const {
  if (!has_mpi()) return receive_into(bytes, 0);
  for (int place = 1; place < place_.ranks; ++place) send_to_place(place, bytes);
}

template <class T>
void WorldTransport::reduce(std::span<T> values, MPI_Datatype type, MPI_Op op) const {
  const std::vector<std::byte> ours = hand_up(std::as_bytes(values));
  if (has_mpi()) {
    const auto count = static_cast<int>(values.size());
    for (int place = 1; place < place_.ranks; ++place)
      MPI_Reduce_local(ours.data() + place * values.size_bytes(), values.data(), count, type, op);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), count, type, op, comm_, &request);
    int done = 0;
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0)
      std::this_thread::yield();
  }
  hand_down(std::as_writable_bytes(values));
}

void WorldTransport::reduce(std::span<int64_t> values, MPI_Op op) const { reduce(values, MPI_INT64_T, op); }
void WorldTransport::reduce(std::span<double> values, MPI_Op op) const { reduce(values, MPI_DOUBLE, op); }

void WorldTransport::barrier() const {
  await_all();
  hand_down({});
}

void WorldTransport::broadcast(std::span<std::byte> bytes, int root) const {
  if (has_mpi()) {
    if (const int place = root - position_.rank; place > 0 && place < place_.ranks)
      receive_into(bytes, place);
    for (size_t done = 0; done < bytes.size(); done += bytes_per_call_) {
      const auto count = static_cast<int>(std::min(bytes_per_call_, bytes.size() - done));
      MPI_Bcast(&bytes[done], count, MPI_BYTE, root / place_.ranks, comm_);
    }
  } else if (root == position_.rank) {
    send_to_place(0, bytes);
  }
  hand_down(bytes);
}

void WorldTransport::all_gather(std::span<const std::byte> own, std::span<std::byte> all) const {
  const std::vector<std::byte> ours = hand_up(own);
  if (has_mpi())
    MPI_Allgather(ours.data(), count_of(ours), MPI_BYTE, all.data(), count_of(ours), MPI_BYTE, comm_);
  hand_down(all);
}

void WorldTransport::gather(std::span<const std::byte> own, std::span<std::byte> all) const {
  const std::vector<std::byte> ours = hand_up(own);
  if (has_mpi())
    MPI_Gather(ours.data(), count_of(ours), MPI_BYTE, all.data(), count_of(ours), MPI_BYTE, 0, comm_);
}

// Each call of MPI_Gatherv fills the next `bytes_per_call_` of `joined`, so that its counts and offsets fit
// an int. Rank 0 first tells each process where its bytes go, and so how much it sends in each call.
void WorldTransport::gather_lists(std::span<const std::byte> own, std::span<const size_t> bytes_of_rank,
                                  std::span<std::byte> joined) const {
  const std::vector<std::byte> ours = hand_up(own);
  if (!has_mpi()) return;
  struct Stretch {
    size_t begin = 0;
    size_t end = 0;
    size_t total = 0;  // the size of `joined`
  };
  std::vector<Stretch> stretches;
  for (size_t rank = 0, begin = 0; rank < bytes_of_rank.size(); begin += bytes_of_rank[rank++]) {
    if (rank % place_.ranks == 0) stretches.push_back({.begin = begin, .total = joined.size()});
    stretches.back().end = begin + bytes_of_rank[rank];
  }
  Stretch mine;
  MPI_Scatter(stretches.data(), sizeof mine, MPI_BYTE, &mine, sizeof mine, MPI_BYTE, 0, comm_);
  for (size_t done = 0; done < mine.total; done += bytes_per_call_) {
    const auto in_call = [&](size_t at) {
      return static_cast<int>(std::clamp(at, done, done + bytes_per_call_) - done);
    };
    std::vector<int> counts;
    std::vector<int> offsets;
    for (const Stretch& stretch : stretches) {
      counts.push_back(in_call(stretch.end) - in_call(stretch.begin));
      offsets.push_back(in_call(stretch.begin));
    }
    const size_t sent = std::clamp(done, mine.begin, mine.end) - mine.begin;
    MPI_Gatherv(ours.data() + sent, in_call(mine.end) - in_call(mine.begin), MPI_BYTE,
                joined.empty() ? nullptr : &joined[done], counts.data(), offsets.data(), MPI_BYTE, 0, comm_);
  }
}

}  // namespace ringside
