// A launcher passes few variables on to other hosts, so `launch` packs a job's into one that travels. A rank
// that lacks any of them sets them and starts afresh, since the loader and libraries' constructors read some.
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "bench/formats/environment_handover.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

bool is_set_to(const char* name, const std::string& value) {
  const char* present = std::getenv(name);
  return present != nullptr && present == value;
}

// Before `main`, so that nothing has started MPI or CUDA. Where this fails, planning finds the variables
// missing.
[[gnu::constructor]] void adopt_environment(int argc, char** argv) {
  constexpr const char* kRestarted = "RINGSIDE_RESTARTED";
  const char* handover = std::getenv(kHandoverVariable);
  const std::string process = std::to_string(getpid());
  if (argc < 2 || std::string_view(argv[1]) != "run" || handover == nullptr ||
      handover == kHandoverQuestion || is_set_to(kRestarted, process))
    return;
  Variables variables;
  try {
    variables = environment_from_text(handover).variables;
  } catch (const InputError&) {
    return;  // planning reads it again, and reports it once for all ranks
  }
  std::erase_if(variables, [](const auto& each) { return is_set_to(each.first.c_str(), each.second); });
  if (variables.empty()) return;
  variables.emplace(kRestarted, process);
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
  std::error_code unreadable;
  execv(std::filesystem::read_symlink("/proc/self/exe", unreadable).c_str(), argv);
}

}  // namespace
}  // namespace ringside
