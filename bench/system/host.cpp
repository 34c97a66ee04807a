#include "bench/system/host.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <system_error>

namespace ringside {

std::string own_host_name() {
  std::array<char, HOST_NAME_MAX + 2> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::optional<std::string> find_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::string variable(const char* name) { return find_variable(name).value_or(""); }

int64_t resident_bytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

void check_errno(bool worked, std::string_view what) {
  if (!worked) throw std::system_error(errno, std::generic_category(), std::string(what));
}

}  // namespace ringside
