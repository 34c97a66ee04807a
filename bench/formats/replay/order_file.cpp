#include "bench/formats/replay/replay_files.hpp"

#include <fmt/format.h>

#include <set>

#include "bench/formats/json.hpp"
#include "bench/model/errors.hpp"
#include "bench/ops/collective/collective.hpp"
#include "kernels/portable.hpp"

namespace ringside {
namespace {

constexpr int64_t kVersion = 1;
constexpr int64_t kMostRanks = 1 << 24;
constexpr int64_t kLargestCount = int64_t{1} << 40;

std::string step_to_json(const OrderStep& step) {
  std::string text = fmt::format(R"({{"communicator": {}, "op": "{}")", step.communicator, name_of(step.op));
  if (step.op == Op::SendRecv) {
    std::vector<std::string> transfers;
    for (const Transfer& t : step.transfers)
      transfers.push_back(fmt::format("[{}, {}, {}]", t.from, t.to, t.bytes));
    return fmt::format(R"({}, "transfers": [{}]}})", text, fmt::join(transfers, ", "));
  }
  text += fmt::format(R"(, "count": {}, "dtype": "{}")", step.count, name_of(step.dtype));
  if (reduces(step.op)) text += fmt::format(R"(, "reduce_op": "{}")", name_of(step.reduce_op));
  if (has_root(step.op)) text += fmt::format(R"(, "root": {})", step.root);
  return text + (step.in_place ? R"(, "in_place": true})" : "}");
}

const Json& member(const Json& object, const char* name) {
  if (!object.is_object() || !object.contains(name)) throw InputError("'{}' is missing", name);
  return object[name];
}

const Json& list(const Json& object, const char* name) {
  const Json& value = member(object, name);
  if (!value.is_array() || value.empty()) throw InputError("'{}' must be a list with something in it", name);
  return value;
}

int64_t whole(const Json& value, std::string_view what, int64_t most) {
  if (!value.is_number_unsigned() || value.get<uint64_t>() > static_cast<uint64_t>(most))
    throw InputError("{} is {}, not a whole number from 0 to {}", what, dump_json(value).substr(0, 40), most);
  return value.get<int64_t>();
}

int rank_among(const Json& value, std::string_view what, size_t ranks) {
  return static_cast<int>(whole(value, what, static_cast<int64_t>(ranks) - 1));
}

template <class Enum>
Enum named(const Json& object, const char* name, std::span<const std::string_view> names = kNames<Enum>) {
  const Json& value = member(object, name);
  return static_cast<Enum>(
      index_of_name(name, value.is_string() ? value.get<std::string>() : dump_json(value), names));
}

std::vector<int> read_communicator(const Json& given, int ranks) {
  if (!given.is_array() || given.empty()) throw InputError("a communicator is a list of ranks");
  std::vector<int> members;
  for (const Json& rank : given) members.push_back(rank_among(rank, "a rank", ranks));
  if (std::set(members.begin(), members.end()).size() < members.size())
    throw InputError("a rank is in it twice");
  return members;
}

OrderStep read_step(const Json& given, const std::vector<std::vector<int>>& communicators) {
  constexpr auto kKeys =
      name_list("communicator", "op", "transfers", "count", "dtype", "reduce_op", "root", "in_place");
  OrderStep step;
  step.communicator = rank_among(member(given, "communicator"), "the communicator", communicators.size());
  for (const auto& item : given.items()) {
    if (item.key() != kKeys[index_of_name("key", item.key(), kKeys)])
      throw InputError("write the key '{}' in lower case", item.key());
  }
  const size_t ranks = communicators[step.communicator].size();
  step.op = named<Op>(given, "op", op_names());
  if (step.op == Op::AllToAllV || step.op > Op::SendRecv)
    throw InputError("a step cannot be {}", name_of(step.op));
  if (step.op == Op::SendRecv) {
    for (const Json& t : list(given, "transfers")) {
      if (!t.is_array() || t.size() != 3) throw InputError("a transfer is [from, to, bytes]");
      step.transfers.push_back({rank_among(t[0], "a sender", ranks), rank_among(t[1], "a receiver", ranks),
                                whole(t[2], "a transfer's size", kLargestCount)});
    }
    return step;
  }
  step.count = whole(member(given, "count"), "the count", kLargestCount / static_cast<int64_t>(ranks));
  step.dtype = named<DataType>(given, "dtype");
  if (reduces(step.op)) step.reduce_op = named<ReduceOp>(given, "reduce_op");
  if (has_root(step.op)) step.root = rank_among(member(given, "root"), "the root", ranks);
  const Json in_place = given.value("in_place", Json(false));
  if (!in_place.is_boolean()) throw InputError("'in_place' must be true or false");
  step.in_place = in_place.get<bool>();
  return step;
}

}  // namespace

std::string order_to_json(const CallOrder& order) {
  std::vector<std::string> communicators;
  for (const std::vector<int>& members : order.communicators)
    communicators.push_back(fmt::format("[{}]", fmt::join(members, ", ")));
  std::vector<std::string> steps;
  for (const OrderStep& step : order.steps) steps.push_back(step_to_json(step));
  return fmt::format(
      "{{\n\"schema\": {},\n\"ranks\": {},\n\"communicators\": [\n{}\n],\n\"steps\": [\n{}\n]\n}}\n",
      kVersion, order.ranks, fmt::join(communicators, ",\n"), fmt::join(steps, ",\n"));
}

CallOrder order_from_json(std::string_view text, std::string_view source) {
  const Json json = parse_json(text, source);
  CallOrder order;
  std::string place;
  try {
    if (member(json, "schema") != kVersion)
      throw InputError("this release reads orders of schema {}", kVersion);
    order.ranks = static_cast<int>(whole(member(json, "ranks"), "'ranks'", kMostRanks));
    if (order.ranks == 0) throw InputError("'ranks' is 0");
    const Json& steps = list(json, "steps");
    if (steps.size() > kMostSteps) throw InputError("there are over {} steps", kMostSteps);
    for (const Json& members : list(json, "communicators")) {
      place = fmt::format("communicators[{}]: ", order.communicators.size());
      order.communicators.push_back(read_communicator(members, order.ranks));
    }
    for (const Json& step : steps) {
      place = fmt::format("steps[{}]: ", order.steps.size());
      order.steps.push_back(read_step(step, order.communicators));
    }
  } catch (const InputError& error) {
    throw InputError("{}: {}{}", source, place, error.what());
  }
  uint64_t hash = 0;
  for (const char c : order_to_json(order)) hash = kernels::mix(hash, static_cast<uint8_t>(c));
  order.digest = fmt::format("{:012x}", hash >> 16);
  return order;
}

}  // namespace ringside
