// What it costs one rank of a large job to set up a case: its team, its workload and its list of messages.
// It prints the CPU time and the most memory in use, and fails where the memory is past the limit.
//
// A collective's exchanges with other ranks are answered with the rank's own data, which takes the same work.
// An expert exchange runs in groups, and every rank of one group is a thread here.
// usage: setup_scale [RANKS_IN_AN_EXPERT_GROUP [TOKENS [EXPERTS]]]
#include <fmt/core.h>
#include <malloc.h>

#include <ctime>

#include "bench/config/plan.hpp"
#include "bench/ops/workload.hpp"
#include "bench/runtime/machine.hpp"
#include "tests/unit/teams.hpp"

namespace {

thread_local int64_t bytes_in_use = 0;
thread_local int64_t most_bytes = 0;

}  // namespace

[[gnu::noinline]] void* operator new(size_t bytes) {
  void* data = std::malloc(bytes);
  if (data == nullptr) throw std::bad_alloc();
  bytes_in_use += static_cast<int64_t>(malloc_usable_size(data));
  most_bytes = std::max(most_bytes, bytes_in_use);
  return data;
}

[[gnu::noinline]] void operator delete(void* data) noexcept {
  bytes_in_use -= static_cast<int64_t>(malloc_usable_size(data));
  std::free(data);
}

void operator delete(void* data, size_t /*bytes*/) noexcept { operator delete(data); }

namespace ringside {
namespace {

constexpr double kMostMb = 64;

struct Cost {
  double ms = 0;
  double mb = 0;
};

double thread_ms() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

// `stand_in` is the team whose exchanges the rank uses.
Cost set_up(const Case& c, const std::vector<Seat>& seats, const Team& stand_in) {
  const auto device = make_host_device(1);
  const int64_t bytes_before = most_bytes = bytes_in_use;
  const double start_ms = thread_ms();
  Team team = team_of(c.group, seats, stand_in.rank);
  team.carry = stand_in.carry;
  const auto workload = make_workload(c, team, *device);
  if (const auto* shape = std::get_if<CollectiveShape>(&workload->outline().work)) messages_of(*shape);
  return {thread_ms() - start_ms, static_cast<double>(most_bytes - bytes_before) / 1e6};
}

// The worst rank's.
Cost cost_of(const SweepRequest& request, int ranks) {
  const Case c = make_plan(request, {.ranks = ranks, .backends = {BackendKind::Mpi}}, {}).cases.at(0).spec;
  std::vector<Seat> seats;
  for (int rank = 0; rank < ranks; ++rank) seats.push_back({rank / 8 * 8, rank % 8});
  if (!c.is_grouped()) return set_up(c, seats, lone_rank());
  Cost worst;
  for (const Cost& cost :
       on_every_rank(c.group.width, [&](const Team& team) { return set_up(c, seats, team); }))
    worst = {std::max(worst.ms, cost.ms), std::max(worst.mb, cost.mb)};
  return worst;
}

}  // namespace
}  // namespace ringside

int main(int argc, char** argv) {
  using namespace ringside;
  const std::string group = fmt::format("block:{}", argc > 1 ? argv[1] : "64");
  std::vector<std::pair<std::string, SweepRequest>> requests;
  for (const OpType& type : op_types()) {
    SweepRequest request{.flags = {{"op", std::string(type.name)}}};
    if (type.name != "barrier") request.flags.emplace_back("size", "1GiB");
    if (type.collective) requests.emplace_back(type.name, request);
  }
  for (const char* layout : {"expert_major", "flat"}) {
    for (const char* routing : {"uniform", "group_limited", "zipf:1"}) {
      requests.push_back({fmt::format("{}, {}", layout, routing),
                          {.flags = {{"op", "expert_parallel"},
                                     {"group", group},
                                     {"tokens", argc > 2 ? argv[2] : "128"},
                                     {"experts", argc > 3 ? argv[3] : "1024"},
                                     {"layout", layout},
                                     {"routing", routing}}}});
    }
  }

  bool within = true;
  fmt::print("{:<28}{:>20}{:>20}{:>20}\n", "ranks", 1024, 4096, 16384);
  for (const auto& [name, request] : requests) {
    fmt::print("{:<28}", name);
    for (const int ranks : {1024, 4096, 16384}) {
      const Cost cost = cost_of(request, ranks);
      fmt::print("{:>8.2f} ms{:>6.1f} MB", cost.ms, cost.mb);
      within = within && cost.mb < kMostMb;
    }
    fmt::print("\n");
  }
  return within ? 0 : 1;
}
