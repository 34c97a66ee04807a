#include "bench/runtime/settings.hpp"

#include <mpi.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "bench/model/build.hpp"
#include "bench/model/enums.hpp"

namespace ringside {
namespace {

// Open MPI passes its job's key and addresses as OMPI_MCA_ variables too, so its frameworks are named.
constexpr auto kAllowedPrefixes =
    name_list("NCCL_", "UCX_", "CUDA_", "MPIR_CVAR_", "OMPI_MCA_accelerator", "OMPI_MCA_btl", "OMPI_MCA_coll",
              "OMPI_MCA_hwloc_", "OMPI_MCA_mpi_", "OMPI_MCA_mtl", "OMPI_MCA_op", "OMPI_MCA_osc",
              "OMPI_MCA_pml", "OMPI_MCA_rmaps_", "OMPI_MCA_smsc");
constexpr auto kSecretWords = name_list("key", "token", "secret", "passw", "cred", "auth", "cookie", "_uri",
                                        "precondition", "comm_id", "ch3_interface_hostname");
// Paths that are made afresh for each job, and so would differ between any two runs.
constexpr auto kScratchPaths = name_list("CUDA_MPS_PIPE_DIRECTORY", "CUDA_MPS_LOG_DIRECTORY");

void add_if_allowed(Fields& settings, std::string_view assignment, const std::string& origin) {
  const size_t equals = assignment.find('=');
  const std::string_view name = trim(assignment.substr(0, equals));
  if (equals != std::string_view::npos && is_recorded_setting(name)) {
    settings.emplace_back(origin + std::string(name), std::string(trim(assignment.substr(equals + 1))));
  }
}

void add_file(Fields& settings, const std::string& path, const std::string& origin) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) add_if_allowed(settings, line, origin);
}

Fields settings_by_precedence() {
  Fields settings;
  for (char** entry = environ; *entry != nullptr; ++entry) add_if_allowed(settings, *entry, "");
  if (const char* path = std::getenv("NCCL_CONF_FILE")) {
    add_file(settings, path, "NCCL_CONF_FILE:");
  } else if (const char* home = std::getenv("HOME")) {
    add_file(settings, std::string(home) + "/.nccl.conf", "~/.nccl.conf:");
  }
  add_file(settings, "/etc/nccl.conf", "/etc/nccl.conf:");
  return settings;
}

}  // namespace

bool is_recorded_setting(std::string_view name) {
  if (std::find(kScratchPaths.begin(), kScratchPaths.end(), name) != kScratchPaths.end()) return false;
  const std::string lower = canonical_name(name);
  return std::any_of(kAllowedPrefixes.begin(), kAllowedPrefixes.end(),
                     [&](auto p) { return name.starts_with(p); }) &&
         std::none_of(kSecretWords.begin(), kSecretWords.end(),
                      [&](auto w) { return lower.find(w) != lower.npos; });
}

Fields recorded_settings() {
  Fields settings = settings_by_precedence();
  std::sort(settings.begin(), settings.end());
  return settings;
}

std::string nccl_setting(std::string_view name) {
  for (const auto& [recorded, value] : settings_by_precedence()) {
    if (recorded.substr(recorded.rfind(':') + 1) == name) return to_text(value);
  }
  return {};
}

Fields host_versions() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> mpi{};
  int length = 0;
  MPI_Get_library_version(mpi.data(), &length);
  const std::string_view mpi_text(mpi.data());
  utsname system{};
  uname(&system);
  Fields versions{{"ringside", std::string(build_version())},
                  {"compiler", std::string(__VERSION__)},
                  {"mpi", std::string(trim(mpi_text.substr(0, mpi_text.find_first_of(",\n"))))},
                  {"linux", std::string(system.release)}};
  if (std::string driver; std::ifstream("/sys/module/nvidia/version") >> driver) {
    versions.emplace_back("nvidia_driver", driver);
  }
  return versions;
}

}  // namespace ringside
