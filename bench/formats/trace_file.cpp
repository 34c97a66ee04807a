#include "bench/formats/trace_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/formats/escape.hpp"
#include "bench/formats/files.hpp"

namespace ringside {
namespace {

constexpr int64_t kMarginNs = 1000;
constexpr std::string_view kOpening = R"({"displayTimeUnit":"ns","traceEvents":[)";

// Viewers give id 0 to the system's idle task, and expect no two processes to have a thread id in common.
std::string place(size_t rank, size_t lane) {
  constexpr size_t kIdsPerRank = 1000;
  return fmt::format(R"("pid":{},"tid":{})", rank + 1, (rank + 1) * kIdsPerRank + lane);
}

std::string metadata(std::string_view kind, size_t rank, size_t lane, std::string_view name) {
  return fmt::format(R"({{"ph":"M","name":"{}",{},"args":{{"name":{}}}}})", kind, place(rank, lane),
                     json_string(name));
}

std::string slice(std::string_view category, size_t rank, size_t lane, const Span& span, int64_t origin_ns) {
  return fmt::format(
      ",\n"
      R"({{"ph":"X","cat":"{}","name":{},{},"ts":{:.3f},"dur":{:.3f}}})",
      category, json_string(span.name), place(rank, lane),
      static_cast<double>(origin_ns + span.start_ns) / 1000,
      static_cast<double>(span.end_ns - span.start_ns) / 1000);
}

// Slices on one lane may not overlap in part, and the work of different streams does. Lane 0 is for the
// regions, as far as they fit.
size_t take_gpu_lane(std::vector<int64_t>& busy_until_ns, const Span& span) {
  auto lane = std::ranges::find_if(busy_until_ns, [&](int64_t ns) { return ns <= span.start_ns; });
  if (lane == busy_until_ns.end()) lane = busy_until_ns.emplace(lane);
  *lane = span.end_ns;
  return 1 + static_cast<size_t>(lane - busy_until_ns.begin());
}

}  // namespace

bool holds_other_than_trace(const std::filesystem::path& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent) || std::filesystem::is_empty(path, absent))
    return false;
  std::string opening(kOpening.size(), ' ');
  std::ifstream(path, std::ios::binary).read(opening.data(), std::ssize(opening));
  return opening != kOpening;
}

TraceFile::TraceFile(std::filesystem::path path, const RunInfo& run)
    : path_(std::move(path)), named_lanes_(static_cast<size_t>(run.ranks)) {
  std::string events;
  for (const HostInfo& host : run.hosts) {
    for (const int rank : host.ranks) {
      events += (events.empty() ? "" : ",\n") +
                metadata("process_name", rank, 0, fmt::format("rank {} on {}", rank, host.name));
    }
  }
  write_file(path_, fmt::format("{}\n{}", kOpening, events));
}

void TraceFile::add(const std::string& id, Timeline timeline) {
  Span whole{id, false, -kMarginNs, 0};
  for (std::vector<Span>& spans : timeline) {
    std::ranges::stable_sort(spans, {}, &Span::start_ns);
    for (const Span& span : spans) whole.end_ns = std::max(whole.end_ns, span.end_ns + kMarginNs);
  }
  const int64_t origin_ns = used_ns_ + kMarginNs;
  used_ns_ = origin_ns + whole.end_ns + kMarginNs;
  std::string events;
  for (size_t rank = 0; rank < timeline.size(); ++rank) {
    events += slice("case", rank, 0, whole, origin_ns);
    std::vector<int64_t> busy_until_ns;
    int64_t region_ends_ns = 0;
    for (const Span& span : timeline[rank]) {
      const bool fits_lane_0 = !span.on_gpu && span.start_ns >= region_ends_ns;
      if (fits_lane_0) region_ends_ns = span.end_ns;
      events += slice(span.on_gpu ? "gpu" : "region", rank,
                      fits_lane_0 ? 0 : take_gpu_lane(busy_until_ns, span), span, origin_ns);
    }
    for (size_t& lane = named_lanes_.at(rank); lane <= busy_until_ns.size(); ++lane) {
      events +=
          ",\n" + metadata("thread_name", rank, lane, lane == 0 ? "timed regions" : "kernels and copies");
    }
  }
  append_to_file(path_, events);
}

void TraceFile::finish() const { append_to_file(path_, "\n]}\n"); }

}  // namespace ringside
