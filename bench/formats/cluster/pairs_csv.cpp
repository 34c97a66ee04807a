#include "bench/formats/cluster/pairs_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>

#include "bench/formats/cluster/host_list.hpp"
#include "bench/formats/csv.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/files.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/secrets.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

constexpr size_t kLargestTableBytes = size_t{1} << 30;
constexpr size_t kMostTitleRows = 20;

class PairReader {
 public:
  explicit PairReader(PairColumns columns) : columns_(std::move(columns)) {}

  void add(std::vector<std::string> cells) {
    if (cells == columns_.headings) return;  // tables that were joined
    if (cells.size() > columns_.headings.size())
      throw InputError(
          "the row has more cells than the header; put quotes round a cell that holds the separator");
    cells_ = std::move(cells);
    if (std::ranges::any_of(columns_.only,
                            [&](const auto& only) { return cell(only.first) != only.second; })) {
      ++filtered_rows_;
      return;
    }
    PairResult row = ends();
    if (row.from == row.to) return;  // a matrix's diagonal
    std::vector<std::string> test;
    for (const int column : columns_.tests) test.push_back(cell(column));
    row.test = tests_.try_emplace(std::move(test), tests_.size()).first->second;
    row.bandwidth_gb_s = figure(columns_.bandwidth);
    row.latency_us = figure(columns_.latency);
    row.spread = figure(columns_.spread);
    row.failed = has_failed() || says_failed(cell(columns_.latency)) ||
                 (columns_.bandwidth >= 0 ? row.bandwidth_gb_s : row.latency_us) == 0;
    row.alone = is_one_of(cell(columns_.alone), {"true", "yes", "1"});
    results_.rows.push_back(row);
  }

  PairResults finish() {
    std::vector<int> places(endpoints_.size());
    for (const auto& [key, seen_as] : endpoints_) {
      places[seen_as] = static_cast<int>(results_.endpoints.size());
      results_.endpoints.push_back(std::move(seen_[seen_as]));
    }
    for (PairResult& row : results_.rows) {
      row.from = places[row.from];
      row.to = places[row.to];
      if (columns_.hosts >= 0 && row.from > row.to) std::swap(row.from, row.to);  // a list has no direction
    }
    name_tests();
    results_.rechecks = columns_.alone >= 0;
    for (const auto& [what, column] :
         {std::pair("bandwidth", columns_.bandwidth), {"latency", columns_.latency}}) {
      if (column >= 0 && !results_.rechecks)  // another tool's table may have several
        results_.notes.push_back(
            fmt::format("{} is read from the column '{}'", what, columns_.headings[column]));
    }
    for (const auto& [column, text] : odd_outcomes_) {
      results_.notes.push_back(fmt::format("in the column '{}', a cell such as '{}' is read as a failure",
                                           columns_.headings[column], text));
    }
    for (const int column : columns_.other_figures)
      results_.not_judged.push_back(fmt::format("the column '{}' was not read", columns_.headings[column]));
    if (filtered_rows_ > 0)
      results_.not_judged.push_back(fmt::format("--only left out {} rows", filtered_rows_));
    return std::move(results_);
  }

 private:
  [[nodiscard]] const std::string& cell(int column) const {
    return column < 0 || column >= std::ssize(cells_) ? blank_ : cells_[column];
  }

  [[nodiscard]] float figure(int column) const {
    const std::string& text = cell(column);
    if (says_failed(text) || is_one_of(text, {"", "_", "nan", "na", "n/a", "#n/a", "null", "none"})) return 0;
    try {
      const double value = parse_number(text);
      if (value < 0 || value > 1e30) throw InputError(fmt::format("{} is out of range", text));
      return static_cast<float>(value);
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{}: {}; write a plain number with a decimal point, or leave it blank for a pair "
                      "that failed",
                      columns_.headings[column], error.what()));
    }
  }

  bool has_failed() {
    bool failed = false;
    for (const OutcomeColumn& column : columns_.outcomes) {
      if (column.place >= std::ssize(cells_)) break;
      const std::string& text = cells_[column.place];
      const std::string& heading = columns_.headings[column.place];
      if (!marks_failure(column.kind, heading, text)) continue;
      failed = true;
      if (!says_failed(text)) odd_outcomes_.try_emplace(column.place, text);
    }
    return failed;
  }

  [[nodiscard]] int whole_number(int column) const {
    return cell(column).empty() ? -1 : static_cast<int>(std::min(figure(column), 1e9F));
  }

  [[nodiscard]] Nic nic_of(const EndColumns& columns) const {
    const auto source = std::ranges::find(kNicSourceNames, cell(columns.nic_source));
    if (source == kNicSourceNames.end() || cell(columns.nic).empty()) return {};
    return {cell(columns.nic), static_cast<NicSource>(source - kNicSourceNames.begin())};
  }

  int endpoint(const std::string& host, const EndColumns& columns = {}) {
    if (host.empty()) throw InputError("a host's name is missing");
    const int local_rank = whole_number(columns.local_rank);
    // Without ranks, the local ranks tell a host's endpoints apart.
    const int rank = columns.rank < 0 ? local_rank : whole_number(columns.rank);
    std::string lower = host;  // letter case does not tell hosts apart
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    const std::string& spelling = spellings_.try_emplace(lower, host).first->second;
    const auto [entry, fresh] =
        endpoints_.try_emplace({rank, host.size(), std::move(lower)}, endpoints_.size());
    if (fresh) seen_.push_back({spelling, rank, local_rank, cell(columns.gpu)});
    seen_[entry->second].learn_route(nic_of(columns),
                                     &columns == &columns_.from ? cell(columns_.network) : blank_);
    return entry->second;
  }

  PairResult ends() {
    if (columns_.hosts < 0)
      return {endpoint(cell(columns_.from.host), columns_.from),
              endpoint(cell(columns_.to.host), columns_.to)};
    const std::vector<std::string> hosts = parse_host_pair(cell(columns_.hosts));
    return {endpoint(hosts[0]), endpoint(hosts[1])};
  }

  // By the first column, and the others that tell tests apart.
  void name_tests() {
    results_.tests.resize(tests_.size(), "all pairs");
    std::vector<size_t> telling;
    for (size_t i = 0; i < columns_.tests.size(); ++i) {
      const auto differs = [&](const auto& other) { return other.first[i] != tests_.begin()->first[i]; };
      if (i == 0 || std::any_of(tests_.begin(), tests_.end(), differs)) telling.push_back(i);
    }
    for (const auto& [values, place] : tests_) {
      std::vector<std::string> parts;
      for (const size_t i : telling)
        parts.push_back(fmt::format("{}={}", columns_.headings[columns_.tests[i]], values[i]));
      if (!parts.empty()) results_.tests[place] = fmt::format("{}", fmt::join(parts, " "));
    }
  }

  PairColumns columns_;
  std::vector<std::string> cells_;
  std::string blank_;
  std::map<int, std::string> odd_outcomes_;  // by column, a failure that does not call itself one
  size_t filtered_rows_ = 0;
  std::map<std::tuple<int, size_t, std::string>, int> endpoints_;  // by length too, so node9 precedes node10
  std::vector<Endpoint> seen_;                                     // in the order of the rows
  std::map<std::string, std::string> spellings_;                   // each host as it was first written
  std::map<std::vector<std::string>, int> tests_;
  PairResults results_;
};

}  // namespace

std::string link_to_csv(const LinkRow& row, const std::vector<Endpoint>& endpoints) {
  const PairResult& result = row.result;
  const Endpoint& from = endpoints[result.from];
  const Endpoint& to = endpoints[result.to];
  const auto rank = [](int number) { return number < 0 ? "" : std::to_string(number); };
  const auto source = [](const Nic& nic) { return kNicSourceNames[static_cast<size_t>(nic.source)]; };
  const std::string figures = result.failed ? ",,"
                                            : fmt::format("{:.5g},{:.5g},{:.3f}", result.latency_us,
                                                          result.bandwidth_gb_s, result.spread);
  const std::string route = fmt::format("{},{},{},{},{},{},{},{},{}", rank(from.local_rank),
                                        rank(to.local_rank), csv_text(from.gpu), csv_text(to.gpu),
                                        csv_text(row.from_nic.names), csv_text(row.to_nic.names),
                                        source(row.from_nic), source(row.to_nic), csv_text(row.network));
  return fmt::format("{},{},{},{},{},{},{},{},{},{},{}\n", csv_text(from.host), csv_text(to.host),
                     rank(from.rank), rank(to.rank), row.path, row.round, result.alone, name_of(row.status),
                     figures, csv_text(without_secrets(row.reason)), route);
}

PairResults pairs_from_csv(std::string_view text, const std::string& source, const ColumnChoice& choice) {
  std::optional<PairReader> reader;
  std::vector<std::pair<size_t, std::string>>
      refusals;  // for each row above the header: its width, and why not
  const auto no_header = [&] {
    const auto widest = std::max_element(refusals.begin(), refusals.end(),
                                         [](const auto& a, const auto& b) { return a.first < b.first; });
    return InputError(widest == refusals.end() ? source + " is empty" : widest->second);
  };
  for_each_csv_row(text, source, [&](CsvRow row) {
    try {
      if (reader) return reader->add(std::move(row.cells));
      reader.emplace(find_pair_columns(row.cells, choice));
    } catch (const InputError& error) {
      const std::string message = fmt::format("{}:{}: {}", source, row.line, error.what());
      if (reader) throw InputError(message);
      refusals.emplace_back(row.cells.size(), message);
      if (refusals.size() > kMostTitleRows) throw no_header();
    }
  });
  if (!reader) throw no_header();
  return reader->finish();
}

PairResults read_pairs(const std::filesystem::path& file, const ColumnChoice& choice) {
  return pairs_from_csv(read_file(file, kLargestTableBytes), file.string(), choice);
}

}  // namespace ringside
