// Delimited text: as rows, as a traffic matrix or routing, as pair results, and as the tuner's table.
#include "bench/config/data_files.hpp"
#include "bench/formats/cluster/pairs_csv.hpp"
#include "bench/formats/csv.hpp"
#include "bench/model/errors.hpp"
#include "bench/tuner/table.hpp"
#include "tests/fuzz/target.hpp"

namespace ringside::fuzz {
namespace {

bool is_in(int place, const auto& list) { return place >= 0 && place < std::ssize(list); }

void check_pairs(const PairResults& results) {
  for (const PairResult& row : results.rows) {
    expect(is_in(row.from, results.endpoints) && is_in(row.to, results.endpoints) && row.from != row.to,
           "a pair has two ends");
    expect(is_in(row.test, results.tests), "a pair belongs to a test");
    expect(row.bandwidth_gb_s >= 0 && row.latency_us >= 0, "figures are not negative");
  }
}

// The plugin links nothing of ours, so its errors are not InputError.
std::vector<tuner::Rule> tuner_rules(const std::string& text) {
  try {
    return tuner::parse_table(text, "t.csv");
  } catch (const std::runtime_error& error) {
    throw InputError(error.what());
  }
}

void check_rule(const tuner::Rule& rule) {
  expect(is_in(rule.collective, tuner::kCollectives) && is_in(rule.algorithm, tuner::kAlgorithms) &&
             is_in(rule.protocol, tuner::kProtocols),
         "a rule stays within NCCL's table of costs");
  expect(rule.min_bytes <= rule.max_bytes, "a rule's sizes are in order");
  expect(rule.channels == tuner::kAny || (rule.channels >= 1 && rule.channels <= tuner::kMostChannels),
         "a rule asks for channels that NCCL can have");
}

const Target kTables("tables", [](const Input& input) {
  if (input.others.contains("tuner")) {
    for (const tuner::Rule& rule : tuner_rules(input.text)) check_rule(rule);
    return;
  }
  for_each_csv_row(input.text, "t.csv", [](const CsvRow& row) {
    expect(!row.cells.empty() && !row.cells.back().empty(), "a row ends in a cell with something in it");
  });
  ColumnChoice choice;
  for (const auto& [name, value] : input.flags()) {
    if (name == "traffic") {
      const auto matrix = traffic_from_file(input.text, "t.csv");
      return expect(matrix->rows() == matrix->columns, "a traffic matrix is square");
    }
    if (name == "layer") {
      const auto table = routing_from_file(input.text, "t.csv", value).recorded;
      return expect(table->rows() * table->columns == table->values.size(), "every row is whole");
    }
    if (name == "only") choice.only.push_back(value);
    if (name == "from") choice.from = value;
    if (name == "to") choice.to = value;
    if (name == "hosts") choice.hosts = value;
    if (name == "bandwidth") choice.bandwidth = value;
    if (name == "latency") choice.latency = value;
    if (name == "tests") choice.tests = value;
  }
  check_pairs(pairs_from_csv(input.text, "t.csv", choice));
});

}  // namespace
}  // namespace ringside::fuzz
