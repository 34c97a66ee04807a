// Preloaded into a job, this strikes the rank $FAULT_RANK. $FAULT says where:
//   init, finalize, finalized  before MPI_Init, and before and after MPI_Finalize
//   set_up                     in the first MPI_Allgather, while the ranks get to know each other
//   all_reduce, transfer       in the measured call
//   repeat                     in all_reduce, from its 200th call on. From the 100th, a call of one
//                              element gets a wrong result instead, and the next larger call is struck
//   exit                       in an exit handler
//   slow                       every all_reduce takes 2 ms longer
//   allocation                 a large buffer cannot be had
//   aging                      all_reduce is held up once, and from its 200th call on takes 20 ms longer
// $FAULT_HOW says how: sleep, spin, stop, kill, term or interrupt. With $FIREWALL=on no rank can send UDP.
// With $FIREWALL=slow it lets each rank through 0.7 s later than the rank before.
#include <dlfcn.h>
#include <mpi.h>
#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <csignal>

#include "tests/shims/fault.hpp"

namespace {

void strike_at(std::string_view place) {
  if (!strikes(place)) return;
  const auto how = [](std::string_view way) { return fault_is(way, "FAULT_HOW"); };
  if (how("stop")) kill(getpid(), SIGSTOP);
  if (how("kill")) kill(getpid(), SIGKILL);
  if (how("term")) kill(getpid(), SIGTERM);
  if (how("interrupt")) kill(getpid(), SIGINT);
  while (how("spin")) {
  }
  for (;;) sleep(1000);
}

bool is_firewall_shut() {
  if (!fault_is("slow", "FIREWALL")) return fault_is("on", "FIREWALL");
  static const auto first_try = std::chrono::steady_clock::now();
  const int rank = std::atoi(std::getenv("OMPI_COMM_WORLD_RANK"));
  return std::chrono::steady_clock::now() < first_try + rank * std::chrono::milliseconds(700);
}

template <class Function>
Function* next(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  strike_at("init");
  return PMPI_Init_thread(argc, argv, required, provided);
}

int MPI_Finalize() {
  strike_at("finalize");
  const int status = PMPI_Finalize();
  strike_at("finalized");
  std::atexit([] { strike_at("exit"); });
  return status;
}

int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm) {
  strike_at("set_up");
  return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  const bool measured = datatype == MPI_FLOAT;  // the driver's own calls use other types
  if (measured) strike_at("all_reduce");
  if (static int calls = 0; measured && strikes("aging")) {
    ++calls;
    if (calls == 4) usleep(500'000);  // the second sample, after one call of warm-up
    if (calls >= 200) usleep(20'000);
  }
  if (measured && strikes("slow")) usleep(2000);
  const int status = PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  if (static int calls = 0; measured && strikes("repeat") && ++calls >= 100) {
    static bool spoiled = false;
    if (count == 1) {
      *static_cast<float*>(recvbuf) = 0.5F;
      spoiled = true;
    } else if (spoiled || calls >= 200) {
      strike_at("repeat");
    }
  }
  return status;
}

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  strike_at("transfer");
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  if (bytes > (size_t{20} << 20) && strikes("allocation")) return nullptr;
  return next(aligned_alloc, "aligned_alloc")(alignment, bytes);
}

ssize_t sendto(int socket, const void* data, size_t bytes, int flags, const sockaddr* to, socklen_t length) {
  if (to != nullptr && to->sa_family == AF_INET && is_firewall_shut()) return static_cast<ssize_t>(bytes);
  return next(sendto, "sendto")(socket, data, bytes, flags, to, length);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}
#pragma GCC visibility pop
