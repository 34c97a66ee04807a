#include "bench/formats/torch/torch_calls.hpp"

#include <algorithm>

#include "bench/formats/scan.hpp"
#include "bench/ops/collective/collective.hpp"

namespace ringside {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 40;
constexpr size_t kLongestName = 60;

// By how the name begins once its underscores are gone, which covers forms such as _allgather_base,
// reduce_scatter_tensor_coalesced and all_to_allv. The first that fits wins.
constexpr auto kCalls = std::to_array<std::pair<std::string_view, Op>>({
    {"allreduce", Op::AllReduce},
    {"allgather", Op::AllGather},
    {"reducescatter", Op::ReduceScatter},
    {"alltoall", Op::AllToAll},
    {"broadcast", Op::Broadcast},
    {"reduce", Op::Reduce},
    {"gather", Op::Gather},
    {"scatter", Op::Scatter},
    {"send", Op::SendRecv},
    {"recv", Op::SendRecv},
});

constexpr auto kTypes = std::to_array<std::pair<std::string_view, DataType>>({
    {"Float", DataType::F32},
    {"Double", DataType::F64},
    {"Half", DataType::F16},
    {"BFloat16", DataType::Bf16},
    {"Float8_e4m3fn", DataType::Fp8E4m3},
    {"Float8_e5m2", DataType::Fp8E5m2},
    {"Char", DataType::I8},
    {"Byte", DataType::U8},
    {"Bool", DataType::U8},
    {"Int", DataType::I32},
    {"Long", DataType::I64},
});

std::optional<Op> op_named(std::string_view name) {
  std::string bare = canonical_name(name);
  std::erase(bare, '_');
  const auto found =
      std::ranges::find_if(kCalls, [&](const auto& known) { return bare.starts_with(known.first); });
  return found == kCalls.end() ? std::nullopt : std::optional(found->second);
}

// "[0, 8, 16]". PyTorch cuts a list of over 30 to "[0, 8, ..., 1016]", whose gap is absent here.
std::vector<std::optional<int64_t>> items_of(std::string_view list) {
  std::vector<std::optional<int64_t>> items;
  const std::string_view inside = up_to(text_after(list, "["), "]");
  if (trim(inside).empty()) return items;
  for (const std::string_view item : split(inside, ',')) items.push_back(bare_number<int64_t>(trim(item)));
  return items;
}

// A list that was cut is filled in where what remains of it goes in even steps.
std::vector<int> members_of(std::string_view list, int size) {
  const std::vector<std::optional<int64_t>> items = items_of(list);
  std::vector<int> members;
  for (const std::optional<int64_t>& item : items) {
    if (item && (*item < 0 || *item >= kMostTracedRanks)) return {};
    if (item) members.push_back(static_cast<int>(*item));
  }
  if (members.size() == items.size()) return std::ssize(members) == size ? members : std::vector<int>();
  if (members.size() < 3) return {};
  const int64_t stride = members[1] - members[0];
  if (stride <= 0 || members[0] + stride * (size - 1) != members.back()) return {};
  std::vector<int> whole;
  for (int64_t i = 0; i < size; ++i) whole.push_back(static_cast<int>(members[0] + stride * i));
  members.pop_back();
  return members.size() < whole.size() && std::equal(members.begin(), members.end(), whole.begin())
             ? whole
             : std::vector<int>();
}

// As NCCL is told it.
int64_t count_of(Op op, const TraceEvent& event, int ranks) {
  const int64_t in = whole_in_trace(event.in_elements, "In msg nelems", kMostElements);
  const int64_t out = whole_in_trace(event.out_elements, "Out msg nelems", kMostElements);
  if (op == Op::ReduceScatter || op == Op::Scatter) return out;
  if (op == Op::AllToAll) return (in + ranks / 2) / ranks;
  return op == Op::SendRecv ? std::max(in, out) : in;
}

}  // namespace

int64_t whole_in_trace(const std::optional<double>& value, std::string_view what, int64_t most) {
  const double number = value.value_or(0);
  if (number < 0 || number > static_cast<double>(most) || number != std::floor(number))
    throw InputError("'{}' is {}, and not a whole number from 0 to {}", what, number, most);
  return static_cast<int64_t>(number);
}

bool is_nccl_kernel(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(5);
  return name.starts_with("nccl") || name.starts_with("rccl");
}

bool is_communication(const TraceEvent& event) {
  constexpr auto kIdle = name_list("", "wait", "init", "split", "coalesced");
  return std::ranges::count(kIdle, event.collective) == 0 && event.group_size > 0 && event.in_elements;
}

TracedGroup group_of(const TraceEvent& event) {
  const auto size = static_cast<int>(whole_in_trace(event.group_size, "Group size", kMostTracedRanks));
  return {event.group_name.substr(0, kLongestName), size, members_of(event.group_ranks, size)};
}

TracedCall call_of(const TraceEvent& event) {
  // PyTorch's barrier is an all-reduce of one element.
  if (event.collective == "barrier") return {"all_reduce", {}, LoggedCall{.in_place = true, .count = 1}};
  const std::optional<Op> op = op_named(event.collective);
  const auto type =
      std::ranges::find_if(kTypes, [&](const auto& known) { return known.first == event.dtype; });
  if (!op || type == kTypes.end()) return {(event.collective + " of " + event.dtype).substr(0, kLongestName)};
  const auto ranks = static_cast<int>(whole_in_trace(event.group_size, "Group size", kMostTracedRanks));
  LoggedCall call{.op = *op,
                  .receives = event.collective == "recv",
                  .dtype = type->second,
                  .in_place = op == Op::AllReduce || op == Op::Broadcast || op == Op::Reduce,
                  .count = count_of(*op, event, ranks)};
  if (call.count > kMostElements / ranks) throw InputError("a call has over {} elements", kMostElements);
  const bool names_rank = event.rank >= 0 && event.rank < ranks;
  if (names_rank && (has_root(*op) || op == Op::SendRecv))
    call.root = static_cast<int>(event.rank.value_or(0));
  std::vector<std::optional<int64_t>> splits = items_of(event.in_splits);
  std::erase(splits, std::nullopt);
  return {.name = std::string(name_of(*op)),
          .call = call,
          .is_uneven =
              op == Op::AllToAll && std::ranges::adjacent_find(splits, std::not_equal_to()) != splits.end(),
          .has_peer = op == Op::SendRecv && names_rank};
}

TracedCall call_named_by(std::string_view kernel) {
  const std::optional<Op> op = op_named(text_after(kernel, "Kernel_"));
  return {std::string(op ? name_of(*op) : up_to(kernel, "(<").substr(0, kLongestName))};
}

}  // namespace ringside
