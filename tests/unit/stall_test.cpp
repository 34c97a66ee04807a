#include "bench/runtime/watchdog/stall.hpp"

#include <gtest/gtest.h>

#include "bench/analysis/soak_history.hpp"

namespace ringside {
namespace {

using Activity = Whereabouts::Activity;
using Contact = Witness::Contact;
using Ranks = std::vector<int>;

Witness in(std::string_view library, uint64_t meetings = 10, Activity activity = Activity::Polling) {
  Witness witness{"node", Contact::Answered, {meetings, false, activity, true, library == "libmpi"}};
  library.copy(witness.where.library.data(), library.size());
  return witness;
}

Stall stall_of(const std::vector<Witness>& witnesses) {
  return explain_stall("case", 1, witnesses).stall.value_or(Stall{.behind = {-1}});
}

Ranks accused(const std::vector<Witness>& witnesses) {
  Ranks ranks;
  for (const StalledRank& each : stall_of(witnesses).ranks) ranks.push_back(each.rank);
  return ranks;
}

TEST(Stall, EachKindOfEvidenceNamesItsRank) {
  const Witness ahead = in("libmpi", 11);
  EXPECT_EQ(accused({ahead, in("libcuda"), ahead}), Ranks{1});
  EXPECT_EQ(accused({in(""), in(""), ahead}), (Ranks{0, 1}));
  EXPECT_EQ(accused({in("libmpi"), in("libmpi"), in("libother")}), Ranks{2});
  EXPECT_EQ(accused({in("libcuda"), in("libnccl"), in("libcuda")}), Ranks{1});
  EXPECT_EQ(accused({in("libnccl", 10, Activity::Asleep), in("libnccl"), in("libnccl")}), Ranks{0});
  EXPECT_EQ(accused({in("libmpi"), in("libmpi", 10, Activity::InKernel)}), Ranks{1});
  EXPECT_EQ(accused({in("libmpi", 9), {"node", Contact::Silent}, ahead}), Ranks{1});
}

TEST(Stall, NobodyIsAccusedWithoutEvidence) {
  const Witness asleep = in("libnccl", 10, Activity::Asleep);
  Witness moving = in("libmpi", 11);
  moving.where.moving = true;
  Witness dozing = asleep;
  dozing.where.dozes = true;
  EXPECT_EQ(accused({dozing, in("libnccl"), in("libnccl")}), Ranks{});
  EXPECT_EQ(accused({in("libmpi"), in("libmpi")}), Ranks{});
  EXPECT_EQ(accused({in("libcuda"), in("libcuda")}), Ranks{});
  EXPECT_EQ(accused({asleep, asleep, in("libnccl")}), Ranks{});
  EXPECT_EQ(accused({in(""), moving}), Ranks{});
  EXPECT_EQ(accused({in(""), in("")}), Ranks{});
  EXPECT_EQ(accused({in("libmpi"), {"node", Contact::Unknown}, in("libmpi", 11)}), Ranks{});
  EXPECT_EQ(stall_of({in("libmpi"), in("libmpi", 11), in("libmpi")}).behind, (Ranks{0, 2}));
}

TEST(Stall, AMessageStaysShortAmongThousandsOfRanks) {
  std::vector<Witness> witnesses(20'000, in("libmpi"));
  for (size_t rank = 8000; rank < 8064; ++rank) witnesses[rank].contact = Contact::Silent;
  const std::string reason = explain_stall("case", 1, witnesses).reason;
  EXPECT_TRUE(reason.ends_with("and 60 more") && reason.size() < 600) << reason;
  EXPECT_EQ(accused(witnesses).size(), 64);
}

Witness in_emergency(std::string_view reason) {
  Witness witness = in("libcuda");
  witness.where.in_emergency = true;
  witness.where.cause = Cause::NcclFailed;
  reason.copy(witness.where.failure.data(), reason.size());
  std::string_view("sampling").copy(witness.where.phase.data(), witness.where.phase.size());
  return witness;
}

TEST(Emergency, NamesTheRanksThatReportItAndAccusesOnlyTheSilent) {
  EXPECT_FALSE(explain_emergency("case", std::vector{in("libcuda"), in("libmpi")}));
  const std::vector witnesses{in("libcuda"), in_emergency("no link"), Witness{"far", Contact::Silent}};
  const Outcome outcome = explain_emergency("case", witnesses).value_or(Outcome{});
  EXPECT_EQ(outcome.status, RunStatus::Error);
  EXPECT_TRUE(
      outcome.reason.starts_with("case failed in sampling: rank 1 on node: no link; rank 2 on far did"))
      << outcome.reason;
  const Stall stall = outcome.stall.value_or(Stall{});
  EXPECT_EQ(stall.behind, Ranks{1});
  ASSERT_EQ(stall.ranks.size(), 1);
  EXPECT_EQ(stall.ranks[0].rank, 2);
}

TEST(Emergency, EndsTheCaseInHandAndKeepsTheOthers) {
  Report report{.cases = {{.id = "done"}}};
  const Outcome outcome = explain_emergency("next", std::vector{in_emergency("no link")}).value_or(Outcome{});
  end_report(report, outcome, CaseResult{.id = "next"});
  EXPECT_EQ(report.status, RunStatus::Error);
  ASSERT_EQ(report.cases.size(), 2);
  EXPECT_EQ(report.cases[0].status, CaseStatus::Ok);
  EXPECT_EQ(report.cases[1].status, CaseStatus::Error);
  EXPECT_EQ(report.cases[1].reason, outcome.reason);
  EXPECT_EQ(report.cases[1].cause, Cause::NcclFailed);
}

template <class Time>
SoakResult soak_of(int passes, Time time_us) {
  SoakHistory history;
  for (int pass = 0; pass < passes; ++pass)
    history.add({.p50 = time_us(pass), .max = pass == 7 ? 50'000 : 3 * time_us(pass)}, false, pass);
  return history.result();
}

TEST(Soak, DriftIsToldFromNoiseAndStallsAreCounted) {
  const SoakResult steady = soak_of(3000, [](int pass) { return 100.0 + pass * 37 % 41; });
  EXPECT_FALSE(steady.drifted);
  EXPECT_EQ(steady.stalls, 1);
  EXPECT_EQ(steady.longest_at_s, 7);
  const SoakResult slowed = soak_of(3000, [](int pass) { return pass < 1500 ? 100.0 : 110.0; });
  EXPECT_TRUE(slowed.drifted);
  EXPECT_NEAR(slowed.drift.value_or(0), 0.1, 1e-9);
  EXPECT_FALSE(soak_of(15, [](int pass) { return 100.0 * (pass + 1); }).drift);
}

}  // namespace
}  // namespace ringside
