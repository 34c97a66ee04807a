#include "bench/backends/plugin/plugin_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "bench/ops/axes.hpp"

namespace ringside {
namespace {

ringside_backend load(const std::string& path) {
  const auto refusal = [&](const std::string& why) {
    return std::runtime_error(fmt::format("the plugin {} {}", path, why));
  };
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw std::runtime_error(fmt::format("cannot load a plugin: {}", dlerror()));
  const auto entry =
      reinterpret_cast<decltype(&ringside_backend_entry)>(dlsym(handle, "ringside_backend_entry"));
  if (entry == nullptr)
    throw std::runtime_error(fmt::format("{} is not a plugin: it exports no ringside_backend_entry", path));
  const ringside_backend* given = entry();
  if (given == nullptr) throw refusal("gives null from ringside_backend_entry");
  if (given->interface_version == 0) throw refusal("does not set interface_version");
  if (given->interface_version > RINGSIDE_INTERFACE_VERSION) {
    throw refusal(
        fmt::format("was built for interface version {}, and this Ringside has version {}; upgrade "
                    "Ringside, or build the plugin with this one's ringside/backend.h",
                    given->interface_version, RINGSIDE_INTERFACE_VERSION));
  }
  if (given->struct_size < offsetof(ringside_backend, release) || given->struct_size % sizeof(void*) != 0)
    throw refusal("does not set struct_size to sizeof(ringside_backend)");
  ringside_backend functions{};
  std::memcpy(&functions, given, std::min<size_t>(given->struct_size, sizeof functions));
  if (functions.prepare == nullptr) throw refusal("has no prepare function");
  return functions;
}

}  // namespace

PluginLibrary::PluginLibrary(Machine& machine, const std::string& path)
    : name_(plugin_name(path)), world_(machine, team_of({}, machine.seats(), machine.world().rank()), name_) {
  World& world = machine.world();
  world.together([&] {
    functions_ = load(path);
    if (functions_.version != nullptr) version_ = functions_.version;
    if (const std::string first = world.broadcast(version_); first != version_) {
      throw std::runtime_error(
          fmt::format("the plugin {} has version '{}' here, and '{}' on rank 0", path, version_, first));
    }
  });
  try {
    world_.set_up("open", [&](ringside_reason* reason) -> ringside_status {
      return functions_.open == nullptr ? RINGSIDE_OK : functions_.open(world_.get(), reason);
    });
  } catch (const SharedFailure& failure) {
    if (failure.is_plain_absence()) throw;
    throw SharedFailure(SharedFailure::Kind::Error, failure.what());  // a skip on only some ranks is a fault
  }
}

void PluginLibrary::close() {
  if (functions_.close != nullptr) world_.tear_down(functions_.close);
}

}  // namespace ringside
