// Checks each of World's exchanges under the watchdog, with as many forked ranks as the environment asks for.
// usage: forked_world [HOW RANK], where that rank is killed, exits, sleeps, or is killed at its exit.
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <numeric>

#include "bench/runtime/clock_offset.hpp"
#include "bench/runtime/forked_ranks.hpp"
#include "bench/runtime/machine.hpp"
#include "bench/runtime/watchdog/watchdog.hpp"
#include "kernels/cuda_error.hpp"

namespace ringside {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(fmt::format("{} went wrong", what));
}

// Rank 1's is empty, and rank 2's is more than a socket holds.
std::string text_of(int rank) {
  return std::string(rank == 2 ? 1 << 20 : rank == 1 ? 0 : rank + 1, 'a' + rank);
}

// It stands for MPI's 2 GiB. It splits rank 2's text, and falls in the middle of a number.
constexpr int kBytesPerCall = 100'003;
bool call_too_large = false;

void check_reductions(World& world) {
  const int own = world.rank();
  const int last = world.size() - 1;
  require(!world.any(false) && !world.first_rank(false), "a condition that holds nowhere");
  for (int rank = 0; rank <= last; ++rank)
    require(world.any(own == rank) && world.first_rank(own >= rank) == rank, "a condition that holds");
  require(world.max(-5 - own) == -5, "max of negative numbers");
  require(world.max(INT64_MAX - last + own) == INT64_MAX, "max beyond a double's precision");
  require(world.max(own == last ? UINT64_MAX - 1 : 1) == UINT64_MAX - 1, "max of unsigned numbers");
  require(world.max(own == last ? ExitCode::Timeout : ExitCode::Ok) == ExitCode::Timeout, "max of an enum");
  require(world.max(own + 0.5) == last + 0.5, "max of a double");
  require(world.max({1.0 * own, -1.0 * own}) == std::vector{1.0 * last, 0.0}, "max of a list");
}

std::vector<uint64_t> numbers_of(int rank) {
  std::vector<uint64_t> numbers(rank % 3 * size_t{20'000});
  std::iota(numbers.begin(), numbers.end(), UINT64_MAX / (rank + 2));
  return numbers;
}

void check_numbers(World& world) {
  const int own = world.rank();
  const std::vector<int> cubes = world.gather(own * own * own);
  const auto lists = world.gather(numbers_of(own));
  const size_t gathered = own == 0 ? world.size() : 0;
  require(cubes.size() == gathered && lists.size() == gathered, "gather's count");
  require(world.gather(std::string()) == std::vector<std::string>(gathered), "gather of empty lists");
  for (int rank = 0; rank < world.size(); ++rank) {
    require(own != 0 || (cubes[rank] == rank * rank * rank && lists[rank] == numbers_of(rank)), "gather");
    require(world.broadcast(own + 0.5, rank) == rank + 0.5, "broadcast of a value");
    require(world.broadcast(numbers_of(own), rank) == numbers_of(rank), "broadcast of a vector");
  }
}

void check_exchanges(World& world) {
  check_reductions(world);
  check_numbers(world);
  const int own = world.rank();
  require(find_launcher().rank == own && find_launcher().ranks == world.size(), "the launcher's numbering");
  require(world.broadcast_when_met([&] { return own + 7; }) == 7, "broadcast_when_met");
  const std::vector<int> squares = world.all_gather(own * own);
  const std::vector<std::string> texts = world.gather(text_of(own));
  require(std::ssize(texts) == (own == 0 ? world.size() : 0), "gather's count");
  for (int rank = 0; rank < world.size(); ++rank) {
    require(squares.at(rank) == rank * rank, "all_gather");
    require(own != 0 || texts[rank] == text_of(rank), "gather");
    require(world.broadcast(text_of(own), rank) == text_of(rank), "broadcast");
    std::string heard;
    Cause cause = Cause::None;
    try {
      world.together([&] {
        if (own == rank) throw kernels::CudaError("this went wrong");
      });
    } catch (const SharedFailure& failure) {
      heard = failure.what();
      cause = failure.cause;
    }
    require(cause == Cause::CudaFailed, "the cause of a failure");
    require(heard == (world.size() > 1 ? fmt::format("rank {}: ", rank) : "") + "this went wrong",
            "together");
  }
  require(!call_too_large, "the limit on one call of MPI's");
  // Pretended hosts share a clock.
  const ClockReading clock = read_clocks(world).monotonic;
  require(std::abs(clock.offset_ns) <= clock.error_ns + 1, "read_clocks");
}

void check_teams(World& world) {
  Machine machine(world, 60);
  for (const Grouping& grouping : {Grouping{}, Grouping{.kind = Grouping::Kind::Host}}) {
    const Team team = machine.team(grouping);
    std::vector<int> sent;
    std::vector<int> expected;
    for (const int member : team.members) {
      sent.push_back(1000 * world.rank() + member);
      expected.push_back(1000 * member + world.rank());
    }
    require(team.all_to_all(sent) == expected, "a team's all_to_all");
  }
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
    World world(kBytesPerCall);
    watchdog.connect(world);
    world.together([&] { check_exchanges(world); });
    world.together([&] { check_teams(world); });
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

extern "C" int MPI_Gatherv(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                           const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                           MPI_Comm comm) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const int bytes = rank == root ? displs[size - 1] + recvcounts[size - 1] : sendcount;
  if (bytes > ringside::kBytesPerCall) ringside::call_too_large = true;
  return PMPI_Gatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, comm);
}

int main(int argc, char** argv) {
  ringside::fork_ranks();
  ringside::run(argc > 2 ? argv[1] : "", argc > 2 ? std::atoi(argv[2]) : -1);
  return static_cast<int>(ringside::await_forked_ranks(ringside::ExitCode::Ok));
}
