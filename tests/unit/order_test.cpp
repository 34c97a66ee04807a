// Random jobs are logged, with their ranks' lines shuffled together, and must come back as an order that has
// the same calls.
#include "bench/analysis/replay/logged_job.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>
#include <sstream>

#include "bench/formats/replay/log_reader.hpp"
#include "bench/formats/replay/replay_files.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

// What each communicator's members did: its collectives in order, and each link's sizes in order.
using Record = std::map<std::tuple<std::vector<int>, int, int>, std::vector<int64_t>>;

struct RandomJob {
  explicit RandomJob(unsigned seed) : random(seed), lines(2 + random() % 6) {
    std::vector<int> ranks(lines.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    for (size_t i = 0; i < 4; ++i) {
      const std::vector members(
          ranks.begin(),
          i == 0 ? ranks.end() : ranks.begin() + 1 + static_cast<int>(random() % ranks.size()));
      if (std::count(communicators.begin(), communicators.end(), members) == 0) add_communicator(members);
      std::shuffle(ranks.begin(), ranks.end(), random);
    }
    for (int64_t count = 1; count <= 60; ++count) {
      const size_t comm = random() % communicators.size();
      const std::vector<int>& members = communicators[comm];
      const auto from = static_cast<int>(random() % members.size());
      const auto to = static_cast<int>(random() % members.size());
      if (random() % 2 == 0) {
        for (const int rank : members) call(rank, comm, "AllReduce", count, 0);
        record[{members, -1, -1}].push_back(count);
      } else {
        call(members[from], comm, "Send", count, to);
        call(members[to], comm, "Recv", count, from);
        record[{members, from, to}].push_back(count);
      }
    }
  }

  void add_communicator(const std::vector<int>& members) {
    for (size_t place = 0; place < members.size(); ++place) {
      say(members[place], fmt::format("ncclCommInitRank comm 0x{0}0 rank {1} nranks {2} cudaDev 0 nvmlDev 0 "
                                      "busId 1000 commId 0xa{0} - Init COMPLETE",
                                      communicators.size() + 1, place, members.size()));
    }
    communicators.push_back(members);
  }

  void call(int rank, size_t comm, const char* name, int64_t count, int peer) {
    say(rank, fmt::format("{}: opCount 0 sendbuff 0x10 recvbuff 0x9000 count {} datatype 1 op 0 root {} comm "
                          "0x{}0 [nranks={}] stream (nil)",
                          name, count, peer, comm + 1, communicators[comm].size()));
  }

  void say(int rank, const std::string& message) {
    lines[rank].push_back(fmt::format("n{}:7:7 [0] NCCL INFO {}\n", 9 - rank, message));
  }

  CallOrder order() {
    std::stringstream text;
    while (std::any_of(lines.begin(), lines.end(), [](const auto& own) { return !own.empty(); })) {
      auto& own = lines[random() % lines.size()];
      if (own.empty()) continue;
      text << own.front();
      own.pop_front();
    }
    LogReader reader({.keep_order = true});
    reader.read(text, "log");
    const JobLog log = reader.finish();
    return order_of(log, find_ranks(log, 0), {}).order;
  }

  std::mt19937 random;
  std::vector<std::deque<std::string>> lines;
  std::vector<std::vector<int>> communicators;
  Record record;
};

Record record_of(const CallOrder& order) {
  Record record;
  for (const OrderStep& step : order.steps) {
    const std::vector<int>& members = order.communicators[step.communicator];
    if (step.op != Op::SendRecv) record[{members, -1, -1}].push_back(step.count);
    for (const Transfer& transfer : step.transfers)
      record[{members, transfer.from, transfer.to}].push_back(transfer.bytes);
  }
  return record;
}

TEST(Order, KeepsEveryCallThroughItsFile) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    RandomJob job(seed);
    EXPECT_EQ(record_of(order_from_json(order_to_json(job.order()), "order")), job.record) << "seed " << seed;
  }
}

TEST(Order, RefusesAJobThatHasLostAnyCall) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    RandomJob job(seed);
    auto& own = job.lines[job.random() % job.lines.size()];
    const auto is_shared_call = [](const std::string& line) {
      return line.find("opCount") != std::string::npos && line.find("[nranks=1]") == std::string::npos;
    };
    const auto lost = std::find_if(own.begin() + static_cast<int>(job.random() % (own.size() / 2)), own.end(),
                                   is_shared_call);
    ASSERT_NE(lost, own.end());
    own.erase(lost);
    EXPECT_THROW(job.order(), InputError) << "seed " << seed;
  }
}

}  // namespace
}  // namespace ringside
