#include "timers/library/driver.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include "timers/library/failure.hpp"

namespace ringside::timers {
namespace {

template <class... Arguments>
CUresult call(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (driver == nullptr) throw no_gpu("no NVIDIA driver is installed");
  const auto function = reinterpret_cast<CUresult (*)(Arguments...)>(dlsym(driver, name));
  if (function == nullptr) throw no_gpu(std::string("the NVIDIA driver has no ") + name);
  return function(arguments...);
}

std::string text_of(CUresult status) {
  const char* text = nullptr;
  call("cuGetErrorString", status, &text);
  return text != nullptr ? text : "error " + std::to_string(status);
}

void check(CUresult status) {
  if (status != CUDA_SUCCESS)
    throw std::runtime_error("CUDA failed while waiting for the GPU: " + text_of(status));
}

void synchronize_primary_context(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  check(call("cuDevicePrimaryCtxGetState", device, &flags, &active));
  if (active == 0) return;
  CUcontext context = nullptr;
  check(call("cuDevicePrimaryCtxRetain", &context, device));
  CUresult status = call("cuCtxPushCurrent_v2", context);
  if (status == CUDA_SUCCESS) {
    status = call("cuCtxSynchronize");
    call("cuCtxPopCurrent_v2", &context);
  }
  call("cuDevicePrimaryCtxRelease_v2", device);
  check(status);
}

}  // namespace

void require_gpu() {
  if (const CUresult status = call("cuInit", 0U); status != CUDA_SUCCESS) throw no_gpu(text_of(status));
}

void synchronize_contexts() {
  CUcontext current = nullptr;
  check(call("cuCtxGetCurrent", &current));
  if (current != nullptr) check(call("cuCtxSynchronize"));
  int count = 0;
  check(call("cuDeviceGetCount", &count));
  for (int index = 0; index < count; ++index) {
    CUdevice device = 0;
    check(call("cuDeviceGet", &device, index));
    synchronize_primary_context(device);
  }
}

}  // namespace ringside::timers
