// NCCL with only the functions of 2.17: no all-to-all, gather, scatter or windows. $REAL_NCCL does the work.
#include <cstdlib>

#include "bench/backends/nccl/nccl_library.hpp"

namespace {

using ringside::NcclConfig;
using ringside::NcclId;
using Comm = ncclComm*;
using Stream = ringside::kernels::Stream;

const ringside::NcclLibrary& real() {
  static const ringside::NcclLibrary library(std::getenv("REAL_NCCL"));
  return library;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// The real version, since an older one is refused on a shared GPU.
int ncclGetVersion(int* version) {
  *version = real().version;
  return 0;
}
const char* ncclGetErrorString(int status) { return real().error_string(status); }
int ncclGetUniqueId(NcclId* id) { return real().get_id(id); }
int ncclCommInitRank(Comm* comm, int ranks, NcclId id, int rank) {
  return real().init(comm, ranks, id, rank);
}
int ncclCommInitRankConfig(Comm* comm, int ranks, NcclId id, int rank, NcclConfig* config) {
  return real().init_with_config(comm, ranks, id, rank, config);
}
int ncclCommDestroy(Comm comm) { return real().destroy(comm); }
int ncclCommAbort(Comm comm) { return real().abort(comm); }
int ncclCommGetAsyncError(Comm comm, int* status) { return real().async_error(comm, status); }
int ncclGroupStart() { return real().group_start(); }
int ncclGroupEnd() { return real().group_end(); }
int ncclAllReduce(const void* in, void* out, size_t count, int type, int op, Comm comm, Stream stream) {
  return real().all_reduce(in, out, count, type, op, comm, stream);
}
int ncclReduceScatter(const void* in, void* out, size_t count, int type, int op, Comm comm, Stream stream) {
  return real().reduce_scatter(in, out, count, type, op, comm, stream);
}
int ncclReduce(const void* in, void* out, size_t count, int type, int op, int root, Comm comm,
               Stream stream) {
  return real().reduce(in, out, count, type, op, root, comm, stream);
}
int ncclAllGather(const void* in, void* out, size_t count, int type, Comm comm, Stream stream) {
  return real().all_gather(in, out, count, type, comm, stream);
}
int ncclBroadcast(const void* in, void* out, size_t count, int type, int root, Comm comm, Stream stream) {
  return real().broadcast(in, out, count, type, root, comm, stream);
}
int ncclSend(const void* in, size_t count, int type, int peer, Comm comm, Stream stream) {
  return real().send(in, count, type, peer, comm, stream);
}
int ncclRecv(void* out, size_t count, int type, int peer, Comm comm, Stream stream) {
  return real().receive(out, count, type, peer, comm, stream);
}
}
#pragma GCC visibility pop
