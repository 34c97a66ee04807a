// Preloaded into a run, this makes one MPI library call go wrong on the last rank. $FAULT says how:
//   corrupt   an all_reduce of floats gets one wrong element
//   stale     it repeats its first result, which only changing inputs can show
//   overrun   it writes one element too many
//   lose_row  an exchange's longest message arrives with its last kilobyte missing
//   no_barrier every rank passes straight through a barrier
//   error     all_reduce fails without joining the others
//   absent    the rank never calls all_reduce
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "tests/shims/fault.hpp"

namespace {

bool strikes_last(std::string_view fault, MPI_Comm comm) {
  int rank = 0;
  int size = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_size(comm, &size);
  return fault_is(fault) && rank == size - 1;
}

std::span<char> longest_receive;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  const bool measured = datatype == MPI_FLOAT;  // the driver's own calls use other types
  while (measured && strikes_last("absent", comm)) sleep(1);
  if (measured && strikes_last("error", comm)) return MPI_ERR_NO_MEM;
  const int status = PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  if (!measured) return status;
  auto* output = static_cast<float*>(recvbuf);
  if (strikes_last("corrupt", comm)) output[count / 2] = 0.5F;
  if (strikes_last("overrun", comm)) output[count] = 0.5F;
  if (strikes_last("stale", comm)) {
    static const std::vector<float> first(output, output + count);
    std::copy(first.begin(), first.end(), output);
  }
  return status;
}

int MPI_Barrier(MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  PMPI_Comm_get_errhandler(comm, &handler);
  const bool measured = handler == MPI_ERRORS_RETURN;  // errors are fatal on the driver's own communicator
  return measured && fault_is("no_barrier") ? MPI_SUCCESS : PMPI_Barrier(comm);
}

int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request* request) {
  if (strikes_last("lose_row", comm) && count > std::max<int>(1024, std::ssize(longest_receive))) {
    longest_receive = {static_cast<char*>(buf), static_cast<size_t>(count)};
  }
  return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status* array_of_statuses) {
  const int status = PMPI_Waitall(count, array_of_requests, array_of_statuses);
  if (!longest_receive.empty()) std::memset(longest_receive.last(1024).data(), 0, 1024);
  longest_receive = {};
  return status;
}
}
#pragma GCC visibility pop
