#include "bench/formats/replay/log_entry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "bench/formats/scan.hpp"
#include "bench/ops/collective/collective.hpp"

namespace ringside {
namespace {

constexpr uint64_t kMostLoggedRanks = 1 << 24;
constexpr uint64_t kLargestLoggedCount = uint64_t{1} << 40;

// In the order of NCCL's own numbers.
constexpr std::array kTypes{DataType::I8,  DataType::U8,   DataType::I32,     DataType::U32,
                            DataType::I64, DataType::U64,  DataType::F16,     DataType::F32,
                            DataType::F64, DataType::Bf16, DataType::Fp8E4m3, DataType::Fp8E5m2};
constexpr std::array kReductions{ReduceOp::Sum, ReduceOp::Prod, ReduceOp::Max, ReduceOp::Min, ReduceOp::Avg};

constexpr auto kCalls = std::to_array<std::pair<std::string_view, Op>>({
    {"AllReduce", Op::AllReduce},
    {"AllGather", Op::AllGather},
    {"ReduceScatter", Op::ReduceScatter},
    {"Broadcast", Op::Broadcast},
    {"Reduce", Op::Reduce},
    {"AlltoAll", Op::AllToAll},
    {"AllToAll", Op::AllToAll},
    {"Gather", Op::Gather},
    {"Scatter", Op::Scatter},
    {"Send", Op::SendRecv},
    {"Recv", Op::SendRecv},
});

// Reads labelled numbers from the front of a message. After the first that is not there, it reads zeros.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool whole() const { return whole_; }

  bool skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  uint64_t number(std::string_view label, uint64_t most = UINT64_MAX, int base = 10) {
    uint64_t value = 0;
    expect(label);
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, base);
    whole_ = whole_ && error == std::errc{} && value <= most;
    rest_.remove_prefix(end - rest_.data());
    return whole_ ? value : 0;
  }

  uint64_t pointer(std::string_view label) {
    expect(label);
    return skip("(nil)") ? 0 : number("0x", UINT64_MAX, 16);
  }

  void expect(std::string_view text) { whole_ = whole_ && skip(text); }

 private:
  std::string_view rest_;
  bool whole_ = true;
};

// The word that follows `label`, wherever that is.
std::string_view word_after(std::string_view text, std::string_view label) {
  return up_to(text_after(text, label), " ");
}

std::optional<int> small_number_after(std::string_view text, std::string_view label) {
  Cursor cursor(word_after(text, label));
  const auto value = static_cast<int>(cursor.number("", kMostLoggedRanks));
  return cursor.whole() ? std::optional(value) : std::nullopt;
}

// RCCL puts the name of the library that took the call in front.
std::optional<Op> op_named(std::string_view name) {
  for (const std::string_view prefix : {"mscclpp_nccl", "mscclFunc"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  const auto found = std::ranges::find_if(kCalls, [&](const auto& known) { return known.first == name; });
  return found == kCalls.end() ? std::nullopt : std::optional(found->second);
}

// In place, one buffer is the other or lies within it.
bool is_in_place(const LoggedCall& call, uint64_t send, uint64_t receive, int ranks) {
  if (send == 0 || receive == 0 || call.op == Op::SendRecv || call.op == Op::AllToAll) return false;
  const uint64_t all_bytes = static_cast<uint64_t>(call.count) * size_of(call.dtype) * ranks;
  if (call.op == Op::AllGather || call.op == Op::Gather) return send - receive < all_bytes;
  if (call.op == Op::ReduceScatter || call.op == Op::Scatter) return receive - send < all_bytes;
  return send == receive;
}

// Takes "`before`digits" off the end.
std::optional<uint64_t> take_last_number(std::string_view& text, std::string_view before,
                                         uint64_t most = INT32_MAX) {
  size_t start = text.size();
  while (start > 0 && std::isdigit(static_cast<unsigned char>(text[start - 1])) != 0) --start;
  Cursor digits(text.substr(start));
  const uint64_t value = digits.number("", most);
  text = text.substr(0, start);
  if (!digits.whole() || !text.ends_with(before)) return {};
  text.remove_suffix(before.size());
  return value;
}

}  // namespace

std::optional<LogSource> parse_source(std::string_view before) {
  if (!before.ends_with(']')) take_last_number(before, " ", UINT64_MAX);  // an older RCCL's timestamp
  if (!before.ends_with(']')) return {};
  before.remove_suffix(1);
  const auto device = take_last_number(before, " [");
  const auto thread = take_last_number(before, ":");
  const auto pid = take_last_number(before, ":");
  const auto in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  const auto start =
      static_cast<size_t>(before.rend() - std::find_if_not(before.rbegin(), before.rend(), in_name));
  if (!device || !thread || !pid || start == before.size()) return {};
  const std::string_view tag = trim(before.substr(0, start));
  const bool after_tag = !tag.empty() && contains(":])>", tag.back()) && !contains(before, kInfoMark);
  return LogSource{before.substr(start), static_cast<int64_t>(*pid), static_cast<int>(*device),
                   start == 0 || after_tag};
}

bool looks_like_call(std::string_view text) {
  return contains(text, ": opCount") || contains(text, " [nranks=");
}

std::optional<CallEntry> parse_call(std::string_view message) {
  CallEntry entry{up_to(message, ": ")};
  Cursor cursor(message.substr(entry.name.size()));
  cursor.number(": opCount ", UINT64_MAX, 16);
  if (!cursor.whole()) return {};
  const uint64_t send = cursor.pointer(" sendbuff ");
  const uint64_t receive = cursor.pointer(" recvbuff ");
  if (cursor.skip(" acc ")) cursor.pointer("");
  const uint64_t count = cursor.number(" count ", kLargestLoggedCount);
  const uint64_t type = cursor.number(" datatype ");
  cursor.expect(" op ");
  const bool negative = cursor.skip("-");  // a reduction of the job's own is any int
  const uint64_t reduction = cursor.number("");
  const auto root = static_cast<int>(cursor.number(" root ", kMostLoggedRanks));
  entry.comm = cursor.pointer(" comm ");
  entry.ranks = static_cast<int>(cursor.number(" [nranks=", kMostLoggedRanks));
  cursor.expect("]");
  if (!cursor.whole() || root >= entry.ranks || count > kLargestLoggedCount / entry.ranks) return {};
  const std::string_view tail = message.substr(message.find(']'));
  entry.text = message.substr(0, message.size() - tail.size());
  entry.stands_for_others = contains(tail, "[repeated ");
  entry.rank = small_number_after(tail, " globalrank ");
  if (entry.rank >= entry.ranks) entry.rank.reset();

  const std::optional<Op> op = op_named(entry.name);
  if (!op || type >= kTypes.size()) return entry;
  LoggedCall call{.op = *op,
                  .receives = entry.name.ends_with("Recv"),
                  .dtype = kTypes[type],
                  .count = static_cast<int64_t>(count)};
  entry.own_reduction = reduces(*op) && (negative || reduction >= kReductions.size());
  if (reduces(*op) && !entry.own_reduction) call.reduce_op = kReductions[reduction];
  if (has_root(*op) || *op == Op::SendRecv) call.root = root;
  call.in_place = is_in_place(call, send, receive, entry.ranks);
  entry.call = call;
  return entry;
}

std::optional<CommEntry> parse_comm(std::string_view message) {
  const size_t start = message.find("comm 0x");
  if (start == kNone || (!contains(message, " COMPLETE") && !contains(message, "Init START"))) return {};
  Cursor cursor(message.substr(start));
  CommEntry entry{cursor.pointer("comm ")};
  entry.rank = static_cast<int>(cursor.number(" rank ", kMostLoggedRanks));
  entry.ranks = static_cast<int>(cursor.number(" nranks ", kMostLoggedRanks));
  if (!cursor.whole() || entry.rank >= entry.ranks) return {};
  entry.device = small_number_after(message, " cudaDev ");
  entry.ends = contains(message, "Destroy COMPLETE") || contains(message, "Abort COMPLETE");
  entry.id = word_after(message, " commId ");
  Cursor parent(word_after(message, " parent "));
  const uint64_t parent_comm = parent.pointer("");
  if (parent.whole()) {
    entry.parent = parent_comm;
    entry.split = fmt::format("split {}{} color {}", word_after(message, " splitCount "),
                              word_after(message, " childCount "), word_after(message, " color "));
  }
  return entry;
}

}  // namespace ringside
