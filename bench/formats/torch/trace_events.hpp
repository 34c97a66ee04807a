// The events of a torch.profiler trace, one at a time. Only the fields that Ringside needs are kept.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace ringside {

// Text is empty, and a number absent, where the event lacks it.
struct TraceEvent {
  std::string category;
  std::string name;
  std::optional<double> start_us;
  std::optional<double> length_us;

  // From its `args`.
  std::optional<double> device;
  std::optional<double> correlation;
  std::string collective;
  std::string dtype;
  std::optional<double> in_elements;
  std::optional<double> out_elements;
  std::string in_splits;
  std::string group_name;
  std::string group_ranks;
  std::optional<double> group_size;
  std::optional<double> rank;  // in the group: a call's root or peer, where it has one
};

struct TraceHeader {
  bool has_events = false;  // or at least their list
  std::string host;
  std::optional<double> rank;
  std::optional<double> world_size;
};

// `more_text` gives the next piece of the file, and nothing at its end. Throws InputError that names
// `source`.
TraceHeader read_trace_events(const std::function<std::string_view()>& more_text, const std::string& source,
                              const std::function<void(const TraceEvent&)>& take);

}  // namespace ringside
