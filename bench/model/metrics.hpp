// The named figures of a case or a rank. A new one is a row in `kMetrics`: its key in report.json, its CSV
// column and the limits that a config may set on it all follow.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

namespace ringside {

struct MetricInfo {
  enum class Kind : unsigned char { Real, Whole, Rate };  // a rate is some work over the median time

  const char* name;
  const char* words;  // for messages
  const char* unit;   // empty for a ratio
  Kind kind = Kind::Real;
};

inline constexpr std::array kMetrics{
    MetricInfo{"algbw_gb_s", "algorithm bandwidth", "GB/s", MetricInfo::Kind::Rate},
    MetricInfo{"busbw_gb_s", "bus bandwidth", "GB/s", MetricInfo::Kind::Rate},
    MetricInfo{"skew_us", "skew", "us"},
    MetricInfo{"clock_error_us", "clock error", "us"},
    MetricInfo{"rank_mean_us", "mean time of a rank", "us"},
    MetricInfo{"link_bytes", "traffic over links", "bytes", MetricInfo::Kind::Whole},
    MetricInfo{"floor_us", "copy floor", "us"},
    MetricInfo{"floor_share", "share of the copy floor", ""},
    MetricInfo{"imbalance", "imbalance", ""},
    MetricInfo{"tflop_s", "arithmetic rate", "TFLOP/s", MetricInfo::Kind::Rate},
    MetricInfo{"expected_busbw_gb_s", "expected bus bandwidth", "GB/s"},
    MetricInfo{"expected_share", "share of the expected figure", "", MetricInfo::Kind::Rate},
    MetricInfo{"port_bytes", "traffic through the busiest port", "bytes", MetricInfo::Kind::Whole},
    MetricInfo{"network_bytes", "traffic over the network", "bytes", MetricInfo::Kind::Whole}};

// A row of `kMetrics`. Code writes its name, as in `metrics.get("skew_us")`, and a wrong name does not
// compile.
class Metric {
 public:
  constexpr Metric() = default;
  consteval Metric(const char* name) {
    while (std::string_view(kMetrics.at(row_).name) != name) ++row_;
  }

  static constexpr auto all() {
    std::array<Metric, kMetrics.size()> rows{};
    for (size_t row = 0; row < rows.size(); ++row) rows[row].row_ = row;
    return rows;
  }

  [[nodiscard]] const MetricInfo& info() const { return kMetrics[row_]; }
  bool operator==(const Metric&) const = default;

 private:
  size_t row_ = 0;
};

// It holds only the metrics that are set, since a large job has millions of ranks' entries with none.
class Metrics {
 public:
  struct Entry {
    Metric metric;
    double value;
  };

  Metrics() = default;
  Metrics(std::initializer_list<Entry> entries) : entries_(entries) {}

  [[nodiscard]] std::optional<double> get(Metric metric) const {
    const auto found = std::ranges::find(entries_, metric, &Entry::metric);
    return found == entries_.end() ? std::nullopt : std::optional(found->value);
  }

  // An empty value removes it.
  void set(Metric metric, std::optional<double> value) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.metric == metric; });
    if (value) entries_.push_back({metric, *value});
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace ringside
