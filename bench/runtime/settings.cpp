#include "bench/runtime/settings.hpp"

#include <mpi.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "bench/model/build.hpp"
#include "bench/model/text.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

struct Line {
  std::string origin;
  std::string text;  // NAME=VALUE, or anything else that a file has
};

std::vector<Line> lines_by_precedence() {
  std::vector<Line> lines;
  const auto add_file = [&](const std::string& path, const char* origin) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) lines.push_back({origin, line});
  };
  for (char** entry = environ; *entry != nullptr; ++entry) lines.push_back({"", *entry});
  if (const std::string path = variable("NCCL_CONF_FILE"); !path.empty()) {
    add_file(path, "NCCL_CONF_FILE:");
  } else if (const char* home = std::getenv("HOME")) {
    add_file(std::string(home) + "/.nccl.conf", "~/.nccl.conf:");
  }
  add_file("/etc/nccl.conf", "/etc/nccl.conf:");
  return lines;
}

}  // namespace

Fields recorded_settings() {
  Fields settings;
  for (const Line& line : lines_by_precedence()) record_setting(settings, line.text, line.origin);
  std::ranges::sort(settings);
  return settings;
}

std::string nccl_setting(std::string_view name) {
  for (const Line& line : lines_by_precedence()) {
    const std::string_view text = line.text;
    if (const size_t equals = text.find('='); equals != text.npos && trim(text.substr(0, equals)) == name)
      return std::string(trim(text.substr(equals + 1)));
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
  if (const std::string driver = first_in("/sys/module/nvidia/version"); !driver.empty())
    versions.emplace_back("nvidia_driver", driver);
  return versions;
}

}  // namespace ringside
