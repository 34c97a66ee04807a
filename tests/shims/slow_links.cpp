// Preloaded into a run, this holds up chosen ranks. $FAULT says how:
//   late     rank 1 leaves each barrier 20 ms late while all_reduce is being measured
//   slow     a large message between a pair takes 10 ms, but 240 ms from rank 3 to rank 1
//   crowded  the same, but only in the first round in which those two meet
//   corrupt  what rank 1 gets from rank 3 has a wrong byte
//   stuck    ranks 1 and 3 never finish an exchange with each other
//   nic      a large message between a pair takes 16 ms, but 160 ms where rank 3 is one of them
//   skewed   it takes 10 ms, and rank 1 leaves each barrier 160 ms late
// With $RANKS_PER_HOST, each block of that many ranks takes itself for a host: host0, host1 and so on.
#include <mpi.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "tests/shims/fault.hpp"

namespace {

bool measuring = false;
bool exchanging = false;
int pair_meetings = 0;
int pretended_host = -1;
unsigned char* to_corrupt = nullptr;

int world_rank() {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

// The world ranks of a communicator of two.
std::array<int, 2> pair_of(MPI_Comm comm) {
  std::array<int, 2> pair{-1, -1};
  int size = 0;
  PMPI_Comm_size(comm, &size);
  if (size != 2) return pair;
  MPI_Group own = MPI_GROUP_NULL;
  MPI_Group all = MPI_GROUP_NULL;
  PMPI_Comm_group(comm, &own);
  PMPI_Comm_group(MPI_COMM_WORLD, &all);
  PMPI_Group_translate_ranks(own, 2, std::array{0, 1}.data(), all, pair.data());
  PMPI_Group_free(&own);
  PMPI_Group_free(&all);
  return pair;
}

constexpr std::array kChosenPair{1, 3};

int large_message_us(const std::array<int, 2>& pair) {
  if (fault_is("nic")) return pair[0] == 3 || pair[1] == 3 ? 160'000 : 16'000;
  const bool struck = fault_is("slow") || (fault_is("crowded") && pair_meetings == 1);
  return struck && pair == kChosenPair && world_rank() == 3 ? 240'000 : 10'000;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  const int status = PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  measuring = measuring || datatype == MPI_FLOAT;
  return status;
}

int MPI_Barrier(MPI_Comm comm) {
  const int status = PMPI_Barrier(comm);
  if (measuring && fault_is("late") && world_rank() == 1) usleep(20'000);
  if (exchanging && fault_is("skewed") && world_rank() == 1) usleep(160'000);
  return status;
}

int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  measuring = exchanging = false;
  return PMPI_Bcast(buffer, count, datatype, root, comm);
}

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm) {
  const char* each = std::getenv("RANKS_PER_HOST");
  if (each == nullptr) return PMPI_Comm_split_type(comm, split_type, key, info, newcomm);
  pretended_host = world_rank() / std::atoi(each);
  return PMPI_Comm_split(comm, pretended_host, key, newcomm);
}

// MPI itself has started by the time that a host is pretended, and keeps the real name.
int gethostname(char* name, size_t len) noexcept {
  utsname system{};
  uname(&system);
  if (pretended_host >= 0) std::snprintf(system.nodename, sizeof(system.nodename), "host%d", pretended_host);
  return std::snprintf(name, len, "%s", system.nodename) < 0 ? -1 : 0;
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* newcomm) {
  const int status = PMPI_Comm_split(comm, color, key, newcomm);
  if (pair_of(*newcomm) == kChosenPair) ++pair_meetings;
  return status;
}

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  constexpr int kLarge = 1024;
  const std::array<int, 2> pair = pair_of(comm);
  while (pair == kChosenPair && fault_is("stuck")) sleep(1);
  if (pair[0] >= 0 && count > kLarge) {
    exchanging = true;
    usleep(large_message_us(pair));
  }
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request* request) {
  if (fault_is("corrupt") && world_rank() == 1 && pair_of(comm) == kChosenPair)
    to_corrupt = static_cast<unsigned char*>(buf);
  return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status* array_of_statuses) {
  const int status = PMPI_Waitall(count, array_of_requests, array_of_statuses);
  if (to_corrupt != nullptr) ++*to_corrupt;
  to_corrupt = nullptr;
  return status;
}
}
#pragma GCC visibility pop
