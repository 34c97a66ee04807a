#include "bench/formats/replay/log_alerts.hpp"

#include <algorithm>

#include "bench/formats/replay/log_entry.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kWarnMark = " NCCL WARN ";

// NCCL's own transport over the releases, and libfabric's under its plugin. "NET/Socket : Using" is not
// among them, since it says only that the transport is there.
constexpr auto kSocketSigns = name_list("Using network Socket", "Using internal Network Socket",
                                        "via NET/Socket", "rovider is tcp", "rovider is sockets");

void add_line(LogAlert& alert, std::string_view before, const LogPlace& place) {
  constexpr size_t kMostHosts = 100'000;
  if (++alert.lines == 1) alert.first = place;
  const std::optional<LogSource> source = parse_source(before.substr(0, before.rfind(']') + 1));
  if (source && alert.hosts.size() < kMostHosts) alert.hosts.emplace(source->host.substr(0, 100));
}

// Messages that differ only in their numbers are of one kind.
bool alike(std::string a, std::string b) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::erase_if(a, is_digit);
  std::erase_if(b, is_digit);
  return a == b;
}

}  // namespace

void note_warning(std::string_view text, const LogPlace& place, JobLog& log) {
  constexpr size_t kMostKinds = 10;
  const size_t mark = text.find(kWarnMark);
  if (mark == kNone) return;
  const std::string message(trim(text.substr(mark + kWarnMark.size(), 200)));
  const std::string_view before = text.substr(0, mark);
  // What follows "[device]" is the place in NCCL's source, such as "misc/socket.cc:49".
  const std::string origin(trim(before.substr(before.rfind(']') + 1, 200)));
  const auto known = std::ranges::find_if(log.warnings, [&](const LogAlert& alert) {
    return origin.empty() ? alike(alert.text, message) : alert.origin == origin;
  });
  if (known != log.warnings.end()) return add_line(*known, before, place);
  if (log.warnings.size() == kMostKinds) return add_line(log.other_warnings, before, place);
  add_line(log.warnings.emplace_back(LogAlert{message, origin}), before, place);
}

void note_sockets(std::string_view before, std::string_view message, const LogPlace& place, JobLog& log) {
  if (std::ranges::any_of(kSocketSigns, [&](std::string_view sign) { return message.find(sign) != kNone; }))
    add_line(log.sockets, before, place);
}

}  // namespace ringside
