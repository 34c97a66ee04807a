// One message of NCCL's or RCCL's INFO log.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bench/model/job_log.hpp"

namespace ringside {

inline constexpr std::string_view kInfoMark = " NCCL INFO ";

// From "host:pid:tid [device]". Text that was written just before it may cling to the front of the host.
struct LogSource {
  std::string_view host;
  int64_t pid = 0;
  int device = 0;
  bool starts_cleanly = false;  // nothing can cling to it
};

// `before` is the line as far as the mark.
std::optional<LogSource> parse_source(std::string_view before);

struct CallEntry {
  std::string_view name;
  std::string_view text;           // as far as its ranks
  std::optional<LoggedCall> call;  // absent where the name or the type is not one that Ringside has
  bool own_reduction = false;
  bool stands_for_others = false;  // Ray has dropped the lines that were like it
  uint64_t comm = 0;
  int ranks = 0;
  std::optional<int> rank;  // RCCL gives it
};

// Whether the text is a call's message, or a piece of one.
bool looks_like_call(std::string_view text);

// `message` follows the mark. Absent where it is torn.
std::optional<CallEntry> parse_call(std::string_view message);

struct CommEntry {
  uint64_t comm = 0;
  int rank = 0;
  int ranks = 0;
  std::optional<int> device;
  std::optional<uint64_t> parent;
  std::string id;
  std::string split;  // how it came from its parent
  bool ends = false;  // it was destroyed, rather than made
};

// Absent unless the message is a whole one about making or destroying a communicator.
std::optional<CommEntry> parse_comm(std::string_view message);

}  // namespace ringside
