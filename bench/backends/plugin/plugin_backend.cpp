// Runs cases through users' own libraries, each of which is loaded at its first case.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "bench/backends/plugin/plugin_library.hpp"
#include "bench/ops/expert/expert.hpp"

namespace ringside {
namespace {

constexpr size_t kAlignment = 256;
constexpr uint64_t kKnownFlags = RINGSIDE_ONLY_ENQUEUES | RINGSIDE_CAPTURABLE;

// What Ringside itself puts among a case's resolved fields, or reads from them. A name that is added here
// breaks the plugins that already use it.
constexpr auto kReservedFields = name_list("plugin_version", "source", "stopped_by", "timer");

// The backend keeps this past the Operation, which a failing rank destroys while its peers are still at work.
struct Prepared {
  Prepared(PluginLibrary& of_library, const Request& request, Machine& machine)
      : library(of_library),
        team(machine, request.team, library.name(), &of_library.world()),
        c(request, machine, team.get()) {}

  const PluginLibrary& library;
  PluginTeam team;
  PluginCase c;
  ringside_setup setup{.struct_size = sizeof(ringside_setup)};
  bool accepted = false;  // on this rank
  Buffer buffers;         // unless the plugin has its own
};

// A whole number stays one in the report.
Value value_of(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::to_string(number) == text ? Value(number) : Value(std::string(text));
}

class PluginOperation : public Operation {
 public:
  explicit PluginOperation(Prepared& prepared) : prepared_(prepared) {}

  [[nodiscard]] std::byte* slots() const override {
    return prepared_.buffers ? prepared_.buffers.get() : static_cast<std::byte*>(prepared_.setup.buffers);
  }

  void enqueue(size_t step, size_t slot_offset) override {
    const ringside_backend& plugin = prepared_.library.functions();
    const auto call = [&](const char* name, auto function, const auto& arguments) {
      prepared_.team.run(
          name, [&](ringside_reason* reason) { return function(prepared_.setup.state, &arguments, reason); });
    };
    std::byte* slot = slots() + slot_offset;
    if (prepared_.c.get()->experts == nullptr) {
      call("collective", plugin.collective, prepared_.c.buffers(slot));
    } else if (step == kDispatch) {
      call("dispatch", plugin.dispatch, prepared_.c.tensors(slot));
    } else {
      call("combine", plugin.combine, prepared_.c.tensors(slot));
    }
  }

  [[nodiscard]] size_t calls_ahead() const override {
    const bool only_enqueues = (prepared_.setup.flags & (RINGSIDE_ONLY_ENQUEUES | RINGSIDE_CAPTURABLE)) != 0;
    return only_enqueues && prepared_.c.get()->memory != RINGSIDE_HOST_MEMORY ? SIZE_MAX : 0;
  }

  [[nodiscard]] Fields resolved() const override {
    Fields fields;
    const PluginLibrary& library = prepared_.library;
    if (!library.version().empty()) fields.emplace_back("plugin_version", library.version());
    for (const ringside_field* field = prepared_.setup.resolved; field != nullptr && field->name != nullptr;
         ++field) {
      const std::string_view name = field->name;
      const auto require = [&](bool holds, const char* problem) {
        if (!holds)
          throw std::runtime_error(
              fmt::format("plugin {}: the resolved field '{}' {}", library.name(), name, problem));
      };
      require(!name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == name.npos,
              "needs a name of lower-case letters, digits and _");
      require(std::count(kReservedFields.begin(), kReservedFields.end(), name) == 0,
              "has a name that Ringside uses");
      require(find_field(fields, name) == nullptr, "comes twice");
      require(field->value != nullptr, "has no value");
      fields.emplace_back(name, value_of(field->value));
    }
    return fields;
  }

 private:
  Prepared& prepared_;
};

void check_offered(const Case& c, const PluginLibrary& library) {
  const ringside_backend& plugin = library.functions();
  const auto require = [&](bool holds, const char* reason) {
    if (!holds) throw Unsupported("{}: {}", library.name(), reason);
  };
  require(c.op != Op::Replay, "a plugin prepares one call at a time, so it cannot replay a job's order");
  require(c.op <= Op::ExpertParallel, "the plugin interface has no such operation");
  require(c.tuning.algorithm == Algorithm::Auto, "a plugin chooses its own algorithm");
  require(!c.sampling.graph || c.memory == Memory::Device,
          "calls on host memory cannot be captured in a CUDA graph");
  if (c.op == Op::ExpertParallel) {
    require(plugin.dispatch != nullptr && plugin.combine != nullptr, "it has no dispatch and combine");
  } else {
    require(plugin.collective != nullptr, "it has no collectives");
  }
}

class PluginBackend : public Backend {
 public:
  explicit PluginBackend(Machine& machine) : machine_(machine) {}

  // A case that was never released has timed out, and the plugin would only wait again.
  ~PluginBackend() override {
    if (prepared_) return;
    for (auto& [key, library] : libraries_) library.close();
  }

  std::unique_ptr<Operation> prepare(const Request& request) override {
    release();
    PluginLibrary& library = library_at(request.spec.tuning.plugin);
    check_offered(request.spec, library);
    Prepared& prepared = prepared_.emplace(library, request, machine_);
    prepared.team.set_up("prepare", [&](ringside_reason* reason) {
      const ringside_status status = library.functions().prepare(prepared.c.get(), &prepared.setup, reason);
      prepared.accepted = status == RINGSIDE_OK;
      return status;
    });
    // A stray bit that is let through today would gain a meaning in some later release.
    if (const uint64_t unknown = prepared.setup.flags & ~kKnownFlags; unknown != 0)
      throw std::runtime_error(
          fmt::format("plugin {}: it sets the unknown flags {:#x}", library.name(), unknown));
    if (request.spec.sampling.graph && (prepared.setup.flags & RINGSIDE_CAPTURABLE) == 0)
      throw Unsupported("{}: its calls cannot be captured in a CUDA graph", library.name());
    if (reinterpret_cast<uintptr_t>(prepared.setup.buffers) % kAlignment != 0)
      throw std::runtime_error(
          fmt::format("plugin {}: its buffers are not aligned to {} bytes", library.name(), kAlignment));
    if (prepared.setup.buffers == nullptr) prepared.buffers = request.device.allocate(request.slots_bytes);
    return std::make_unique<PluginOperation>(prepared);
  }

  void release() override {
    if (!prepared_) return;
    Prepared& prepared = *prepared_;
    machine_.world().agree();
    const auto release_case = prepared.library.functions().release;
    prepared.team.tear_down([&] {
      if ((prepared.accepted || prepared.setup.state != nullptr) && release_case != nullptr)
        release_case(prepared.setup.state);
    });
    prepared_.reset();
  }

 private:
  // A library that has been refused is not tried again, and each of its cases gives the same reason.
  PluginLibrary& library_at(const std::string& path) {
    const std::pair key(plugin_name(path), path);
    if (const auto refusal = refusals_.find(key); refusal != refusals_.end())
      throw SharedFailure(refusal->second);
    try {
      return libraries_.try_emplace(key, machine_, path).first->second;
    } catch (const SharedFailure& failure) {
      refusals_.emplace(key, failure);
      throw;
    }
  }

  Machine& machine_;
  // The name comes first, so that ranks close them in the same order though their folders differ.
  using Key = std::pair<std::string, std::string>;
  std::map<Key, PluginLibrary> libraries_;
  std::map<Key, SharedFailure> refusals_;
  std::optional<Prepared> prepared_;
};

}  // namespace

std::unique_ptr<Backend> open_plugin_backend(Machine& machine, const std::string& /*nccl_path*/) {
  return std::make_unique<PluginBackend>(machine);
}

}  // namespace ringside
