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

void wait_yielding(MPI_Request& request) {
  for (int done = 0;; std::this_thread::yield()) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (done != 0) return;
  }
}

}  // namespace

WorldTransport::WorldTransport() {
  own_progress.enter("MPI_Init");
  {
    const Progress::Meeting meeting(own_progress);
    if (has_mpi()) start_mpi();
  }
  const Progress::Meeting meeting(own_progress);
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
  if (const Launcher launcher = find_launcher(); launcher.ranks_variable != nullptr && launcher.one_host)
    setenv("OMPI_MCA_async_mpi_finalize", "1", /*overwrite=*/0);
  // The launcher chose this process's CPUs for one rank.
  if (place_.ranks > 1) setenv("OMPI_MCA_mpi_yield_when_idle", "1", /*overwrite=*/0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
}

WorldTransport::~WorldTransport() {
  own_progress.enter("MPI_Finalize");
  {
    // A launcher kills the rest when one rank exits with an error, and rank 0 may be writing.
    const Progress::Meeting meeting(own_progress);
    await_all();
    expect_ends();
    hand_down({});
  }
  const Progress::Meeting meeting(own_progress);
  if (has_mpi()) {
    MPI_Comm_free(&comm_);
    MPI_Finalize();
  }
}

// Only the first rank of each process waits here.
void WorldTransport::await_all() const {
  if (!has_mpi()) return send_to_place(0, {});
  for (int place = 1; place < place_.ranks; ++place) receive_from_place(place);
  MPI_Barrier(comm_);
}

// From the first rank of each process to its others.
void WorldTransport::hand_down(std::span<std::byte> bytes) const {
  if (!has_mpi()) return receive_into(bytes, 0);
  for (int place = 1; place < place_.ranks; ++place) send_to_place(place, bytes);
}

template <class T, class Choose>
void WorldTransport::reduce(std::span<T> values, MPI_Datatype type, MPI_Op op, Choose choose) const {
  if (has_mpi()) {
    for (int place = 1; place < place_.ranks; ++place) {
      std::vector<T> theirs(values.size());
      receive_into(std::as_writable_bytes(std::span(theirs)), place);
      std::transform(values.begin(), values.end(), theirs.begin(), values.begin(), choose);
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), type, op, comm_, &request);
    wait_yielding(request);
  } else {
    send_to_place(0, std::as_bytes(values));
  }
  hand_down(std::as_writable_bytes(values));
}

void WorldTransport::barrier() const {
  await_all();
  hand_down({});
}

void WorldTransport::min(std::span<int> values) const { reduce(values, MPI_INT, MPI_MIN, std::ranges::min); }

void WorldTransport::max(std::span<double> values) const {
  reduce(values, MPI_DOUBLE, MPI_MAX, std::ranges::max);
}

void WorldTransport::broadcast(std::span<std::byte> bytes, int root) const {
  if (has_mpi()) {
    if (const int place = root - position_.rank; place > 0 && place < place_.ranks)
      receive_into(bytes, place);
    MPI_Bcast(bytes.data(), count_of(bytes), MPI_BYTE, root / place_.ranks, comm_);
  } else if (root == position_.rank) {
    send_to_place(0, bytes);
  }
  hand_down(bytes);
}

void WorldTransport::all_gather(std::span<const std::byte> own, std::span<std::byte> all) const {
  if (has_mpi()) {
    std::vector<std::byte> ours(own.begin(), own.end());
    ours.resize(own.size() * place_.ranks);
    for (int place = 1; place < place_.ranks; ++place)
      receive_into(std::span(ours).subspan(own.size() * place, own.size()), place);
    MPI_Allgather(ours.data(), count_of(ours), MPI_BYTE, all.data(), count_of(ours), MPI_BYTE, comm_);
  } else {
    send_to_place(0, own);
  }
  hand_down(all);
}

void WorldTransport::gather(std::span<const std::byte> own,
                            const std::vector<std::span<std::byte>>& places) const {
  if (!has_mpi()) return send_to_place(0, own);
  if (position_.rank != 0) {
    MPI_Send(own.data(), count_of(own), MPI_BYTE, 0, 0, comm_);
    for (int place = 1; place < place_.ranks; ++place) {
      const std::vector<std::byte> theirs = receive_from_place(place);
      MPI_Send(theirs.data(), count_of(theirs), MPI_BYTE, 0, 0, comm_);
    }
    return;
  }
  std::copy(own.begin(), own.end(), places[0].begin());
  for (int source = 1; source < place_.ranks; ++source) receive_into(places[source], source);
  for (int source = place_.ranks; source < position_.size; ++source) {
    MPI_Recv(places[source].data(), count_of(places[source]), MPI_BYTE, source / place_.ranks, 0, comm_,
             MPI_STATUS_IGNORE);
  }
}

}  // namespace ringside
