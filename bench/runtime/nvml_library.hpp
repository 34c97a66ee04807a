// NVIDIA's management library, loaded at run time.
#pragma once

#include <dlfcn.h>

namespace ringside {

class Nvml {
 public:
  using Handle = void*;

  // It stays loaded, since NCCL may use it too.
  Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)), started_(call("nvmlInit_v2")) {}
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() {
    if (started_) call("nvmlShutdown");
  }

  // False where the library, the function or the feature is not there.
  template <class... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    void* function = library_ == nullptr ? nullptr : dlsym(library_, name);
    return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
  }

  template <class... Arguments>
  int number(const char* name, int otherwise, Arguments... arguments) const {
    unsigned value = 0;
    return call(name, arguments..., &value) ? static_cast<int>(value) : otherwise;
  }

 private:
  void* library_;
  bool started_;
};

}  // namespace ringside
