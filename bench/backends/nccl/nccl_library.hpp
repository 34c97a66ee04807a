// NCCL, loaded at run time. Its interface is declared here, so that a build needs none of its files.
#pragma once

#include <array>
#include <climits>
#include <functional>
#include <memory>
#include <string>

#include "bench/backends/nccl/nccl_version.hpp"
#include "bench/backends/nccl/nccl_watch.hpp"
#include "bench/model/enums.hpp"

namespace ringside {

struct NcclId {
  std::array<char, 128> bytes;
};

struct NcclTeam {
  int ranks;
  int rank;
  int stride;
};

// The first fields of ncclConfig_t as of 2.27. NCCL reads as many as both sides know, and gives the rest
// their defaults.
struct NcclConfig {
  size_t size = sizeof(NcclConfig);
  unsigned magic = 0xcafebeef;
  unsigned version = nccl_version(27);
  int blocking = INT_MIN;  // INT_MIN leaves a field unset
  int cluster_size = INT_MIN;
  int min_blocks = INT_MIN;
  int max_blocks = INT_MIN;
  const char* network = nullptr;
  int split_share = INT_MIN;
  int traffic_class = INT_MIN;
  const char* name = nullptr;
  int collnet = INT_MIN;
  int block_policy = INT_MIN;
};

// The library stays loaded for the life of the process, since it leaves threads and exit handlers behind.
struct NcclLibrary {
  // Throws Unsupported where it cannot be loaded or is older than 2.10.
  explicit NcclLibrary(const std::string& wanted_path);

  static constexpr int kInternalError = 3;
  static constexpr int kInvalidUsage = 5;

  using OwnedComm = std::unique_ptr<ncclComm, std::function<void(ncclComm*)>>;

  [[nodiscard]] NcclId new_id() const;
  // Waits for the other ranks. `blocks` limits the communicator, unless it is 0. It is watched for errors
  // for as long as it lasts, which is no longer than this object does.
  [[nodiscard]] OwnedComm connect(const NcclId& id, int ranks, int rank, int blocks,
                                  Policy policy = Policy::Default) const;

  // Throws Unsupported where NCCL has no algorithm for the call under its settings.
  void check(int status, const char* doing) const;
  [[nodiscard]] std::string failure_text(int status, const char* doing) const;
  [[nodiscard]] std::string version_text() const { return nccl_version_text(version); }

  // NCCL's numbers for these.
  static int type_code(DataType type);
  static int op_code(ReduceOp op);

  std::string path;
  void* handle;  // from dlopen
  int version = 0;

  using Comm = ncclComm*;
  using Stream = kernels::Stream;
  const char* (*error_string)(int) = nullptr;
  int (*get_id)(NcclId*) = nullptr;
  int (*init)(Comm*, int, NcclId, int) = nullptr;
  int (*destroy)(Comm) = nullptr;
  int (*abort)(Comm) = nullptr;
  int (*async_error)(Comm, int*) = nullptr;
  int (*group_start)() = nullptr;
  int (*group_end)() = nullptr;
  int (*all_reduce)(const void*, void*, size_t, int, int, Comm, Stream) = nullptr;
  int (*reduce_scatter)(const void*, void*, size_t, int, int, Comm, Stream) = nullptr;
  int (*reduce)(const void*, void*, size_t, int, int, int, Comm, Stream) = nullptr;
  int (*all_gather)(const void*, void*, size_t, int, Comm, Stream) = nullptr;
  int (*broadcast)(const void*, void*, size_t, int, int, Comm, Stream) = nullptr;
  int (*send)(const void*, size_t, int, int, Comm, Stream) = nullptr;
  int (*receive)(void*, size_t, int, int, Comm, Stream) = nullptr;

  // Null in versions that lack them.
  const char* (*last_error)(Comm) = nullptr;
  void (*reset_log)() = nullptr;  // makes it read NCCL_DEBUG and its kin again
  int (*init_with_config)(Comm*, int, NcclId, int, NcclConfig*) = nullptr;
  int (*allocate)(void**, size_t) = nullptr;
  int (*free)(void*) = nullptr;
  int (*register_buffer)(Comm, void*, size_t, void**) = nullptr;
  int (*deregister_buffer)(Comm, void*) = nullptr;
  int (*register_window)(Comm, void*, size_t, void**, int) = nullptr;
  int (*deregister_window)(Comm, void*) = nullptr;
  NcclTeam (*mapped_team)(Comm) = nullptr;  // the consecutive ranks whose windows this one maps
  int (*mapped_pointer)(void*, size_t, int, void**) = nullptr;
  int (*all_to_all)(const void*, void*, size_t, int, Comm, Stream) = nullptr;
  int (*gather)(const void*, void*, size_t, int, int, Comm, Stream) = nullptr;
  int (*scatter)(const void*, void*, size_t, int, int, Comm, Stream) = nullptr;

 private:
  [[nodiscard]] std::string_view last_warning() const;

  mutable NcclWatch watch_{*this};  // last, since its thread calls the functions above
};

}  // namespace ringside
