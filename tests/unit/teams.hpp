// A team whose ranks are threads of this process.
#pragma once

#include <algorithm>
#include <barrier>
#include <memory>
#include <numeric>
#include <thread>

#include "bench/model/case.hpp"

namespace ringside {

// What `work(team)` gives on each rank. `hosts` has each rank's host.
template <class Work>
auto on_every_rank(const std::vector<int>& hosts, Work work) {
  using Result = decltype(work(Team()));
  const size_t ranks = hosts.size();
  std::vector<int> members(ranks);
  std::iota(members.begin(), members.end(), 0);
  std::vector<std::span<const std::byte>> posted(ranks);
  std::barrier meeting(static_cast<std::ptrdiff_t>(ranks));
  std::vector<std::unique_ptr<Result>> made(ranks);

  const auto run = [&](size_t rank) {
    const auto carry = [&, rank](std::span<const std::byte> sent, std::span<std::byte> received) {
      const size_t each = sent.size() / ranks;
      posted[rank] = sent;
      meeting.arrive_and_wait();
      for (size_t from = 0; from < ranks; ++from)
        std::ranges::copy(posted[from].subspan(rank * each, each), received.data() + from * each);
      meeting.arrive_and_wait();
    };
    made[rank] = std::make_unique<Result>(work(Team{static_cast<int>(rank), members, hosts, carry}));
  };
  std::vector<std::thread> threads;
  for (size_t rank = 0; rank < ranks; ++rank) threads.emplace_back(run, rank);
  for (std::thread& thread : threads) thread.join();

  std::vector<Result> results;
  for (const auto& result : made) results.push_back(std::move(*result));
  return results;
}

// The same on one host.
template <class Work>
auto on_every_rank(int ranks, Work work) {
  return on_every_rank(std::vector<int>(ranks), work);
}

// A team of one.
inline Team lone_rank() {
  return {0, {0}, {0}, [](std::span<const std::byte> sent, std::span<std::byte> received) {
            std::ranges::copy(sent, received.begin());
          }};
}

}  // namespace ringside
