#include "bench/formats/cluster/pair_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "bench/formats/cluster/figure_columns.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

using Names = std::initializer_list<std::string_view>;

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
    throw InputError(fmt::format("{}: {}", flag, unknown_name_message("column", column, names)));
  }

  [[nodiscard]] int named(Names names) const {
    const auto found = std::find_first_of(keys_.begin(), keys_.end(), names.begin(), names.end());
    return found == keys_.end() ? -1 : alone(static_cast<int>(found - keys_.begin()));
  }

  // Those that are left out go to `others`.
  [[nodiscard]] int figure(Figure kind, std::vector<int>& others) const {
    const int place = find_figure_column(headings_, kind, others);
    return place < 0 ? place : alone(place);
  }

 private:
  [[nodiscard]] int alone(int place) const {
    if (std::count(keys_.begin(), keys_.end(), keys_[place]) == 1) return place;
    throw InputError(fmt::format("the column '{}' is given twice; rename one", headings_[place]));
  }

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
    columns.bandwidth = header.figure(Figure::Bandwidth, columns.other_figures);
    columns.latency = header.figure(Figure::Latency, columns.other_figures);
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
  columns.outcomes = find_outcome_columns(headings);
  std::erase_if(columns.outcomes, [&](const OutcomeColumn& outcome) {
    const std::array taken{columns.from.host, columns.to.host, columns.hosts, columns.bandwidth,
                           columns.latency};
    // `links` has its status, and far too many rows to search each cell.
    if (outcome.kind == OutcomeKind::Unknown && columns.alone >= 0) return true;
    return std::ranges::count(taken, outcome.place) > 0;
  });
  for (const std::string& filter : choice.only) {
    const size_t equals = filter.find('=');
    if (equals == std::string::npos)
      throw InputError(fmt::format("--only: '{}' should read COLUMN=VALUE", filter));
    columns.only.emplace_back(header.given("--only", filter.substr(0, equals)),
                              trim(filter.substr(equals + 1)));
  }
  return columns;
}

}  // namespace ringside
