// What holds for any sweep, case or report, tried on seeded random ones.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "bench/config/plan.hpp"
#include "bench/formats/cluster/pairs_csv.hpp"
#include "bench/formats/csv.hpp"
#include "bench/formats/report_csv.hpp"
#include "bench/formats/report_json.hpp"

namespace ringside {
namespace {

using Strings = std::vector<std::string>;
using Lists = std::vector<std::pair<std::string, Strings>>;  // each axis with its values
using Point = std::map<std::string, std::string>;

// Values as `params` has them. Every axis of a list applies to each of its cases, and no size is rounded.
const Lists kCollectives{{"op", {"reduce", "broadcast", "scatter"}},
                         {"backend", {"mpi", "nccl", "peer"}},
                         {"size", {"0", "1024", "1536", "1048576", "3221225472"}},
                         {"dtype", {"f32", "bf16", "fp8_e4m3", "i64"}},
                         {"root", {"0", "1", "3"}},
                         {"in_place", {"false", "true"}},
                         {"group", {"all", "local_rank", "stride:2", "block:2"}},
                         {"mode", {"latency", "throughput"}},
                         {"cache", {"warm", "cold"}},
                         {"graph", {"false", "true"}}};
const Lists kExchanges{{"op", {"expert_parallel"}},
                       {"backend", {"nccl", "peer"}},
                       {"tokens", {"1", "12", "128", "2048"}},
                       {"hidden", {"8", "88", "7168"}},
                       {"experts", {"8", "88", "256"}},
                       {"top_k", {"1", "8"}},
                       {"layout", {"expert_major", "rank_major", "flat"}},
                       {"routing", {"uniform", "zipf:0", "zipf:1.5", "hot_rank:1.5", "group_limited:2:2"}},
                       {"masked", {"0", "0.07", "0.25"}},
                       {"seed", {"0", "1", "11"}},
                       {"blocks", {"0", "1", "11"}},
                       {"timer", {"cupti", "events"}}};

std::vector<PlannedCase> plan(const std::string& config, const Lists& flags = {}) {
  SweepRequest request{config.empty() ? "" : "c.json", {}, {}};
  for (const auto& [axis, values] : flags)
    request.flags.emplace_back(axis, fmt::format("{}", fmt::join(values, ",")));
  return make_plan(request, {4, {BackendKind::Peer}, Memory::Device}, [&](const auto&) { return config; })
      .cases;
}

Strings ids_of(const std::vector<PlannedCase>& cases) {
  Strings ids;
  for (const PlannedCase& planned : cases) ids.push_back(planned.id);
  return ids;
}

std::string object_of(std::span<const Lists::value_type> lists) {
  Strings members;
  for (const auto& [axis, values] : lists)
    members.push_back(fmt::format(R"("{}": ["{}"])", axis, fmt::join(values, R"(", ")")));
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

std::string config_of(const Lists& sweep) { return fmt::format(R"({{"sweeps": [{}]}})", object_of(sweep)); }

Point point_of(const Case& c, const Lists& lists) {
  const Fields params = case_params(c);
  Point point;
  for (const auto& list : lists) point[list.first] = field_text(params, find_axis(list.first).param);
  return point;
}

std::multiset<Point> product_of(const Lists& lists) {
  std::multiset<Point> points{Point{}};
  for (const auto& [axis, values] : lists) {
    std::multiset<Point> longer;
    for (Point point : points) {
      for (const std::string& value : std::set(values.begin(), values.end())) {
        point[axis] = value;
        longer.insert(point);
      }
    }
    points = longer;
  }
  return points;
}

std::vector<Strings> rows_of(const std::string& csv) {
  std::vector<Strings> rows;
  for_each_csv_row(csv, "written", [&](CsvRow row) { rows.push_back(std::move(row.cells)); });
  return rows;
}

class Property : public testing::TestWithParam<int> {
 protected:
  int below(size_t bound) { return static_cast<int>(random_() % bound); }
  template <class List>
  auto one_of(const List& list) {
    return list[below(list.size())];
  }

  // One value on most axes, and several, perhaps repeated, on three.
  Lists sweep() {
    Lists lists = GetParam() % 2 == 0 ? kCollectives : kExchanges;
    std::shuffle(lists.begin(), lists.end(), random_);
    for (size_t i = 0; i < lists.size(); ++i) {
      Strings chosen(i < 3 ? 2 + below(2) : 1);
      for (std::string& value : chosen) value = one_of(lists[i].second);
      lists[i].second = chosen;
    }
    return lists;
  }

  std::string respelt(std::string text) {
    if (text.ends_with(":0")) text.insert(text.size() - 1, one_of(Strings{"-", "0."}));
    if (text.find_first_not_of("0123456789") == std::string::npos && std::stoll(text) % 512 == 0)
      return fmt::format("{}{}", std::stod(text) / 1024, one_of(Strings{"k", " KiB", "e0Ki"}));
    if (text.find_first_not_of("0123456789") == std::string::npos)
      return text + one_of(Strings{".0", "e0", "0e-1"});
    if (text.starts_with("0.")) return fmt::format("{} %", std::stoi(text.substr(2)));
    for (char& c : text) {
      if (below(2) == 0) c = c == '_' ? '-' : static_cast<char>(std::toupper(c));
    }
    return " " + text;
  }

  // Anything between two letters: a table's reader trims its cells.
  std::string awkward_text() {
    const Strings pieces{",", ";",  "\t", "\"", "\"\"", "\n", "\r\n",
                         " ", "# ", "\\", "'",  "=1",   "é",  "\x1b[0m"};
    std::string text = "a";
    for (int left = below(6); left > 0; --left) text += one_of(pieces);
    return text + "z";
  }

  // With no more digits than a file keeps.
  double figure(int digits = 7) {
    return std::stod(
        fmt::format("{}e{}", 1 + below(static_cast<size_t>(std::pow(10, digits)) - 1), below(20) - 12));
  }

  Summary summary() {
    return {figure(), figure(), figure(), figure(), figure(), figure(), figure(), figure()};
  }

  Report report() {
    Report made{RunStatus::Error, awkward_text(), {.name = awkward_text(), .ranks = 4}};
    made.run.environment = {{awkward_text(), awkward_text()}};
    for (const PlannedCase& planned : plan("", sweep())) {
      CaseResult result{planned.id, case_params(planned.spec), {}, static_cast<CaseStatus>(below(5))};
      result.reason = awkward_text();
      result.cause = static_cast<Cause>(below(5));
      result.wrong = static_cast<int64_t>(random_() >> 1);
      result.time_us = summary();
      if (below(2) == 0) result.metrics.set("busbw_gb_s", figure());
      result.kernels = {{awkward_text(), "dispatch", below(1000), figure(), {1, 2, 3}, {4, 5, 6}, summary()}};
      result.ranks = {{below(4), summary(), figure(), {{"tflop_s", figure()}}}};
      made.cases.push_back(result);
    }
    return made;
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
};

INSTANTIATE_TEST_SUITE_P(Seeds, Property, testing::Range(0, 12));

TEST_P(Property, ASweepIsTheProductOfItsListsWithEachCaseOnce) {
  const Lists lists = sweep();
  std::multiset<Point> planned;
  for (const PlannedCase& each : plan(config_of(lists))) planned.insert(point_of(each.spec, lists));
  EXPECT_EQ(planned, product_of(lists)) << config_of(lists);
}

TEST_P(Property, ARangeIsTheListThatItStandsFor) {
  const int from = 1 + below(50);
  const int to = from + below(200);
  const int stride = 2 + below(30);
  Strings added;
  Strings multiplied;
  for (int value = from; value <= to; value += stride) added.push_back(std::to_string(value));
  for (int value = from; value <= to; value *= stride) multiplied.push_back(std::to_string(value));
  for (const auto& [sign, key, list] :
       {std::tuple('+', "step", added), std::tuple('x', "factor", multiplied)}) {
    const Strings ids = ids_of(plan("", {{"count", list}}));
    EXPECT_EQ(ids.size(), list.size());
    EXPECT_EQ(ids_of(plan("", {{"count", {fmt::format("{}:{}:{}{}", from, to, sign, stride)}}})), ids);
    EXPECT_EQ(ids_of(plan(fmt::format(R"({{"sweeps": [{{"count": {{"from": {}, "to": {}, "{}": {}}}}}]}})",
                                      from, to, key, stride))),
              ids);
  }
}

TEST_P(Property, ChangingAnyOneAxisChangesTheId) {
  Lists lists = sweep();
  for (auto& list : lists) list.second.resize(1);
  for (const auto& [axis, values] : GetParam() % 2 == 0 ? kCollectives : kExchanges) {
    const Strings ids = ids_of(plan(config_of(lists), {{axis, values}}));
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), values.size()) << axis << " in " << config_of(lists);
  }
}

TEST_P(Property, IdsDependOnNeitherKeyOrderNorSpellingNorWhereAnAxisIsGiven) {
  Lists lists = sweep();
  const Strings ids = ids_of(plan(config_of(lists)));
  std::shuffle(lists.begin(), lists.end(), random_);
  for (auto& [axis, values] : lists) {
    for (std::string& value : values) value = axis == "masked" && value == "0" ? "0%" : respelt(value);
    axis = respelt(axis);
  }
  const std::span<const Lists::value_type> all = lists;
  const std::string config = fmt::format(R"({{"SWEEPS": [{}], "Defaults": {}}})", object_of(all.first(3)),
                                         object_of(all.subspan(3, 3)));
  EXPECT_EQ(ids_of(plan(config, {lists.begin() + 6, lists.end()})), ids) << config;
}

TEST_P(Property, AReportReadsAsItWasWritten) {
  const Report written = report();
  const Report read = report_from_json(report_to_json(written), "written");
  EXPECT_EQ(report_to_json(read), report_to_json(written));
  EXPECT_EQ(std::tie(read.status, read.reason, read.run.name, read.run.environment),
            std::tie(written.status, written.reason, written.run.name, written.run.environment));
  ASSERT_EQ(read.cases.size(), written.cases.size());
  const auto parts = [](const CaseResult& c) {
    return std::tuple(c.id, c.params, c.status, c.reason, c.wrong, c.cause, c.metrics.get("busbw_gb_s"),
                      c.ranks.at(0).metrics.get("tflop_s"), c.time_us.value_or(Summary{}).p99,
                      c.kernels.at(0).name, c.kernels.at(0).block, c.ranks.at(0).late_us);
  };
  for (size_t i = 0; i < read.cases.size(); ++i) {
    EXPECT_EQ(parts(read.cases[i]), parts(written.cases[i]));
    const std::string line = case_to_json(written.cases[i]);
    EXPECT_EQ(line.find('\n'), std::string::npos);
    EXPECT_EQ(parts(case_from_json(line, "written")), parts(written.cases[i]));
  }
}

TEST_P(Property, TheCsvFilesHoldEachValueUnderItsHeading) {
  const std::vector<CaseResult> cases = report().cases;
  const std::vector<Strings> rows = rows_of(cases_to_csv(cases));
  const std::vector<Strings> kernels = rows_of(kernels_to_csv(cases));
  ASSERT_EQ(rows.size(), cases.size() + 1);
  ASSERT_EQ(kernels.size(), cases.size() + 1);
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto cell = [i](const std::vector<Strings>& table, std::string_view heading) {
      return table[i + 1].at(std::find(table[0].begin(), table[0].end(), heading) - table[0].begin());
    };
    EXPECT_EQ(cell(rows, "id"), cases[i].id);
    EXPECT_EQ(cell(rows, "reason"), cases[i].reason);
    EXPECT_EQ(std::stoll(cell(rows, "wrong")), cases[i].wrong);
    EXPECT_EQ(std::stod(cell(rows, "time_us_p75")), cases[i].time_us.value_or(Summary{}).p75);
    for (const auto& [name, value] : cases[i].params)  // the column `timer` has the one that was used
      EXPECT_EQ(cell(rows, name), name == "timer" ? "" : to_text(value));
    EXPECT_EQ(cell(kernels, "name"), cases[i].kernels[0].name);
    EXPECT_EQ(std::stod(cell(kernels, "time_us_stddev")), cases[i].kernels[0].time_us.stddev);
  }
}

TEST_P(Property, ATableOfLinksReadsAsItWasWritten) {
  std::vector<Endpoint> ends;
  for (int rank = 0; rank < 5; ++rank) ends.push_back({awkward_text(), rank});
  std::vector<PairResult> written;
  std::string csv = kLinksHeader;
  for (int i = 0; i < 20; ++i) {
    PairResult pair{
        .from = i % 5, .to = (i + 1 + below(4)) % 5, .failed = below(4) == 0, .alone = below(2) == 0};
    if (!pair.failed) {
      pair.bandwidth_gb_s = static_cast<float>(figure(5));
      pair.latency_us = static_cast<float>(figure(5));
    }
    csv += link_to_csv({pair, "net", i, pair.failed ? CaseStatus::Timeout : CaseStatus::Ok, awkward_text()},
                       ends);
    written.push_back(pair);
  }
  const PairResults read = pairs_from_csv(csv, "written", {});
  ASSERT_EQ(read.rows.size(), written.size());
  const auto parts = [](const PairResult& pair, const std::vector<Endpoint>& among) {
    return std::tuple(among.at(pair.from).label(), among.at(pair.to).label(), pair.bandwidth_gb_s,
                      pair.latency_us, pair.failed, pair.alone);
  };
  for (size_t i = 0; i < written.size(); ++i)
    EXPECT_EQ(parts(read.rows[i], read.endpoints), parts(written[i], ends));
}

}  // namespace
}  // namespace ringside
