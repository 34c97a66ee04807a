#include "bench/formats/cluster/pair_columns.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "bench/formats/scan.hpp"
#include "bench/model/enums.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

using Names = std::initializer_list<std::string_view>;

// A column's heading as words in lower case: "Avg BusBW (GB/s)" is avg, bus, bw, gb and s.
struct Heading {
  explicit Heading(std::string_view text) {
    unsigned char last = ' ';
    for (const unsigned char c : text) {
      if (c == '%') words.emplace_back("percent");
      if (std::isalnum(c) != 0) {
        if (std::isalnum(last) == 0 || (std::islower(last) != 0 && std::isupper(c) != 0))
          words.emplace_back();
        words.back() += static_cast<char>(std::tolower(c));
      }
      last = c;
    }
    for (const std::string& word : words) joined += word;
  }

  [[nodiscard]] bool has_word(Names any) const {
    return std::ranges::find_first_of(words, any) != words.end();
  }

  // These take the words as one, with nothing between them.
  [[nodiscard]] bool is(Names any) const { return std::ranges::count(any, joined) > 0; }
  [[nodiscard]] bool contains(Names any) const {
    return std::ranges::any_of(any, [&](auto part) { return ringside::contains(joined, part); });
  }
  [[nodiscard]] bool ends_with(Names any) const {
    return std::ranges::any_of(any, [&](auto part) { return joined.ends_with(part); });
  }

  std::vector<std::string> words;
  std::string joined;
};

enum class FigureKind : uint8_t { Bandwidth, Latency };

// Words that do not change which traffic a column is about.
constexpr auto kPlainWords =
    name_list("bandwidth", "bw", "busbw", "algbw", "bus", "alg", "algo", "latency", "lat", "avg", "average",
              "mean", "median", "p50", "gb", "gi", "mb", "mi", "b", "s", "gbs", "gbps", "mbps", "bps", "gbit",
              "gib", "sec", "us", "usec", "ms", "ns");
constexpr auto kExtremeWords = name_list("peak", "max", "maximum", "best", "min", "minimum", "worst", "p90",
                                         "p95", "p99", "p999", "tail");

struct Candidate {
  int place = 0;
  bool measured = false;  // it says so
  bool extreme = false;
  std::vector<std::string> subject;  // its other words, such as "send"
};

bool names_figure(const Heading& heading, FigureKind figure) {
  return figure == FigureKind::Latency ? heading.contains({"latency", "latus"})
                                       : heading.contains({"bandwidth", "bw", "gbps", "gbs"});
}

// What the figure should be, or something that was worked out from it.
bool is_no_measurement(const Heading& heading) {
  return heading.contains({"expect", "target", "threshold", "nominal", "theoretical", "baseline", "reference",
                           "required", "ideal", "capacity", "previous", "stddev", "percent", "efficiency"}) ||
         heading.has_word({"exp",   "ref",    "spec",  "rated", "limit",    "goal",  "sla", "slo",
                           "prev",  "std",    "stdev", "var",   "variance", "ratio", "pct", "diff",
                           "delta", "status", "ok",    "pass",  "passed",   "error", "err", "unit"});
}

Candidate candidate_for(int place, const Heading& heading) {
  Candidate candidate{place, heading.contains({"measured", "actual", "observed", "achieved"})};
  for (const std::string& word : heading.words) {
    if (std::ranges::count(kExtremeWords, word) > 0) {
      candidate.extreme = true;
    } else if (std::ranges::count(kPlainWords, word) == 0) {
      candidate.subject.push_back(word);
    }
  }
  return candidate;
}

// Which of a table's rates or times is the measured one, or -1. The figure's other columns, such as what was
// expected, are added to `others`. Throws InputError where the headings do not tell.
int find_figure_column(const std::vector<std::string>& headings, FigureKind figure,
                       std::vector<int>& others) {
  const char* flag = figure == FigureKind::Latency ? "--latency-column" : "--bandwidth-column";
  std::vector<int> places;
  std::vector<Candidate> candidates;
  for (int place = 0; place < std::ssize(headings); ++place) {
    const Heading heading(headings[place]);
    if (!names_figure(heading, figure)) continue;
    places.push_back(place);
    if (!is_no_measurement(heading)) candidates.push_back(candidate_for(place, heading));
  }
  // Going on without a bandwidth would judge the table by its latencies alone.
  if (candidates.empty() && !places.empty() && figure == FigureKind::Bandwidth)
    throw InputError("'{}' does not look like a measurement; give {}", headings[places[0]], flag);
  if (std::ranges::any_of(candidates, &Candidate::measured))
    std::erase_if(candidates, [](const Candidate& each) { return !each.measured; });
  std::ranges::stable_sort(candidates, {}, &Candidate::extreme);
  for (const Candidate& other : candidates) {
    const Candidate& first = candidates.front();
    if (&other != &first && (other.subject != first.subject || first.extreme)) {
      throw InputError("both '{}' and '{}' could be the result; choose with {}", headings[first.place],
                       headings[other.place], flag);
    }
  }
  const int chosen = candidates.empty() ? -1 : candidates.front().place;
  std::ranges::remove_copy(places, std::back_inserter(others), chosen);
  return chosen;
}

std::optional<OutcomeKind> kind_of(const Heading& heading) {
  if (heading.has_word({"expected", "allowed", "limit", "threshold"})) return {};
  if (heading.words.empty() ||
      heading.has_word({"std", "stddev", "rate", "pct", "percent", "margin", "file", "log", "path"}))
    return OutcomeKind::Unknown;
  const std::string& last_word = heading.words.back();
  if (last_word == "ok") return OutcomeKind::Passed;
  if (last_word == "rc") return OutcomeKind::Faults;
  if (heading.ends_with({"status"}) || heading.is({"state", "jobstate"})) return OutcomeKind::Status;
  if (heading.ends_with({"passed", "success", "succeeded", "healthy"}) && !heading.ends_with({"unhealthy"}))
    return OutcomeKind::Passed;
  if (heading.has_word({"bw", "bandwidth", "latency"})) return OutcomeKind::Unknown;  // it may hold a figure
  if (heading.ends_with({"result", "outcome", "verdict"}) ||
      heading.is({"passfail", "health", "check", "validation", "verification"}))
    return OutcomeKind::Result;
  if (heading.is({"isok", "pass", "valid", "isvalid", "correct", "verified"})) return OutcomeKind::Passed;
  if (heading.has_word({"wrong", "error", "errors", "err", "errs", "fail", "failed", "failure", "failures",
                        "mismatch", "mismatches", "timeouts", "unhealthy"}) ||
      heading.ends_with({"wrong", "errors", "exitcode", "returncode", "retcode", "errorcode", "timedout"}) ||
      heading.is({"exit", "ret", "retval", "outofbounds", "outofboundsvalues"}))
    return OutcomeKind::Faults;
  return OutcomeKind::Unknown;
}

std::string key_of(std::string_view heading) {
  std::string key = canonical_name(heading);
  std::erase_if(key, [](char c) { return c == '_' || c == ' '; });
  return key;
}

class Header {
 public:
  explicit Header(const std::vector<std::string>& headings) : headings_(headings) {
    for (const std::string& heading : headings) keys_.push_back(key_of(heading));
  }

  [[nodiscard]] int given(std::string_view flag, std::string_view column) const {
    if (const int place = named({key_of(column)}); place >= 0) return place;
    for (int place = 0; place < std::ssize(keys_); ++place) {
      if (trim(column) == std::to_string(place + 1)) return place;
    }
    const std::vector<std::string_view> names(headings_.begin(), headings_.end());
    throw InputError("{}: {}", flag, unknown_name_message("column", column, names));
  }

  [[nodiscard]] int named(Names names) const {
    const auto found = std::ranges::find_first_of(keys_, names);
    return found == keys_.end() ? -1 : alone(static_cast<int>(found - keys_.begin()));
  }

  [[nodiscard]] int alone(int place) const {
    if (place < 0 || std::ranges::count(keys_, keys_[place]) == 1) return place;
    throw InputError("the column '{}' is given twice; rename one", headings_[place]);
  }

 private:
  const std::vector<std::string>& headings_;
  std::vector<std::string> keys_;
};

void find_details(const Header& header, const std::string& side, EndColumns& end) {
  end.rank = header.named({side + "rank"});
  end.local_rank = header.named({side + "localrank"});
  end.nic_source = header.named({side + "nicsource"});
  if (end.nic_source < 0) return;  // another tool's `from_gpu` or `from_nic` may change from row to row
  end.gpu = header.named({side + "gpu"});
  end.nic = header.named({side + "nic"});
}

void find_ends(const Header& header, const ColumnChoice& choice, PairColumns& columns) {
  if (choice.hosts) {
    columns.hosts = header.given("--hosts-column", *choice.hosts);
    return;
  }
  columns.from.host =
      choice.from
          ? header.given("--from-column", *choice.from)
          : header.named({"from", "src", "source", "sender", "srchost", "hosta", "nodea", "host1", "node1"});
  columns.to.host = choice.to ? header.given("--to-column", *choice.to)
                              : header.named({"to", "dst", "dest", "destination", "receiver", "dsthost",
                                              "hostb", "nodeb", "host2", "node2"});
  if (columns.from.host >= 0 && columns.to.host >= 0) {
    find_details(header, "from", columns.from);
    find_details(header, "to", columns.to);
    if (columns.from.nic_source >= 0) columns.network = header.named({"network"});
    return;
  }
  if (!choice.from && !choice.to)
    columns.hosts = header.named({"nodes", "hosts", "pair", "nodelist", "hostlist"});
  if (columns.hosts < 0)
    throw InputError(
        "no heading names the hosts; give --hosts-column, or --from-column and --to-column. If this is a raw "
        "log of nccl-tests or another tool, 'ringside import' makes a run of it");
}

}  // namespace

PairColumns find_pair_columns(const std::vector<std::string>& headings, const ColumnChoice& choice) {
  const Header header(headings);
  PairColumns columns{headings};
  find_ends(header, choice, columns);
  if (choice.bandwidth) columns.bandwidth = header.given("--bandwidth-column", *choice.bandwidth);
  if (choice.latency) columns.latency = header.given("--latency-column", *choice.latency);
  if (!choice.bandwidth && !choice.latency) {
    columns.bandwidth =
        header.alone(find_figure_column(headings, FigureKind::Bandwidth, columns.other_figures));
    columns.latency = header.alone(find_figure_column(headings, FigureKind::Latency, columns.other_figures));
  }
  if (columns.bandwidth < 0 && columns.latency < 0)
    throw InputError("no heading names a result; give --bandwidth-column or --latency-column");
  columns.spread = header.named({"spread"});
  columns.alone = header.named({"alone"});
  if (choice.tests) {
    for (const std::string_view column : split(*choice.tests, ','))
      columns.tests.push_back(header.given("--test-columns", column));
  } else {
    for (const char* name : {"test", "op", "collective", "backend", "path", "g", "gpus", "gpuspernode",
                             "size", "sizebytes", "bytes", "minbytes", "maxbytes"}) {
      if (const int place = header.named({name}); place >= 0) columns.tests.push_back(place);
    }
  }
  const std::array taken{columns.from.host, columns.to.host, columns.hosts, columns.bandwidth,
                         columns.latency};
  for (int place = 0; place < std::ssize(headings); ++place) {
    const std::optional<OutcomeKind> kind = kind_of(Heading(headings[place]));
    // `links` has its status, and far too many rows to search each cell.
    if (kind == OutcomeKind::Unknown && columns.alone >= 0) continue;
    if (kind && std::ranges::count(taken, place) == 0) columns.outcomes.push_back({place, *kind});
  }
  for (const std::string& filter : choice.only) {
    const size_t equals = filter.find('=');
    if (equals == kNone) throw InputError("--only: '{}' should read COLUMN=VALUE", filter);
    columns.only.emplace_back(header.given("--only", filter.substr(0, equals)),
                              trim(filter.substr(equals + 1)));
  }
  return columns;
}

}  // namespace ringside
