#include "bench/model/axes.hpp"

#include <fmt/core.h>

#include <numeric>
#include <type_traits>

#include "bench/model/call_order.hpp"
#include "bench/model/environment.hpp"
#include "bench/model/errors.hpp"
#include "bench/model/patterns.hpp"

namespace ringside {
namespace {

using InId = Axis::InId;
using Type = Axis::Type;

constexpr int64_t kLargestSize = int64_t{1} << 40;
constexpr int64_t kMostCalls = 10'000'000;
constexpr int64_t kMostExperts = 1024;

bool always(const Case& /*c*/) { return true; }
bool is_expert(const Case& c) { return c.op == Op::ExpertParallel; }
bool has_data(const Case& c) {
  return c.op != Op::ExpertParallel && c.op != Op::Barrier && c.op != Op::Replay;
}
bool has_size(const Case& c) { return has_data(c) && !c.traffic.matrix; }
bool is_grouped(const Case& c) { return c.group.kind != Grouping::Kind::All; }

// The part of a declaration that every kind of axis has.
struct Heading {
  std::string_view name;
  std::string_view help;
  Axis::Applies applies = always;
  InId in_id = InId::IfChanged;
};

// An axis over one member of a case or of its model. `read` turns text into it, and `show` back.
template <class Owner, class T, class Read, class Show>
Axis member_axis(const Heading& heading, Type type, T Owner::*member, Read read, Show show) {
  const auto field = [member](auto& c) -> auto& {
    if constexpr (std::is_same_v<Owner, ModelShape>) {
      return c.model.*member;
    } else {
      return c.*member;
    }
  };
  const auto parse = [field, read](std::string_view text, AxisFiles& files) -> Setter {
    return [field, value = read(text, files)](Case& c) { field(c) = value; };
  };
  const auto get = [field, show](const Case& c) -> Value { return show(field(c)); };
  return {heading.name, heading.help, type, heading.in_id, heading.applies, {}, parse, get};
}

template <class Enum>
Axis choice(const Heading& heading, Enum Case::*member) {
  Axis axis = member_axis(
      heading, Type::Choice, member,
      [name = heading.name](std::string_view text, AxisFiles&) { return parse_enum<Enum>(name, text); },
      [](Enum value) { return std::string(name_of(value)); });
  axis.choices = kNames<Enum>;
  return axis;
}

Axis toggle(const Heading& heading, bool Case::*member) {
  static constexpr auto kSwitch = name_list("false", "true");
  return member_axis(
      heading, Type::Switch, member,
      [](std::string_view text, AxisFiles&) { return index_of_name("value", text, kSwitch) == 1; },
      [](bool value) { return value; });
}

template <class T>
T within(T value, T least, T most) {
  if (value < least || value > most)
    throw InputError(fmt::format("{} is not from {} to {}", value, least, most));
  return value;
}

template <class Owner, class T>
Axis whole(const Heading& heading, T Owner::*member, int64_t least, int64_t most) {
  return member_axis(
      heading, Type::Whole, member,
      [=](std::string_view text, AxisFiles&) {
        return static_cast<T>(within(parse_quantity(text), least, most));
      },
      [](T value) { return static_cast<int64_t>(value); });
}

Axis real(const Heading& heading, double Case::*member, double most) {
  return member_axis(
      heading, Type::Real, member,
      [=](std::string_view text, AxisFiles&) { return within(parse_number(text), 0.0, most); },
      [](double value) { return value; });
}

template <class T, class Read>
Axis pattern(const Heading& heading, T Case::*member, Read read) {
  return member_axis(heading, Type::Text, member, read, [](const T& value) { return describe(value); });
}

// Groups may differ in size and each rounds for itself, so a grouped case keeps the size that was asked for.
Axis size_axis() {
  Axis axis = whole({"size", "bytes, rounded by nccl-tests' rule", has_size, InId::Leading},
                    &Case::size_bytes, 0, kLargestSize);
  axis.get = [](const Case& c) -> Value {
    return is_grouped(c) && !c.count && !c.traffic.matrix ? c.size_bytes : extent_of(c, c.ranks).size_bytes;
  };
  return axis;
}

Axis count_axis() {
  Axis axis = member_axis(
      {"count", "in place of size: the library call's own element count, never rounded", has_size,
       InId::Leading},
      Type::Whole, &Case::count,
      [](std::string_view text, AxisFiles&) {
        return within<int64_t>(parse_quantity(text), 0, kLargestSize);
      },
      [](const auto&) { return false; });
  axis.get = [](const Case& c) -> Value { return extent_of(c, c.ranks).count; };
  return axis;
}

Axis model_axis() {
  Axis axis = member_axis(
      {"model", "a built-in model's name, or the path of a Hugging Face config.json", is_expert, InId::Never},
      Type::Text, &Case::model, parse_model, [](const auto&) { return false; });
  axis.get = nullptr;
  return axis;
}

// The least count from `least` up that divides among the ranks, and among the model's groups too if that is
// within the limit. Where there is none it is `least`, and the case is skipped. It is `least` too where the
// ranks run in groups, whose size need not be known yet.
int experts_that_divide(int least, const Case& c) {
  if (is_grouped(c)) return least;
  for (const int64_t step : {std::lcm<int64_t, int64_t>(c.ranks, c.model.groups), int64_t{c.ranks}}) {
    if (const int64_t experts = (least + step - 1) / step * step; experts <= kMostExperts)
      return static_cast<int>(experts);
  }
  return least;
}

Axis experts_axis() {
  Axis axis =
      whole({"experts", "routed experts, over all ranks; N+ rounds up until they divide among the ranks",
             is_expert, InId::Leading},
            &ModelShape::experts, 1, kMostExperts);
  axis.parse = [exactly = axis.parse](std::string_view text, AxisFiles& files) -> Setter {
    if (!text.ends_with('+')) return exactly(text, files);
    return [set = exactly(text.substr(0, text.size() - 1), files)](Case& c) {
      set(c);
      c.model.experts = experts_that_divide(c.model.experts, c);
    };
  };
  return axis;
}

// This order is that of a case id, and of expansion, where the size varies fastest. New axes go where they
// belong, but the axes that are here never change places.
std::vector<Axis> declare_axes() {
  return {
      choice({"op", "the operation", always, InId::Leading}, &Case::op),
      choice({"backend", "what carries it out", always, InId::Leading}, &Case::backend),
      choice({"memory", "where the buffers are", always, InId::Leading}, &Case::memory),
      member_axis(
          {"plugin", "the path of a backend's shared library",
           [](const Case& c) { return c.backend == BackendKind::Plugin; }},
          Type::Text, &Case::plugin,
          [](std::string_view text, AxisFiles& files) { return files.locate(std::string(text)); },
          plugin_name),
      pattern({"group", "ranks that run together: all, host, local_rank, stride:N or block:N",
               [](const Case& c) { return c.op != Op::Replay; }},
              &Case::group, [](std::string_view text, AxisFiles&) { return parse_grouping(text); }),
      toggle({"registered", "register the buffers with NCCL",
              [](const Case& c) { return c.backend == BackendKind::Nccl; }},
             &Case::registered),
      choice({"registration", "as symmetric windows, or as each rank's own buffers",
              [](const Case& c) { return c.registered; }},
             &Case::registration),
      whole({"blocks", "thread blocks that a rank may use; 0 is its share of the SMs", runs_on_gpu},
            &Case::blocks, 0, 1024),
      choice({"dtype", "the element type", has_data}, &Case::dtype),
      choice({"reduce_op", "the reduction", [](const Case& c) { return reduces(c.op); }}, &Case::reduce_op),
      whole({"root", "the root's rank within its group", [](const Case& c) { return has_root(c.op); }},
            &Case::root, 0, 1 << 24),
      toggle({"in_place", "input and output share a buffer", has_data}, &Case::in_place),
      toggle({"aliased", "exchange in place with no copy, as nccl-tests does; only damaged data then shows",
              [](const Case& c) { return c.in_place && can_be_aliased(c); }},
             &Case::aliased),
      pattern({"traffic", "uniform, skew:EXPONENT, or the path of a matrix of bytes",
               [](const Case& c) { return c.op == Op::AllToAllV; }},
              &Case::traffic, parse_traffic),
      member_axis(
          {"order", "the path of a job's calls, from 'ringside replay --ordered'",
           [](const Case& c) { return c.op == Op::Replay; }},
          Type::Text, &Case::order,
          [](std::string_view text, AxisFiles& files) { return files.order(std::string(text)); },
          [](const auto& order) { return order ? order->digest : std::string(); }),
      model_axis(),
      whole({"hidden", "channels in a token, a multiple of 8", is_expert, InId::Leading}, &ModelShape::hidden,
            8, 1 << 17),
      experts_axis(),
      whole({"top_k", "experts that a token chooses", is_expert, InId::Leading}, &ModelShape::top_k, 1, 32),
      choice({"layout", "how dispatched rows are arranged", is_expert}, &Case::layout),
      choice({"dispatch_dtype", "the type in which tokens are dispatched", is_expert}, &Case::dispatch_dtype),
      choice({"scales", "how FP8 scales are chosen",
              [](const Case& c) { return is_expert(c) && c.dispatch_dtype == DispatchType::Fp8E4m3; }},
             &Case::scales),
      choice({"combine", "whether a rank sums its experts' rows before they travel (expert_major)",
              [](const Case& c) { return is_expert(c) && c.layout == ExpertLayout::ExpertMajor; }},
             &Case::combine),
      pattern({"routing",
               "uniform, group_limited, zipf:EXPONENT, hot_rank:FACTOR, or the path of recorded loads; a "
               "named model brings its own",
               is_expert},
              &Case::routing, parse_routing),
      real({"masked", "the share of top-k slots that are masked", is_expert}, &Case::masked, 1),
      choice({"token_spread", "ramp runs from no tokens on rank 0 to all on the last rank", is_expert},
             &Case::token_spread),
      whole({"seed", "seeds the routing or the skew",
             [](const Case& c) {
               return is_expert(c) || (c.op == Op::AllToAllV && !c.traffic.matrix && c.traffic.skew != 0);
             }},
            &Case::seed, 0, int64_t{1} << 53),
      choice({"mode", "time calls one by one, or back to back"}, &Case::mode),
      choice({"cache", "cold evicts the buffers from the cache before each call"}, &Case::cache),
      whole({"fused", "calls that NCCL gets as one group",
             [](const Case& c) {
               return c.backend == BackendKind::Nccl && c.mode == Mode::Throughput && has_data(c);
             }},
            &Case::fused, 1, 1024),
      toggle({"graph", "replay through a CUDA graph"}, &Case::graph),
      choice(
          {"algorithm", "auto times the candidates and takes the fastest",
           [](const Case& c) { return c.backend == BackendKind::Peer || (runs_on_gpu(c) && is_expert(c)); }},
          &Case::algorithm),
      choice({"timer", "the clock; mpi is always timed by the host's"}, &Case::timer),
      whole({"cycle", "a number that only tells repeats of one case apart"}, &Case::cycle, 0, 1'000'000),
      whole({"warmup", "untimed calls before the samples", always, InId::Never}, &Case::warmup, 0,
            kMostCalls),
      whole({"iterations", "samples; with precision, the samples between two decisions", always, InId::Never},
            &Case::iterations, 1, kMostCalls),
      whole({"batch", "calls in a throughput sample",
             [](const Case& c) { return c.mode == Mode::Throughput; }, InId::Never},
            &Case::batch, 1, 100'000),
      real({"precision", "sample until the median's 95% interval is within this share of it; 0 is off",
            always, InId::Never},
           &Case::precision, 1),
      real({"max_seconds", "stop sampling after this long, precise enough or not",
            [](const Case& c) { return c.precision > 0; }, InId::Never},
           &Case::max_seconds, 86400),
      real({"calls", "the case's weight in a job's total: how often a rank makes this call", always,
            InId::Never},
           &Case::calls, 1e15),
      member_axis(
          {"env", "variables for a job of its own, as NAME=VALUE+NAME=VALUE; see 'ringside launch'"},
          Type::Text, &Case::environment,
          [](std::string_view text, AxisFiles&) {
            return std::make_shared<const Environment>(parse_environment(text));
          },
          [](const auto& given) { return given ? given->label : std::string(kDefaultEnvironment); }),
      whole({"tokens", "tokens on each rank", is_expert, InId::Leading}, &Case::tokens, 1, 8192),
      size_axis(),
      count_axis(),
  };
}

}  // namespace

std::span<const Axis> axes() {
  static const std::vector<Axis> all = declare_axes();
  return all;
}

const Axis& find_axis(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Axis& axis : axes()) {
    if (axis.name == name) return axis;
    names.push_back(axis.name);
  }
  return axes()[index_of_name("axis", name, names)];
}

std::string case_id(const Case& c) {
  static const Case defaults;
  std::string id =
      fmt::format("{}/{}/{}/ranks={}", name_of(c.op), name_of(c.backend), name_of(c.memory), c.ranks);
  if (is_expert(c)) {
    id += fmt::format("/tokens={}/hidden={}/experts={}/top_k={}", c.tokens, c.model.hidden, c.model.experts,
                      c.model.top_k);
  } else if (has_size(c) && is_grouped(c)) {
    id += c.count ? fmt::format("/count={}", *c.count) : fmt::format("/size={}", c.size_bytes);
  } else if (has_data(c)) {
    id += fmt::format("/size={}", extent_of(c, c.ranks).size_bytes);
  }
  for (const Axis& axis : axes()) {
    if (axis.in_id != InId::IfChanged || !axis.applies(c)) continue;
    if (axis.name == "timer" && !runs_on_gpu(c)) continue;  // the host clock, whatever was asked for
    const Value value = axis.get(c);
    if (value != axis.get(defaults)) id += fmt::format("/{}={}", axis.name, to_text(value));
  }
  return id;
}

Fields case_params(const Case& c) {
  Fields params{{"ranks", int64_t{c.ranks}}};
  for (const Axis& axis : axes()) {
    bool reported = axis.get && axis.applies(c);
    if (axis.name == "size") reported = !is_expert(c) && c.op != Op::Replay && !(is_grouped(c) && c.count);
    if (axis.name == "count" && is_grouped(c)) reported = reported && c.count;
    if (axis.name == "calls") reported = c.calls > 0;
    if (axis.name == "env") reported = c.environment != nullptr;
    if (reported) params.emplace_back(axis.param(), axis.get(c));
  }
  return params;
}

}  // namespace ringside
