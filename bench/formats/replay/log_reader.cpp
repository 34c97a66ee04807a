#include "bench/formats/replay/log_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "bench/formats/scan.hpp"
#include "kernels/portable.hpp"

namespace ringside {
namespace {

constexpr std::string_view kAnyMark = " NCCL ";
constexpr size_t kLevelBytes = 5;  // of "INFO " or "CALL ", after which a message may begin with "NCCL"
constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr size_t kMostHandles = 1'000'000;
constexpr size_t kMostEvents = 20'000'000;
constexpr size_t kMostUnknownNames = 20;

// A log that has been through a web page has no-break spaces.
void replace_fixed_spaces(std::string& text) {
  constexpr std::string_view kFixedSpace = "\xC2\xA0";
  size_t end = text.find(kFixedSpace);
  if (end == kNone) return;
  std::string plain;
  size_t start = 0;
  for (; end != kNone; end = text.find(kFixedSpace, start)) {
    plain.append(text, start, end - start).push_back(' ');
    start = end + kFixedSpace.size();
  }
  text = std::move(plain.append(text, start));
}

// Whether `text` is that host after something else. Even at the start of a line, that may be the start of
// a line that was written over.
bool clings_to(std::string_view text, std::string_view host, bool starts_cleanly) {
  return text.ends_with(host) &&
         (!starts_cleanly || host.starts_with(text.substr(0, text.size() - host.size())));
}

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

// These two note the lines that often say why a job is slow, and pass over any others. `before` is the line
// as far as an INFO message's mark.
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
  if (std::ranges::any_of(kSocketSigns, [&](std::string_view sign) { return contains(message, sign); }))
    add_line(log.sockets, before, place);
}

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
    binary = binary || (messages_ == messages_before && contains(buffer, '\0'));
    replace_fixed_spaces(buffer);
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
  if (text.bad()) throw InputError("cannot read {}", name);
  if (binary && messages_ == messages_before) {
    throw InputError(
        "{} is not plain text; if it is compressed or UTF-16, convert it first or pipe it to /dev/stdin",
        name);
  }
  end_file();
}

// By what the lines say, so that a copy is known under any name, prefixes and line ends, and within a file
// that joins several logs.
void LogReader::end_file() {
  for (const size_t index : std::exchange(callers_, {})) {
    Process& process = processes_[index];
    const auto [earlier, fresh] = process.files.emplace(std::exchange(process.digest, 0), place_.file);
    if (fresh) continue;
    throw InputError("{} has the same calls of {}:{} as {}: one log is named twice, or is a copy",
                     log_.files.back(), log_.processes[index].host, log_.processes[index].pid,
                     log_.files[earlier->second]);
  }
}

// Processes that share a file write into each other's lines, so a line may hold any number of messages.
void LogReader::read_line(std::string_view line) {
  size_t mark = line.find(kInfoMark);
  bool torn = looks_like_call(line.substr(0, mark));
  // Processes that write over each other can lose whole lines, and leave only two that run together.
  const size_t first = line.find(kAnyMark);
  tears_ +=
      torn || (first != kNone && line.find(kAnyMark, first + kAnyMark.size() + kLevelBytes) != kNone) ? 1 : 0;
  note_warning(line.substr(0, mark), place_, log_);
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
  note_sockets(before, message, place_, log_);
  note_warning(message, place_, log_);
  const bool torn = looks_like_call(message);
  tears_ += torn ? 1 : 0;
  return !torn;
}

// "-1node7" is node7 after a table's cell, if node7 has a process of that id.
size_t LogReader::process_of(const LogSource& source) {
  std::pair name(source.pid, std::string(source.host));
  auto found = by_name_.find(name);
  for (auto other = by_name_.lower_bound({source.pid, {}});
       found == by_name_.end() && other != by_name_.end() && other->first.first == source.pid; ++other) {
    std::string& host = log_.processes[other->second].host;
    if (clings_to(source.host, host, source.starts_cleanly)) return other->second;
    if (!clings_to(host, source.host, processes_[other->second].named_cleanly)) continue;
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
    throw InputError("{}: the ranks have over {} communicators in all", log_.text_of(place_), kMostHandles);
  log_.handles.push_back({.process = process, .device = device, .ranks = ranks, .first = place_});
  handles_.push_back({CallTally(options_.round_sizes)});
  return processes_[process].handles[comm] = handles_.size() - 1;
}

void LogReader::add_call(const LogSource& source, const CallEntry& entry) {
  if (entry.stands_for_others) {
    throw InputError(
        "{}: Ray has dropped lines as repeats, so the calls cannot be counted; set "
        "RAY_DEDUP_LOGS=0, or NCCL_DEBUG_FILE=nccl.%h.%p.log",
        log_.text_of(place_));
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
  handles_[index].tally.add(*entry.call, tears_, handle, log_);
  size_t& digest = processes_[process].digest;
  if (digest == 0) callers_.push_back(process);
  digest = kernels::mix(digest, std::hash<std::string_view>{}(entry.text)) | 1;
  ++log_.calls;
  log_.own_reductions += entry.own_reduction ? 1 : 0;
  if (!options_.keep_order) return;
  if (log_.events.size() == kMostEvents)
    throw InputError("--ordered takes up to {} calls over all ranks; cut the log short", kMostEvents);
  log_.events.push_back({index, *entry.call, place_});
}

// Only a communicator that has gone can be made again at its address with its id, and only in its own log.
void LogReader::refuse_repeat(size_t process, const CommEntry& entry) {
  if (entry.id.empty() || !entry.split.empty()) return;
  Process& own = processes_[process];
  const auto [made, fresh] = own.made.try_emplace({entry.comm, entry.id, entry.rank}, handles_.size());
  const size_t earlier = std::exchange(made->second, handles_.size());
  if (fresh) return;
  const auto live = own.handles.find(entry.comm);
  const LogPlace& first = log_.handles[earlier].first;
  if (first.file == place_.file && (live == own.handles.end() || live->second != earlier)) return;
  throw InputError("{} makes the same communicator as {}: one log is named twice, or is a copy",
                   log_.text_of(place_), log_.text_of(first));
}

// An address is used again once its communicator has gone.
void LogReader::add_comm(const LogSource& source, const CommEntry& entry) {
  const size_t process = process_of(source);
  auto& live = processes_[process].handles;
  const auto found = live.find(entry.comm);
  const bool known = found != live.end() && log_.handles[found->second].ranks == entry.ranks &&
                     (entry.ends || !handles_[found->second].called);
  if (!known && !entry.ends) refuse_repeat(process, entry);
  const size_t index = known ? found->second : open_handle(process, entry.comm, entry.ranks, source.device);
  LoggedHandle& handle = log_.handles[index];
  handle.introduced = true;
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
  SentSizes sizes;
  for (size_t i = 0; i < handles_.size(); ++i) handles_[i].tally.end(tears_, log_.handles[i], sizes);
  for (size_t i = 0; i < handles_.size(); ++i) handles_[i].tally.settle(sizes, log_.handles[i], log_);
  if (log_.calls > 0) return std::move(log_);
  const std::string files =
      log_.files.size() == 1 ? log_.files[0] : fmt::format("the {} files", log_.files.size());
  if (log_.torn_lines > 0) {
    throw InputError(
        "no call in {} is whole, as NCCL 2.3.7 and later write them; the first that is not is at {}", files,
        log_.text_of(log_.first_torn));
  }
  if (!log_.unknown.empty())
    throw InputError("Ringside has none of the calls in {}, such as {}", files, log_.unknown.begin()->first);
  throw InputError(
      "there is no NCCL call in {}; run the job with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL, or name "
      "the files of its PyTorch traces",
      files);
}

JobLog read_logs(const std::vector<std::string>& paths, LogOptions options) {
  LogReader reader(options);
  for (const std::string& path : paths) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw InputError("cannot read {}: {}", path, std::strerror(errno));
    if (std::filesystem::is_directory(path)) throw InputError("{} is a folder; name the logs in it", path);
    reader.read(file, path);
  }
  return reader.finish();
}

}  // namespace ringside
