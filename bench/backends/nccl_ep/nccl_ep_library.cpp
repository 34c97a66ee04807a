#include "bench/backends/nccl_ep/nccl_ep_library.hpp"

#include <dlfcn.h>

#include "bench/backends/nccl_ep/nccl_ep_limits.hpp"
#include "bench/model/errors.hpp"
#include "bench/system/host.hpp"

namespace ringside {

NcclEpLibrary::NcclEpLibrary() : path(variable("RINGSIDE_NCCL_EP")) {
  if (path.empty()) path = "libnccl_ep.so.0";
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw Unsupported("{}; RINGSIDE_NCCL_EP names the library", dlerror());
  const auto need = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(handle, name));
    if (function == nullptr) throw Unsupported("{} has no {}, so it is not NCCL EP 0.1", path, name);
  };
  int (*get_version)(int*) = nullptr;
  need(get_version, "ncclEpGetVersion");
  get_version(&version);
  check_nccl_ep_version(version);
  need(create_group, "ncclEpCreateGroup");
  need(destroy_group, "ncclEpGroupDestroy");
  need(create_handle, "ncclEpInitHandle");
  need(destroy_handle, "ncclEpHandleDestroy");
  need(route, "ncclEpUpdateHandle");
  need(dispatch, "ncclEpDispatch");
  need(combine, "ncclEpCombine");
  if (Dl_info found{}; dladdr(reinterpret_cast<void*>(get_version), &found) != 0) path = found.dli_fname;
}

}  // namespace ringside
