// Checks each of World's exchanges under the watchdog, with as many forked ranks as the environment asks for.
// usage: forked_world [HOW RANK], where that rank is killed, exits, sleeps, or is killed at its exit.
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "bench/runtime/clock_offset.hpp"
#include "bench/runtime/forked_ranks.hpp"
#include "bench/runtime/watchdog/watchdog.hpp"

namespace ringside {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(fmt::format("{} went wrong", what));
}

// Rank 1's is empty, and rank 2's is more than a socket holds.
std::string text_of(int rank) {
  return std::string(rank == 2 ? 1 << 20 : rank == 1 ? 0 : rank + 1, 'a' + rank);
}

void check_exchanges(World& world) {
  const int own = world.rank();
  require(find_launcher().rank == own && find_launcher().ranks == world.size(), "the launcher's numbering");
  require(world.max({1.0 * own, -1.0 * own}) == std::vector{world.size() - 1.0, 0.0}, "max");
  require(world.broadcast_when_met([&] { return own + 7; }) == 7, "broadcast_when_met");
  const std::vector<int> squares = world.all_gather(own * own);
  const std::vector<std::string> texts = world.gather(text_of(own));
  require(std::ssize(texts) == (own == 0 ? world.size() : 0), "gather's count");
  for (int rank = 0; rank < world.size(); ++rank) {
    require(squares.at(rank) == rank * rank, "all_gather");
    require(own != 0 || texts[rank] == text_of(rank), "gather");
    require(world.broadcast(text_of(own), rank) == text_of(rank), "broadcast");
    std::string heard;
    try {
      world.together([&] { require(own != rank, "this"); });
    } catch (const SharedFailure& failure) {
      heard = failure.what();
    }
    require(heard == (world.size() > 1 ? fmt::format("rank {}: ", rank) : "") + "this went wrong",
            "together");
  }
  // Pretended hosts share a clock.
  const ClockReading clock = read_clocks(world).monotonic;
  require(std::abs(clock.offset_ns) <= clock.error_ns + 1, "read_clocks");
}

void strike(std::string_view how) {
  if (how == "kill") raise(SIGKILL);
  if (how == "exit") _exit(0);
  if (how == "late") std::atexit([] { raise(SIGKILL); });
  while (how == "sleep") pause();
}

void run(std::string_view how, int struck_rank) {
  Watchdog watchdog(how == "sleep" ? 5 : 60, [](const Outcome&) {});
  {
    World world;
    watchdog.connect(world);
    world.together([&] { check_exchanges(world); });
    const std::vector<int> leaders = world.all_gather(world.host_leader());
    const char* async = std::getenv("OMPI_MCA_async_mpi_finalize");
    if (world.rank() == 0)
      fmt::print("leaders {}; async {}\n", fmt::join(leaders, " "), async != nullptr ? async : "unset");
    std::fflush(stdout);
    if (world.rank() == struck_rank) strike(how);
    world.agree();
  }
  watchdog.leave();
}

}  // namespace
}  // namespace ringside

int main(int argc, char** argv) {
  ringside::fork_ranks();
  ringside::run(argc > 2 ? argv[1] : "", argc > 2 ? std::atoi(argv[2]) : -1);
  return static_cast<int>(ringside::await_forked_ranks(ringside::ExitCode::Ok));
}
