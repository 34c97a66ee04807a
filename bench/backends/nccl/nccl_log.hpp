// NCCL's log, which alone tells what it chose and which plugins it loaded.
//
// It goes through a pipe. What the user's NCCL_DEBUG asks for is passed on as it comes, to where NCCL would
// have written it. A line for each call would slow the launching thread, so more is on only for a moment.
#pragma once

#include <cstdio>
#include <functional>
#include <mutex>
#include <optional>

#include "bench/backends/nccl/nccl_library.hpp"

namespace ringside {

inline constexpr std::string_view kSetupSubsystems = "INIT,ENV";  // which log nothing for a call

class NcclLog {
 public:
  // The first call must come before NCCL has logged anything. The log lasts as long as the process.
  static NcclLog& of(const NcclLibrary& library);

  // What NCCL logs while `action` runs, with these subsystems on too. Before 2.24 NCCL reads its settings
  // only once, and there INIT and ENV are always on, and no others can be.
  std::string during(std::string_view subsystems, const std::function<void()>& action);

 private:
  enum class Level : uint8_t { None, Version, Warn, Info };

  explicit NcclLog(void (*reset)());
  void configure(std::string_view subsystems) const;
  void drain();
  [[nodiscard]] bool user_wants(std::string_view line) const;

  void (*reset_)();
  std::string user_level_text_;
  Level user_level_ = Level::None;
  std::string user_subsystems_;
  std::FILE* user_file_ = stdout;
  int pipe_ = -1;

  std::mutex mutex_;
  std::string unfinished_line_;
  std::optional<std::string> kept_;  // present during `during`
};

}  // namespace ringside
