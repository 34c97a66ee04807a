#include "bench/backends/nccl/nccl_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "bench/runtime/settings.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

// NCCL_DEBUG_FILE's %h, %p and %%.
std::string expanded(std::string_view pattern) {
  const std::string host = own_host_name();
  std::string path;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char code = pattern[i] == '%' && i + 1 < pattern.size() ? pattern[i + 1] : '\0';
    if (code == 'h') {
      path += split(host, '.').front();
    } else {
      path += code == 'p' ? std::to_string(getpid()) : std::string(1, pattern[i]);
    }
    if (code == 'h' || code == 'p' || code == '%') ++i;
  }
  return path;
}

// A list that begins with '^' names what is off.
std::string with_subsystems(const std::string& list, std::string_view more) {
  if (more.empty()) return list;
  if (!list.starts_with('^')) return fmt::format("{},{}", list, more);
  const std::string wanted = canonical_name(more);
  const auto on = split(wanted, ',');
  auto off = split(std::string_view(list).substr(1), ',');
  std::erase_if(off, [&](auto name) { return std::ranges::count(on, canonical_name(name)) > 0; });
  return off.empty() ? "ALL" : fmt::format("^{}", fmt::join(off, ","));
}

}  // namespace

NcclLog& NcclLog::of(const NcclLibrary& library) {
  static NcclLog& log = *new NcclLog(library.reset_log);
  [[maybe_unused]] static const int registered = std::atexit([] { log.drain(); });
  return log;
}

NcclLog::NcclLog(void (*reset)())
    : reset_(reset),
      user_level_text_(nccl_setting("NCCL_DEBUG")),
      user_subsystems_(nccl_setting("NCCL_DEBUG_SUBSYS")) {
  const std::string level = canonical_name(user_level_text_);
  if (level == "version") user_level_ = Level::Version;
  if (level == "warn") user_level_ = Level::Warn;
  if (level == "info" || level == "abort" || level == "trace") user_level_ = Level::Info;
  if (user_level_ < Level::Info) user_subsystems_ = kSetupSubsystems;
  if (user_subsystems_.empty()) user_subsystems_ = "INIT,BOOTSTRAP,ENV";
  if (const std::string path = nccl_setting("NCCL_DEBUG_FILE"); user_level_ >= Level::Warn && !path.empty()) {
    if (std::FILE* file = std::fopen(expanded(path).c_str(), "we")) user_file_ = file;
  }

  // NCCL opens its file afresh at each reset, which would empty anything but a pipe.
  std::array<int, 2> ends{};
  check_errno(pipe2(ends.data(), O_CLOEXEC) == 0, "cannot make a pipe for NCCL's log");
  pipe_ = ends[0];
  fcntl(pipe_, F_SETFL, O_NONBLOCK);
  setenv("NCCL_DEBUG_FILE", fmt::format("/proc/self/fd/{}", ends[1]).c_str(), /*overwrite=*/1);
  configure(reset_ == nullptr ? kSetupSubsystems : "");
  std::thread([this] {
    for (pollfd readable{pipe_, POLLIN, 0};; drain()) poll(&readable, 1, -1);
  }).detach();
}

// Both variables always exist, and replacing a value is safe beside threads that read others.
void NcclLog::configure(std::string_view subsystems) const {
  const char* level = subsystems.empty() ? "WARN" : "INFO";
  setenv("NCCL_DEBUG", user_level_ == Level::Info ? user_level_text_.c_str() : level, /*overwrite=*/1);
  setenv("NCCL_DEBUG_SUBSYS", with_subsystems(user_subsystems_, subsystems).c_str(), /*overwrite=*/1);
  if (reset_ != nullptr) reset_();
}

std::string NcclLog::during(std::string_view subsystems, const std::function<void()>& action) {
  const auto keep = [this](std::optional<std::string> next) {
    drain();
    const std::lock_guard lock(mutex_);
    return std::exchange(kept_, std::move(next)).value_or("");
  };
  const auto end = [&] {
    if (reset_ != nullptr) configure("");
    return keep(std::nullopt);
  };
  keep("");
  if (reset_ != nullptr) configure(subsystems);
  try {
    action();
  } catch (...) {
    end();
    throw;
  }
  return end();
}

bool NcclLog::user_wants(std::string_view line) const {
  const auto has = [&](std::string_view text) { return line.find(text) != std::string_view::npos; };
  if (user_level_ == Level::Info) return true;
  if (user_level_ == Level::None) return false;
  if (has("NCCL version")) return true;
  const bool as_user_set_it = !kept_ && reset_ != nullptr;
  return user_level_ == Level::Warn && (as_user_set_it || has("NCCL WARN"));
}

void NcclLog::drain() {
  const std::lock_guard lock(mutex_);
  std::array<char, 1 << 14> block;
  for (ssize_t bytes = 0; (bytes = read(pipe_, block.data(), block.size())) > 0;)
    unfinished_line_.append(block.data(), static_cast<size_t>(bytes));
  size_t start = 0;
  for (size_t end = 0; (end = unfinished_line_.find('\n', start)) != std::string::npos; start = end + 1) {
    const std::string_view line = std::string_view(unfinished_line_).substr(start, end + 1 - start);
    if (kept_) kept_->append(line);
    if (!user_wants(line)) continue;
    std::fwrite(line.data(), 1, line.size(), user_file_);
    std::fflush(user_file_);
  }
  unfinished_line_.erase(0, start);
}

}  // namespace ringside
