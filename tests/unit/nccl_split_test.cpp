// NCCL_TESTS_SPLIT colours processes, and each of those may have several ranks.
#include "bench/compat/nccl_split.hpp"

#include <gtest/gtest.h>

#include "bench/config/config.hpp"
#include "bench/runtime/machine.hpp"

namespace ringside::compat {
namespace {

void expect_teams_by_colour(int processes, int ranks_each) {
  const Split split(processes, ranks_each);
  const int ranks = processes * ranks_each;
  const Axis& group = find_axis("group");
  FilesUnder no_files({}, {});
  Case as_run_reads_it;
  group.parse(to_text(group.get({.group = split.grouping()})), no_files)(as_run_reads_it);
  const std::vector<Seat> seats(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    std::vector<int> same_colour;
    for (int other = 0; other < ranks; ++other) {
      if (split.colour(other) == split.colour(rank)) same_colour.push_back(other);
    }
    EXPECT_EQ(team_of(as_run_reads_it.group, seats, rank).members, same_colour);
  }
  EXPECT_EQ(split.ranks_in_first_group(ranks), team_of(as_run_reads_it.group, seats, 0).size());
}

TEST(Split, GroupsWholeProcesses) {
  for (const char* rule : {"MOD 1", "MOD 2", "MOD 3", "MOD 9", "DIV 1", "DIV 2", "DIV 9", "AND 7", "OR 1"}) {
    setenv("NCCL_TESTS_SPLIT", rule, /*overwrite=*/1);
    for (const int processes : {1, 2, 5, 16}) {
      SCOPED_TRACE(std::string(rule) + " among " + std::to_string(processes));
      for (const int ranks_each : {1, 3}) expect_teams_by_colour(processes, ranks_each);
    }
  }
  setenv("NCCL_TESTS_SPLIT", "MOD 2", /*overwrite=*/1);
  EXPECT_EQ(Split(4, 8).colour(7), 0);
  EXPECT_EQ(Split(4, 8).colour(8), 1);
}

}  // namespace
}  // namespace ringside::compat
