// Stored results: their keys, causes, ranks' own metrics, and reading them in pieces.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "bench/formats/json.hpp"
#include "bench/formats/rank_files.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/formats/run_table.hpp"
#include "bench/model/errors.hpp"
#include "bench/ops/job_total.hpp"
#include "tests/unit/in_folder.hpp"

namespace ringside {
namespace {

CaseResult gemm(int ranks) {
  CaseResult result{.id = fmt::format("gemm/local/device/ranks={}/shape=64x64x64/dtype=bf16", ranks),
                    .params = {{"op", std::string("gemm")}, {"backend", std::string("local")}},
                    .time_us = Summary{.p50 = 9},
                    .metrics = {{"tflop_s", 300}}};
  for (int rank = 0; rank < ranks; ++rank)
    result.ranks.push_back({.rank = rank, .metrics = {{"tflop_s", rank == 1 ? 300 : 600.5 + rank}}});
  return result;
}

TEST(CaseKey, KeepsItsIdAndDropsAxesByName) {
  const std::string id = "reduce/nccl/device/ranks=8/size=64/mode=throughput/env=A=1+B=size=2";
  const CaseKey key(id);
  EXPECT_EQ(key.text(), id);
  EXPECT_EQ(key.op(), "reduce");
  EXPECT_EQ(key.without({"backend", "env", "root"}).text(), "reduce/device/ranks=8/size=64/mode=throughput");
  EXPECT_EQ(key.curve().text(), "reduce/nccl/device/ranks=8/mode=throughput/env=A=1+B=size=2");
  EXPECT_EQ(job_key({.id = id}).without({"env"}).text(), "job/nccl/device/ranks=8/mode=throughput");
}

TEST(Cause, IsReadAsStored) {
  const auto cause_of = [](const std::string& fields) {
    return case_from_json(R"({"id": "a", "status": "error", )" + fields + "}", "case").cause;
  };
  EXPECT_EQ(cause_of(R"("reason": "NCCL failed", "cause": "cuda_failed")"), Cause::CudaFailed);
  EXPECT_EQ(cause_of(R"("reason": "x", "cause": "of_a_later_release")"), Cause::None);
  const Report report{.status = RunStatus::Error, .reason = "other words", .cause = Cause::NothingRan};
  EXPECT_EQ(report_from_json(report_to_json(report), "report").cause, Cause::NothingRan);
}

using StoredRun = InFolder;

TEST_F(StoredRun, TakesCausesFromTheWordsOnlyIfTheFirstReleaseWroteIt) {
  const std::vector<std::pair<std::string, Cause>> reasons{
      {"peer is not there: it needs a GPU", Cause::BackendAbsent},
      {"rank 1: NCCL failed while waiting", Cause::NcclFailed},
      {"rank 1: CUDA failed", Cause::CudaFailed},
      {"nccl takes only device memory", Cause::None}};
  for (const auto& [version, is_first] :
       {std::pair("0.1.0", true), {"0.1.0+620efae", true}, {"0.2.0", false}, {"", false}}) {
    SCOPED_TRACE(version);
    Report report{.status = RunStatus::Error,
                  .reason = "nothing ran: every case was skipped",
                  .run = {.ranks = 1, .versions = {{"ringside", std::string(version)}}}};
    for (const auto& [reason, cause] : reasons)
      report.cases.push_back({.id = "a", .status = CaseStatus::Error, .reason = reason});
    const RunFolder stored(folder, true);
    stored.start(report.run, report.cases);
    const Report from_journal = read_run(folder);
    stored.finish(report);
    const Report finished = read_run(folder);
    EXPECT_EQ(finished.cause, is_first ? Cause::NothingRan : Cause::None);
    for (size_t i = 0; i < reasons.size(); ++i) {
      const Cause expected = is_first ? reasons[i].second : Cause::None;
      EXPECT_EQ(from_journal.cases.at(i).cause, expected);
      EXPECT_EQ(finished.cases.at(i).cause, expected);
    }
  }
}

TEST(RunTable, NamesTheSlowestAndFastestRankThatWorksAlone) {
  const std::string row = case_row(gemm(3), {});
  EXPECT_NE(
      row.find(" shape=64x64x64\n  slowest: rank 1 at 300.00 TFLOP/s; fastest: rank 2 at 602.50 TFLOP/s\n"),
      row.npos)
      << row;
  EXPECT_TRUE(case_row(gemm(1), {}).ends_with("\n  600.50 TFLOP/s\n"));
}

TEST(RankFiles, KeepEachRanksMetricsAndMustBeLoadedFirst) {
  const auto folder = std::filesystem::path(testing::TempDir()) / fmt::format("rank_files_{}", getpid());
  std::filesystem::create_directory(folder);
  CaseResult written = gemm(kMostRanksInReport + 1);
  written.ranks[7].metrics = {{"algbw_gb_s", 5}};
  CaseResult stored = store_rank_lists(folder, written);
  EXPECT_THROW(static_cast<void>(stored.loaded_ranks()), std::logic_error);
  load_rank_lists(stored);
  std::filesystem::remove_all(folder);
  EXPECT_EQ(stored.loaded_ranks().at(1).metrics.get("tflop_s"), 300);
  EXPECT_EQ(case_to_json(stored), case_to_json(written));
}

TEST(JsonStream, HandsOverOnlyItsListWhereverTheTextIsCut) {
  const std::string text = R"({"run": {"cases": [1]}, "cases": [{"cases": [2]}, [3], 4.5], "z": [6]})";
  size_t given = 0;
  Json taken;
  const Json rest = parse_json(
      "", "text",
      {.more_text = [&] { return std::string_view(text).substr(std::min(given++, text.size()), 1); },
       .list = "cases",
       .take = [&](const Json& item) { taken.push_back(item); }});
  EXPECT_EQ(dump_json(taken), R"([{"cases":[2]},[3],4.5])");
  EXPECT_EQ(dump_json(rest), R"({"run":{"cases":[1]},"cases":[],"z":[6]})");
}

TEST(Json, RefusesARepeatedKeyAtAnyPlace) {
  std::string keys;
  for (int key = 0; key < 40; ++key) keys += fmt::format(R"("{}": 0, )", key);
  EXPECT_EQ(parse_json("{" + keys + R"("40": 0})", "text").size(), 41);
  for (int key = 0; key < 40; ++key)
    EXPECT_THROW(parse_json(fmt::format(R"({{{}"{}": 0}})", keys, key), "text"), InputError) << key;
}

}  // namespace
}  // namespace ringside
