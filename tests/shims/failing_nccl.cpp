// Stands in for NCCL, with no GPU, and fails on the rank $FAULT_RANK. $FAULT says how:
//   link     its communicator has an error that no call returns
//   connect  it cannot make its communicator, while the other ranks wait inside theirs
// With $FAULT=everywhere no rank can make one.
#include <unistd.h>

#include <array>
#include <cstdio>

#include "tests/shims/fault.hpp"

namespace {

constexpr int kRemoteError = 6;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int ncclGetVersion(int* version) { return *version = 23000, 0; }
const char* ncclGetErrorString(int /*status*/) { return "there was a network error"; }
const char* ncclGetLastError(void* /*comm*/) { return "the cable is out\n"; }

int ncclCommInitRank(void** comm, int /*ranks*/, std::array<char, 128> /*id*/, int /*rank*/) {
  if (strikes("connect") || fault_is("everywhere")) return kRemoteError;
  while (fault_is("connect")) sleep(1000);
  static int communicator = 0;
  return *comm = &communicator, 0;
}

int ncclCommGetAsyncError(void* /*comm*/, int* status) {
  return *status = strikes("link") ? kRemoteError : 0, 0;
}

int ncclCommAbort(void* /*comm*/) {
  std::fputs("aborted\n", stderr);
  return 0;
}

// These only have to be there.
int ncclGetUniqueId() { return 0; }
int ncclCommDestroy() { return 0; }
int ncclGroupStart() { return 0; }
int ncclGroupEnd() { return 0; }
int ncclAllReduce() { return 0; }
int ncclReduceScatter() { return 0; }
int ncclReduce() { return 0; }
int ncclAllGather() { return 0; }
int ncclBroadcast() { return 0; }
int ncclSend() { return 0; }
int ncclRecv() { return 0; }
}
#pragma GCC visibility pop
