#include "bench/formats/cluster/pairs_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "bench/formats/csv.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/scan.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/secrets.hpp"

namespace ringside {
namespace {

constexpr size_t kMostTitleRows = 20;

// Without regard to letter case, and with '-' as '_'.
bool is_one_of(const std::string& cell, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, canonical_name(cell)) != words.end();
}

// Whether the cell is a word for failure, such as may stand in place of a figure.
bool says_failed(const std::string& cell) {
  return is_one_of(cell,
                   {"fail", "failed", "failure", "error", "timeout", "timed out", "timed_out", "wrong_data"});
}

// There are too many ways to say that a job went wrong, so any other word is a failure.
bool says_sound(const std::string& cell) {
  const size_t last = cell.find_last_not_of(".!");
  const std::string word = last == kNone ? cell : cell.substr(0, last + 1);
  return is_one_of(word, {"", "ok", "pass", "passed", "success", "successful", "succeeded", "complete",
                          "completed", "done", "finished", "good", "healthy", "valid", "correct", "0:0"});
}

// Throws InputError, which names `heading`, where the cell could mean either.
bool marks_failure(OutcomeKind kind, const std::string& heading, const std::string& cell) {
  if (kind == OutcomeKind::Unknown) return says_failed(cell);
  const std::optional<double> number = bare_number<double>(cell);
  if (!number) {
    if (says_sound(cell)) return false;
    if (kind != OutcomeKind::Faults) return !is_one_of(cell, {"true", "yes", "y"});
    return !is_one_of(cell, {"false", "no", "n", "none", "null", "nan", "na", "n/a", "#n/a", "_"});
  }
  if (kind == OutcomeKind::Passed) return *number == 0;
  if (*number != std::floor(*number) || (kind == OutcomeKind::Result && *number != 0)) {
    throw InputError(
        "{}: {} could mean that the pair passed or that it failed; name the column 'passed' if 1 is a pass, "
        "'errors' if it counts faults, or otherwise if it is neither",
        heading, cell);
  }
  return *number != 0;
}

// False where the name is malformed, or the hosts come to more than two.
bool expand(std::string_view name, std::vector<std::string>& hosts) {
  const size_t open = name.find('[');
  const size_t close = name.find(']');
  if (open == kNone && close == kNone) {
    hosts.emplace_back(name);
    return hosts.size() <= 2;
  }
  if (close == kNone || close < open) return false;
  const auto number_in = [](std::string_view end) {
    return end.size() < 10 ? bare_number<int>(end) : std::nullopt;
  };
  for (const std::string_view range : split(name.substr(open + 1, close - open - 1), ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const std::optional<int> first = number_in(trim(ends.front()));
    const std::optional<int> last = number_in(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last) return false;
    for (int number = *first; number <= *last; ++number) {
      const std::string host = fmt::format("{}{:0{}}{}", name.substr(0, open), number, trim(ends[0]).size(),
                                           name.substr(close + 1));
      if (!expand(host, hosts)) return false;
    }
  }
  return true;
}

// "node[001-002]", "node[1,3]", "a,b", "a;b" or "a b". Throws InputError unless that comes to two names.
std::vector<std::string> parse_host_pair(std::string_view text) {
  constexpr size_t kLongestText = 512;
  std::vector<std::string> names(1);
  bool bracketed = false;
  for (const char c : text.substr(0, kLongestText)) {
    bracketed = c == '[' || (bracketed && c != ']');
    if (!bracketed && contains(",; ", c)) {
      names.emplace_back();
    } else {
      names.back() += c;
    }
  }
  std::vector<std::string> hosts;
  bool sound = text.size() <= kLongestText;
  for (const std::string& name : names) sound = sound && (name.empty() || expand(name, hosts));
  if (!sound || hosts.size() != 2)
    throw InputError("'{}' is not two hosts, such as 'a,b' or 'node[1,3]'", text.substr(0, 80));
  return hosts;
}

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
    results_.bandwidth_unit = unit_of(columns_.bandwidth);
    results_.latency_unit = unit_of(columns_.latency);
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

  // "Gb/s" and "GB/s" differ only in case, so a heading counts only where it is spelt in a way that is clear.
  [[nodiscard]] std::string unit_of(int column) const {
    if (column < 0) return {};
    const std::string& heading = columns_.headings[column];
    const std::string name = canonical_name(heading);
    if (contains(name, "gbit") || contains(heading, "Gb/s") || contains(heading, "Gbps")) return "Gbit/s";
    if (contains(heading, "GB") || name.ends_with("_gb_s")) return "GB/s";
    if (contains(heading, "MB")) return "MB/s";
    if (name.ends_with("_us") || contains(name, "(us)") || contains(name, "usec")) return "us";
    return name.ends_with("_ms") || contains(name, "(ms)") ? "ms" : "";
  }

  [[nodiscard]] float figure(int column) const {
    const std::string& text = cell(column);
    if (says_failed(text) || is_one_of(text, {"", "_", "nan", "na", "n/a", "#n/a", "null", "none"})) return 0;
    try {
      const double value = parse_number(text);
      if (value < 0 || value > 1e30) throw InputError("{} is out of range", text);
      return static_cast<float>(value);
    } catch (const InputError& error) {
      throw InputError(
          "{}: {}; write a plain number with a decimal point, or leave it blank for a pair "
          "that failed",
          columns_.headings[column], error.what());
    }
  }

  bool has_failed() {
    bool failed = false;
    for (const OutcomeColumn& column : columns_.outcomes) {
      if (column.place >= std::ssize(cells_)) break;
      const std::string& text = cells_[column.place];
      if (!marks_failure(column.kind, columns_.headings[column.place], text)) continue;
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
      if (i == 0 || std::ranges::any_of(tests_, differs)) telling.push_back(i);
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
  // Rows above the header are titles. If no header comes, the widest of them was probably meant for one.
  std::string refusal = source + " is empty";
  size_t widest = 0;
  size_t titles = 0;
  for_each_csv_row(text, source, [&](CsvRow row) {
    try {
      if (reader) return reader->add(std::move(row.cells));
      reader.emplace(find_pair_columns(row.cells, choice));
    } catch (const InputError& error) {
      if (reader || row.cells.size() > widest)
        refusal = fmt::format("{}:{}: {}", source, row.line, error.what());
      if (reader || ++titles > kMostTitleRows) throw InputError(refusal);
      widest = std::max(widest, row.cells.size());
    }
  });
  if (!reader) throw InputError(refusal);
  return reader->finish();
}

PairResults read_pairs(const std::filesystem::path& file, const ColumnChoice& choice) {
  return pairs_from_csv(
      read_file(file, file.filename() == "links.csv" ? kLargestLinksBytes : kLargestTableBytes),
      file.string(), choice);
}

}  // namespace ringside
