#include "bench/formats/replay/log_reader.hpp"

#include <fmt/core.h>

#include "bench/model/errors.hpp"

namespace ringside {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr size_t kMostHandles = 1'000'000;
constexpr size_t kMostEvents = 20'000'000;
constexpr size_t kMostUnknownNames = 20;

}  // namespace

void LogReader::read(std::istream& text, const std::string& name) {
  place_ = {log_.files.size(), 1};
  log_.files.push_back(name);
  const int64_t messages_before = messages_;
  bool binary = false;
  std::string buffer;
  while (text) {
    const size_t kept = buffer.size();
    buffer.resize(kept + kChunkBytes);
    text.read(buffer.data() + kept, kChunkBytes);
    buffer.resize(kept + text.gcount());
    binary = binary || (messages_ == messages_before && buffer.find('\0') != kNone);
    std::string_view rest = buffer;
    for (size_t end = rest.find('\n'); end != kNone; end = rest.find('\n')) {
      read_line(rest.substr(0, end));
      ++place_.line;
      rest.remove_prefix(end + 1);
    }
    // A progress bar can go on for gigabytes without a line end.
    if (!text || rest.size() > kChunkBytes) {
      const size_t end = text ? std::min(rest.rfind('\r'), rest.size() - 1) + 1 : rest.size();
      read_line(rest.substr(0, end));
      rest.remove_prefix(end);
    }
    buffer.erase(0, buffer.size() - rest.size());
  }
  if (text.bad()) throw InputError(fmt::format("cannot read {}", name));
  if (binary && messages_ == messages_before) {
    throw InputError(fmt::format(
        "{} is not plain text; if it is compressed or UTF-16, convert it first or pipe it to /dev/stdin",
        name));
  }
}

// Processes that share a file write into each other's lines, so a line may hold any number of messages.
void LogReader::read_line(std::string_view line) {
  size_t mark = line.find(kInfoMark);
  bool torn = looks_like_call(line.substr(0, mark));
  for (size_t start = 0; mark != kNone;) {
    const size_t body = mark + kInfoMark.size();
    const size_t next = line.find(kInfoMark, body);
    torn |= !read_message(line.substr(start, mark - start), line.substr(body, next - body));
    start = mark;
    mark = next;
  }
  if (torn && ++log_.torn_lines == 1) log_.first_torn = place_;
}

// False where a call is lost.
bool LogReader::read_message(std::string_view before, std::string_view message) {
  ++messages_;
  const std::optional<LogSource> source = parse_source(before);
  if (const std::optional<CallEntry> call = parse_call(message); call && source) {
    add_call(*source, *call);
    return true;
  }
  if (const std::optional<CommEntry> comm = parse_comm(message); comm && source) add_comm(*source, *comm);
  return !looks_like_call(message);
}

// "-1node7" is node7 after a table's cell, if node7 has a process of that id.
size_t LogReader::process_of(const LogSource& source) {
  std::pair name(source.pid, std::string(source.host));
  auto found = by_name_.find(name);
  for (auto other = by_name_.lower_bound({source.pid, {}});
       found == by_name_.end() && other != by_name_.end() && other->first.first == source.pid; ++other) {
    std::string& host = log_.processes[other->second].host;
    if (!source.starts_cleanly && source.host.ends_with(host)) return other->second;
    if (processes_[other->second].named_cleanly || !host.ends_with(source.host)) continue;
    host = source.host;
    found = by_name_.emplace(name, other->second).first;
  }
  if (found == by_name_.end()) {
    found = by_name_.emplace(name, processes_.size()).first;
    processes_.emplace_back();
    log_.processes.push_back({name.second, source.pid});
  }
  processes_[found->second].named_cleanly |= source.starts_cleanly;
  return found->second;
}

size_t LogReader::open_handle(size_t process, uint64_t comm, int ranks, int device) {
  if (handles_.size() == kMostHandles)
    throw InputError(
        fmt::format("{}: the ranks have over {} communicators in all", log_.text_of(place_), kMostHandles));
  log_.handles.push_back({.process = process, .device = device, .ranks = ranks, .first = place_});
  handles_.push_back({CallTally(options_.round_sizes)});
  return processes_[process].handles[comm] = handles_.size() - 1;
}

void LogReader::add_call(const LogSource& source, const CallEntry& entry) {
  if (entry.stands_for_others) {
    throw InputError(
        fmt::format("{}: Ray has dropped lines as repeats, so the calls cannot be counted; set "
                    "RAY_DEDUP_LOGS=0, or NCCL_DEBUG_FILE=nccl.%h.%p.log",
                    log_.text_of(place_)));
  }
  if (!entry.call) {
    const std::string name(entry.name.substr(0, 40));
    ++log_.unknown[log_.unknown.size() < kMostUnknownNames || log_.unknown.contains(name) ? name : "others"];
    return;
  }
  const size_t process = process_of(source);
  const auto live = processes_[process].handles.find(entry.comm);
  const bool known =
      live != processes_[process].handles.end() && log_.handles[live->second].ranks == entry.ranks;
  const size_t index = known ? live->second : open_handle(process, entry.comm, entry.ranks, source.device);
  LoggedHandle& handle = log_.handles[index];
  if (!handle.rank) handle.rank = entry.rank;
  handles_[index].called = true;
  handles_[index].tally.add(*entry.call, handle, log_);
  ++log_.calls;
  log_.own_reductions += entry.own_reduction ? 1 : 0;
  if (!options_.keep_order) return;
  if (log_.events.size() == kMostEvents)
    throw InputError(
        fmt::format("--ordered takes up to {} calls over all ranks; cut the log short", kMostEvents));
  log_.events.push_back({index, *entry.call, place_});
}

// An address is used again once its communicator has gone.
void LogReader::add_comm(const LogSource& source, const CommEntry& entry) {
  const size_t process = process_of(source);
  auto& live = processes_[process].handles;
  const auto found = live.find(entry.comm);
  const bool known = found != live.end() && log_.handles[found->second].ranks == entry.ranks &&
                     (entry.ends || !handles_[found->second].called);
  const size_t index = known ? found->second : open_handle(process, entry.comm, entry.ranks, source.device);
  LoggedHandle& handle = log_.handles[index];
  handle.rank = entry.rank;
  handle.device = entry.device.value_or(handle.device);
  if (entry.ends) {
    live.erase(entry.comm);
    return;
  }
  if (!entry.id.empty()) handle.id = entry.id;
  handle.split = entry.split;
  if (const auto parent = live.find(entry.parent.value_or(0)); parent != live.end() && parent->second < index)
    handle.parent = parent->second;
}

JobLog LogReader::finish() {
  for (size_t i = 0; i < handles_.size(); ++i) handles_[i].tally.flush(log_.handles[i]);
  if (log_.calls > 0) return std::move(log_);
  const std::string files =
      log_.files.size() == 1 ? log_.files[0] : fmt::format("the {} files", log_.files.size());
  if (log_.torn_lines > 0) {
    throw InputError(fmt::format(
        "no call in {} is whole, as NCCL 2.3.7 and later write them; the first that is not is at {}", files,
        log_.text_of(log_.first_torn)));
  }
  if (!log_.unknown.empty())
    throw InputError(
        fmt::format("Ringside has none of the calls in {}, such as {}", files, log_.unknown.begin()->first));
  throw InputError(fmt::format(
      "there is no NCCL call in {}; run the job with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL", files));
}

}  // namespace ringside
