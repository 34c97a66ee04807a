#include "bench/cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

namespace ringside {

// Open MPI gives every rank a terminal of its own, even where the launcher writes to a log. It has the size
// of the launcher's, and so none in that case.
bool user_has_terminal() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
}

}  // namespace ringside
