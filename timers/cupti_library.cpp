#include "timers/cupti_library.hpp"

#include <dlfcn.h>

namespace ringside::timers {
namespace {

std::string library_name() { return "libcupti.so." + std::to_string(CUDA_VERSION / 1000); }

void* loaded(void* address) {
  if (address != nullptr) return address;
  const std::string reason = dlerror();
  const std::string remedy = "put the folder of the CUDA Toolkit's " + library_name() + " on LD_LIBRARY_PATH";
  throw CuptiError(CUPTI_ERROR_NOT_INITIALIZED, "cannot load CUPTI (" + reason + "); " + remedy);
}

}  // namespace

// By its soname, so that a copy which the process already has, such as PyTorch's, is the one used.
void* CuptiLibrary::open() { return loaded(dlopen(library_name().c_str(), RTLD_NOW | RTLD_LOCAL)); }

void* CuptiLibrary::find(const char* name) const { return loaded(dlsym(handle_, name)); }

const CuptiLibrary& cupti() {
  static const CuptiLibrary library;
  return library;
}

void check_cupti(CUptiResult status, const char* doing) {
  if (status == CUPTI_SUCCESS) return;
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    throw CuptiError(status,
                     "another profiler or debugger (nsys, ncu, cuda-gdb, compute-sanitizer) holds CUPTI");
  }
  const char* text = "an unknown error";
  cupti().GetResultString(status, &text);
  throw CuptiError(status, std::string("CUPTI failed while ") + doing + ": " + text);
}

}  // namespace ringside::timers
