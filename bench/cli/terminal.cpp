#include "bench/cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace ringside {
namespace {

std::string output_of(int process) {
  std::error_code unreadable;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/1", process), unreadable).string();
}

int parent_of(int process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  int parent = 0;
  for (std::string word; status >> word && !(word == "PPid:" && status >> parent);) {
  }
  return parent;
}

}  // namespace

// Open MPI gives every rank a terminal of its own, even where the launcher writes to a log. The launcher is
// the first ancestor that writes somewhere else.
bool user_has_terminal() {
  if (isatty(STDOUT_FILENO) == 0) return false;
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) return true;
  const std::string own = output_of(getpid());
  int ancestor = getppid();
  while (ancestor > 1 && output_of(ancestor) == own) ancestor = parent_of(ancestor);
  const std::string launchers = output_of(ancestor);
  return launchers.starts_with("/dev/pts/") || launchers.starts_with("/dev/tty");
}

}  // namespace ringside
