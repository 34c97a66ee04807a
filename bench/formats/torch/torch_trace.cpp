#include "bench/formats/torch/torch_trace.hpp"

#include <algorithm>

#include "bench/formats/gzip_reader.hpp"
#include "bench/formats/scan.hpp"
#include "bench/formats/torch/torch_calls.hpp"

namespace ringside {
namespace {

constexpr std::string_view kStepMark = "ProfilerStep#";
constexpr size_t kMostGroups = 1'000;
constexpr size_t kMostCalls = 1'000'000;  // distinct ones; the sizes of an expert exchange may never repeat

class TraceBuilder {
 public:
  void add(const TraceEvent& event) {
    constexpr double kLongestUs = 1e12;
    constexpr double kLatestUs = 1e18;
    if (!event.start_us || !event.length_us) return;
    if (*event.length_us < 0 || *event.length_us > kLongestUs || std::abs(*event.start_us) > kLatestUs)
      return;
    TracedSpan span{*event.start_us, static_cast<float>(*event.length_us)};
    if (event.category == "kernel" || event.category == "Kernel") {
      span.device = static_cast<int>(whole_in_trace(event.device, "device", INT32_MAX));
      span.launch = launch_of(event);
      if (!is_nccl_kernel(event.name)) return trace_.compute.push_back(span);
      trace_.kernels.push_back(
          {span, is_communication(event) ? described_call(event) : number_of(call_named_by(event.name))});
    } else if (event.category == "cuda_runtime" || event.category == "cuda_driver") {
      if (const uint32_t launch = launch_of(event); launch > 0)
        trace_.first_launch = std::min(launch, trace_.first_launch.value_or(launch));
    } else if (event.name == "record_param_comms" && is_communication(event)) {
      trace_.issued.push_back({span, described_call(event)});
    } else if (event.name.starts_with(kStepMark) && event.category != "gpu_user_annotation") {
      if (const auto number = bare_number<int64_t>(text_after(event.name, kStepMark)))
        trace_.steps[*number] = span;
    }
  }

  Trace finish(const TraceHeader& header) {
    trace_.host = header.host;
    trace_.rank = static_cast<int>(whole_in_trace(header.rank, "rank", kMostTracedRanks));
    trace_.world_size = static_cast<int>(whole_in_trace(header.world_size, "world_size", kMostTracedRanks));
    int needed = trace_.rank + 1;
    for (const TracedGroup& group : trace_.groups)
      needed =
          std::max({needed, group.size, group.members.empty() ? 0 : std::ranges::max(group.members) + 1});
    if (!header.world_size) trace_.world_size = needed;
    if (trace_.world_size < needed)
      throw InputError("its rank or a group needs {} ranks, and its world_size is {}", needed,
                       trace_.world_size);
    for (TracedGroup& group : trace_.groups) {
      if (group.size == trace_.world_size) group.members = std::vector<int>();
    }
    for (std::vector<TracedUse>* uses : {&trace_.issued, &trace_.kernels})
      std::ranges::stable_sort(*uses, {}, [](const TracedUse& use) { return use.span.start_us; });
    return std::move(trace_);
  }

 private:
  static uint32_t launch_of(const TraceEvent& event) {
    const double number = event.correlation.value_or(0);
    return number > 0 && number <= UINT32_MAX ? static_cast<uint32_t>(number) : 0;
  }

  size_t described_call(const TraceEvent& event) {
    const auto [group, fresh] =
        groups_.try_emplace({event.group_name, event.group_ranks, event.group_size}, trace_.groups.size());
    if (fresh) trace_.groups.push_back(group_of(event));
    if (groups_.size() > kMostGroups) throw InputError("it has over {} process groups", kMostGroups);
    TracedCall call = call_of(event);
    call.group = group->second;
    return number_of(std::move(call));
  }

  size_t number_of(TracedCall call) {
    const auto [entry, fresh] = calls_.try_emplace(
        {call.name, call.group, call.call, call.is_uneven, call.has_peer}, trace_.calls.size());
    if (fresh) trace_.calls.push_back(std::move(call));
    if (calls_.size() > kMostCalls) throw InputError("it has over {} distinct calls", kMostCalls);
    return entry->second;
  }

  Trace trace_;
  std::map<std::tuple<std::string, std::string, std::optional<double>>, size_t> groups_;
  std::map<std::tuple<std::string, std::optional<size_t>, std::optional<LoggedCall>, bool, bool>, size_t>
      calls_;
};

}  // namespace

bool is_torch_trace(const std::filesystem::path& file) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(file, unreadable)) return false;
  if (file.filename().string().ends_with(".json.gz"))
    return true;  // so that a damaged one is refused as such
  try {
    GzipReader reader(file, SIZE_MAX);
    const std::string_view start = trim(without_byte_order_mark(reader.next()));
    constexpr auto kKeys = name_list("\"schemaVersion\"", "\"distributedInfo\"", "\"traceEvents\"");
    return start.starts_with('{') &&
           std::ranges::any_of(kKeys, [&](std::string_view key) { return contains(start, key); });
  } catch (const InputError&) {
    return false;  // its own reader will say what is wrong
  }
}

Trace read_torch_trace(const std::filesystem::path& file) {
  GzipReader reader(file, kLargestTraceBytes);
  return read_torch_trace([&] { return reader.next(); }, file.string());
}

Trace read_torch_trace(const std::function<std::string_view()>& more_text, const std::string& source) {
  TraceBuilder builder;
  const TraceHeader header = read_trace_events(
      more_text, source, [&](const TraceEvent& event) { naming(source, [&] { builder.add(event); }); });
  if (!header.has_events)
    throw InputError("{} is not a trace of torch.profiler: it has no list 'traceEvents'", source);
  Trace trace = naming(source, [&] { return builder.finish(header); });
  trace.path = source;
  return trace;
}

}  // namespace ringside
