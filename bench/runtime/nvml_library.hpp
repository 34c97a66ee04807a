// NVIDIA's management library, loaded at run time.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <optional>
#include <string>

namespace ringside {

class Nvml {
 public:
  using Handle = void*;

  // The values of nvmlReturn_t that are told apart.
  static constexpr int kSuccess = 0;
  static constexpr int kNoPermission = 4;
  static constexpr int kDriverNotLoaded = 9;
  static constexpr int kLibraryNotFound = 12;
  static constexpr int kFunctionNotFound = 13;
  static constexpr int kGpuIsLost = 15;
  static constexpr int kResetRequired = 16;

  // It stays loaded, since NCCL may use it too.
  Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)), start_status_(status_of("nvmlInit_v2")) {}
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() {
    if (start_status_ == kSuccess) call("nvmlShutdown");
  }

  [[nodiscard]] int start_status() const { return start_status_; }

  template <class... Arguments>
  int status_of(const char* name, Arguments... arguments) const {
    if (library_ == nullptr) return kLibraryNotFound;
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    return function == nullptr ? kFunctionNotFound : function(arguments...);
  }

  // False where the library, the function or the feature is not there.
  template <class... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    return status_of(name, arguments...) == kSuccess;
  }

  [[nodiscard]] std::string error_text(int status) const {
    if (library_ == nullptr) return "libnvidia-ml.so.1 cannot be loaded";
    const auto text = reinterpret_cast<const char* (*)(int)>(dlsym(library_, "nvmlErrorString"));
    return text == nullptr ? "error " + std::to_string(status) : text(status);
  }

  template <class... Arguments>
  int number(const char* name, int otherwise, Arguments... arguments) const {
    unsigned value = 0;
    return call(name, arguments..., &value) ? static_cast<int>(value) : otherwise;
  }

  // A count from nvmlDeviceGetFieldValues. One field a call, so that a driver which refuses a newer field
  // still gives the others.
  [[nodiscard]] std::optional<uint64_t> field(Handle gpu, unsigned id, unsigned scope = 0) const {
    constexpr int kUnsignedInt = 1;
    FieldValue read{.field = id, .scope = scope};
    if (!call("nvmlDeviceGetFieldValues", gpu, 1, &read) || read.status != kSuccess) return {};
    return read.type == kUnsignedInt ? static_cast<uint32_t>(read.value) : read.value;
  }

 private:
  // nvmlFieldValue_t
  struct FieldValue {
    unsigned field = 0;
    unsigned scope = 0;
    int64_t timestamp_us = 0;
    int64_t latency_us = 0;
    int type = 0;
    int status = kFunctionNotFound;
    uint64_t value = 0;
  };

  void* library_;
  int start_status_;
};

}  // namespace ringside
