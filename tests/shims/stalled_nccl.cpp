// Stands in for NCCL, whose work $REAL_NCCL does, and holds up the rank $FAULT_RANK. $FAULT says where:
//   connect  it never joins the communicator
//   launch   it never launches its all-reduce, so the other ranks' kernels wait for ever
//   stream   its stream never gets past its all-reduce
#include <dlfcn.h>
#include <unistd.h>

#include <array>

#include "tests/shims/fault.hpp"

namespace {

template <class... Arguments>
int call(const char* library, const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen(library, RTLD_NOW), name))(arguments...);
}

template <class... Arguments>
int real(const char* name, Arguments... arguments) {
  return call(std::getenv("REAL_NCCL"), name, arguments...);
}

void never_return(void* /*unused*/) {
  for (;;) sleep(1000);
}

using Id = std::array<char, 128>;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int ncclGetVersion(int* version) { return real("ncclGetVersion", version); }
const char* ncclGetErrorString(int /*status*/) { return "an error of the real library"; }
int ncclGetUniqueId(void* id) { return real("ncclGetUniqueId", id); }
int ncclCommDestroy(void* comm) { return real("ncclCommDestroy", comm); }
int ncclCommAbort(void* comm) { return real("ncclCommAbort", comm); }
int ncclCommGetAsyncError(void* comm, int* status) { return real("ncclCommGetAsyncError", comm, status); }

int ncclCommInitRankConfig(void* comm, int ranks, Id id, int rank, void* config) {
  if (strikes("connect")) never_return(nullptr);
  return real("ncclCommInitRankConfig", comm, ranks, id, rank, config);
}

int ncclCommInitRank(void* comm, int ranks, Id id, int rank) {
  return ncclCommInitRankConfig(comm, ranks, id, rank, nullptr);
}

int ncclAllReduce(const void* in, void* out, size_t count, int type, int op, void* comm, void* stream) {
  if (strikes("launch")) never_return(nullptr);
  const int status = real("ncclAllReduce", in, out, count, type, op, comm, stream);
  if (strikes("stream")) call("libcuda.so.1", "cuLaunchHostFunc", stream, never_return, nullptr);
  return status;
}

// These only have to be there.
constexpr int kInvalidUsage = 5;
int ncclGroupStart() { return kInvalidUsage; }
int ncclGroupEnd() { return kInvalidUsage; }
int ncclReduceScatter() { return kInvalidUsage; }
int ncclReduce() { return kInvalidUsage; }
int ncclAllGather() { return kInvalidUsage; }
int ncclBroadcast() { return kInvalidUsage; }
int ncclSend() { return kInvalidUsage; }
int ncclRecv() { return kInvalidUsage; }
}
#pragma GCC visibility pop
