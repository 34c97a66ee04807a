// usage: nccl_job LIBRARY SECONDS
// Makes a communicator under the watchdog, and then waits as a rank does for its GPU. It needs no GPU.
#include <fmt/core.h>
#include <unistd.h>

#include "bench/backends/nccl/nccl_library.hpp"
#include "bench/runtime/forked_ranks.hpp"
#include "bench/runtime/watchdog/watchdog.hpp"
#include "bench/runtime/world.hpp"

int main(int /*argc*/, char** argv) {
  using namespace ringside;
  constexpr double kTimeoutS = 60;
  fork_ranks();
  Watchdog watchdog(kTimeoutS, [](const Outcome& outcome) {
    fmt::print(stderr, "recorded: {}, {}\n", name_of(outcome.status), name_of(outcome.cause));
  });
  {
    World world;
    watchdog.connect(world);
    watchdog.begin("the case");
    const NcclLibrary library(argv[1]);
    NcclLibrary::OwnedComm comm;
    try {
      own_progress.enter("set-up");
      world.together([&] { comm = library.connect({}, world.size(), world.rank(), 0); });
    } catch (const SharedFailure& failure) {
      fmt::print(stderr, "agreed: {}, {}\n", name_of(failure.cause), failure.what());
    }
    own_progress.enter("sampling");
    for (int left_s = std::atoi(argv[2]); left_s > 0; --left_s) sleep(1);
  }
  watchdog.leave();
}
