#include "bench/backends/nccl/nccl_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "bench/runtime/world.hpp"

namespace ringside {

NcclLibrary::NcclLibrary(const std::string& wanted_path)
    : path(wanted_path.empty() ? "libnccl.so.2" : wanted_path),
      handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle == nullptr) throw Unsupported("{}; --nccl PATH names the library", dlerror());
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(handle, name));
  };
  const auto need = [&](auto*& function, const char* name) {
    find(function, name);
    if (function == nullptr) throw Unsupported("{} has no {}; NCCL 2.10 or later is needed", path, name);
  };
  int (*get_version)(int*) = nullptr;
  need(get_version, "ncclGetVersion");
  need(error_string, "ncclGetErrorString");
  need(get_id, "ncclGetUniqueId");
  need(init, "ncclCommInitRank");
  need(destroy, "ncclCommDestroy");
  need(abort, "ncclCommAbort");
  need(async_error, "ncclCommGetAsyncError");
  need(group_start, "ncclGroupStart");
  need(group_end, "ncclGroupEnd");
  need(all_reduce, "ncclAllReduce");
  need(reduce_scatter, "ncclReduceScatter");
  need(reduce, "ncclReduce");
  need(all_gather, "ncclAllGather");
  need(broadcast, "ncclBroadcast");
  need(send, "ncclSend");
  need(receive, "ncclRecv");
  find(last_error, "ncclGetLastError");
  find(reset_log, "ncclResetDebugInitInternal");
  if (reset_log == nullptr) find(reset_log, "ncclResetDebugInit");
  find(init_with_config, "ncclCommInitRankConfig");
  find(allocate, "ncclMemAlloc");
  find(free, "ncclMemFree");
  find(register_buffer, "ncclCommRegister");
  find(deregister_buffer, "ncclCommDeregister");
  find(register_window, "ncclCommWindowRegister");
  find(deregister_window, "ncclCommWindowDeregister");
  find(mapped_team, "ncclTeamLsa");
  find(mapped_pointer, "ncclGetLsaDevicePointer");
  find(all_to_all, "ncclAlltoAll");
  find(gather, "ncclGather");
  find(scatter, "ncclScatter");
  check(get_version(&version), "reading its version");
  if (version < nccl_version(10)) throw Unsupported("{} is older than NCCL 2.10", path);
  if (Dl_info found{}; dladdr(reinterpret_cast<void*>(get_version), &found) != 0) path = found.dli_fname;
}

NcclId NcclLibrary::new_id() const {
  NcclId id{};
  check(get_id(&id), "making a communicator's id");
  return id;
}

NcclLibrary::OwnedComm NcclLibrary::connect(const NcclId& id, int ranks, int rank, int blocks,
                                            Policy policy) const {
  constexpr int kNoBlocks = 2;  // NCCL_CTA_POLICY_ZERO
  ncclComm* comm = nullptr;
  NcclConfig config;
  if (blocks > 0) config.max_blocks = blocks;
  if (policy == Policy::CopyEngines) config.block_policy = kNoBlocks;
  const bool is_plain = blocks == 0 && policy == Policy::Default;
  check(is_plain ? init(&comm, ranks, id, rank) : init_with_config(&comm, ranks, id, rank, &config),
        "making a communicator");
  watch_.add(comm);
  return {comm, [this](ncclComm* ended) {
            watch_.remove(ended);
            destroy(ended);
          }};
}

std::string_view NcclLibrary::last_warning() const {
  return last_error == nullptr ? "" : trim(last_error(nullptr));
}

void NcclLibrary::check(int status, const char* doing) const {
  if (status == 0) return;
  // NCCL has no status of its own for a call that the chosen algorithm or protocol cannot make.
  if ((status == kInternalError || status == kInvalidUsage) &&
      last_warning().find("algorithm/protocol") != std::string_view::npos)
    throw Unsupported("NCCL rejects this: {}", last_warning());
  const std::string message = failure_text(status, doing);
  watch_.note_failed_call(message);
  throw NcclError(message);
}

std::string NcclLibrary::failure_text(int status, const char* doing) const {
  const std::string_view detail = last_warning();
  return fmt::format("NCCL failed while {}: {}{}{}", doing, error_string(status), detail.empty() ? "" : ": ",
                     detail);
}

int NcclLibrary::type_code(DataType type) {
  constexpr std::array<int, kNames<DataType>.size()> kCodes{7, 8, 6, 9, 10, 11, 0, 1, 2, 3, 4, 5};
  return kCodes[static_cast<size_t>(type)];
}

int NcclLibrary::op_code(ReduceOp op) {
  constexpr std::array<int, kNames<ReduceOp>.size()> kCodes{0, 1, 3, 2, 4};
  return kCodes[static_cast<size_t>(op)];
}

}  // namespace ringside
