// The axes that belong to no one family of operations.
#include "bench/model/environment.hpp"
#include "bench/ops/backend_table.hpp"
#include "bench/ops/declare_axis.hpp"
#include "bench/ops/gemm.hpp"

namespace ringside {
namespace {

constexpr int64_t kMostCalls = 10'000'000;
constexpr auto kGroupings = name_list("all", "host", "local_rank", "stride", "block", "listed");

Axis::Test op_takes(bool SharedAxes::*axis) {
  return [axis](const Case& c) { return op_type(c.op).shared(c).*axis; };
}

Axis::Test backend_takes(bool BackendType::*axis) {
  return [axis](const Case& c) { return backend_type(c.backend).*axis; };
}

// Groups may differ in size and each rounds for itself, so a grouped case keeps what was asked for.
bool keeps_what_was_asked(const Case& c) { return c.is_grouped() && op_type(c.op).shared(c).size; }

Axis size_axis() {
  Axis axis = whole_axis({.name = "size",
                          .help = "bytes, as in 4MiB or 1KiB:1GiB:x4, rounded by nccl-tests' rule",
                          .applies = op_takes(&SharedAxes::size),
                          .role = Role::Lead,
                          .innermost = true,
                          .replaces = {"count"},
                          .preset = "1KiB:256MiB:x4",
                          .param = "size_bytes"},
                         &Case::size_bytes, 0, kLargestBufferBytes);
  axis.reported = [](const Case& c) {
    return op_type(c.op).extent != nullptr && !(c.is_grouped() && c.count);
  };
  axis.get = [](const Case& c) -> Value {
    return keeps_what_was_asked(c) && !c.count ? c.size_bytes : extent_of(c, c.ranks).size_bytes;
  };
  return and_then(axis, [](Case& c) { c.count.reset(); });
}

Axis count_axis() {
  return {
      .name = "count",
      .help = "in place of size: the library call's own element count, never rounded",
      .applies = op_takes(&SharedAxes::size),
      .role = Role::Lead,
      .innermost = true,
      .replaces = {"size"},
      .excludes = true,
      .reported = [](const Case& c) { return op_type(c.op).shared(c).size && (c.count || !c.is_grouped()); },
      .type = Axis::Type::Whole,
      .parse = [](std::string_view text, AxisFiles&) -> Setter {
        return [count = parse_whole(text, 0, kLargestBufferBytes)](Case& c) { c.count = count; };
      },
      .get = [](const Case& c) -> Value { return extent_of(c, c.ranks).count; }};
}

Axis environment_axis() {
  return text_axis(
      {.name = "env",
       .help = "variables for a job of its own, as NAME=VALUE+NAME=VALUE; see 'ringside launch'",
       .role = Role::Way,
       .reported = [](const Case& c) { return c.environment != nullptr; },
       .type = Axis::Type::Environment},
      &Case::environment,
      [](std::string_view text, AxisFiles&) {
        return std::make_shared<const Environment>(parse_environment(text));
      },
      [](const auto& given) { return given ? given->label : std::string(kDefaultEnvironment); });
}

bool limits_blocks(const Case& c) { return runs_on_gpu(c) && op_type(c.op).reach == Reach::Team; }
bool is_throughput(const Case& c) { return c.sampling.mode == Mode::Throughput; }
bool fuses(const Case& c) {
  return backend_type(c.backend).fuses && is_throughput(c) && op_type(c.op).shared(c).fused;
}
bool has_algorithms(const Case& c) {
  return backend_type(c.backend).chooses || (runs_on_gpu(c) && op_type(c.op).shared(c).algorithm);
}

}  // namespace

std::vector<Axis> first_common_axes() {
  static const std::vector<std::string_view> backend_names = names_of_rows(kBackendTypes);
  const auto reaches = [](const Case& c) { return backend_type(c.backend).reach == op_type(c.op).reach; };
  return {
      and_then(choice_axis({.name = "op", .help = "the operation", .role = Role::Lead, .governs = true},
                           &Case::op, op_names()),
               [](Case& c) { c.dtype = op_type(c.op).dtype; }),
      choice_axis({.name = "backend",
                   .help = "what carries it out",
                   .role = Role::Place,
                   .governs = true,
                   .fits = reaches},
                  &Case::backend, backend_names),
      choice_axis({.name = "memory", .help = "where the buffers are", .role = Role::Place}, &Case::memory),
      text_axis(
          {"plugin", "the path of a backend's shared library", backend_takes(&BackendType::needs_plugin),
           Role::Way},
          &BackendTuning::plugin,
          [](std::string_view text, AxisFiles& files) { return files.locate(std::string(text)); },
          plugin_name),
      text_axis(
          {"group", "ranks that run together: all, host, local_rank, stride:N, block:N or block:N:STRIDE",
           op_takes(&SharedAxes::group)},
          &Case::group, [](std::string_view text, AxisFiles&) { return parse_grouping(text); },
          show_grouping),
      switch_axis({"registered", "register the buffers with NCCL", backend_takes(&BackendType::registers),
                   Role::Tuning},
                  &BackendTuning::registered),
      choice_axis({"registration", "as symmetric windows, or as each rank's own buffers",
                   [](const Case& c) { return c.tuning.registered; }, Role::Tuning},
                  &BackendTuning::registration),
      whole_axis({"blocks", "thread blocks that a rank may use; 0 is its share of the SMs", limits_blocks,
                  Role::Tuning},
                 &BackendTuning::blocks, 0, 1024),
      choice_axis({.name = "policy",
                   .help = "copy_engines asks NCCL to use no SMs, which needs registered windows",
                   .applies = backend_takes(&BackendType::has_policy),
                   .role = Role::Tuning,
                   .reported = [](const Case& c) { return c.tuning.policy != Policy::Default; }},
                  &BackendTuning::policy),
      choice_axis({"dtype", "the element type", op_takes(&SharedAxes::dtype)}, &Case::dtype),
  };
}

std::vector<Axis> last_common_axes() {
  return {
      whole_axis({"seed", "seeds the routing or the skew", op_takes(&SharedAxes::seed)}, &Case::seed, 0,
                 int64_t{1} << 53),
      choice_axis({.name = "parallelism",
                   .help = "the part of a model's step that the call counts towards",
                   .applies = op_takes(&SharedAxes::group),
                   .reported = [](const Case& c) { return c.parallelism != Parallelism::None; }},
                  &Case::parallelism),
      text_axis(
          {.name = "beside",
           .help = "compute that runs at the same time: none, gemm:MxNxK or gemm:MxNxK:REPEATS",
           .applies = op_takes(&SharedAxes::group),
           .reported = [](const Case& c) { return c.beside.has_value(); }},
          &Case::beside, [](std::string_view text, AxisFiles&) { return parse_beside(text); }, show_beside),
      choice_axis({.name = "mode",
                   .help = "time calls one by one, or back to back",
                   .role = Role::Way,
                   .governs = true},
                  &Sampling::mode),
      choice_axis({.name = "cache",
                   .help = "cold evicts the buffers from the cache before each call",
                   .role = Role::Way},
                  &Sampling::cache),
      whole_axis({"fused", "calls that NCCL gets as one group", fuses, Role::Tuning}, &BackendTuning::fused,
                 1, 1024),
      switch_axis({.name = "graph", .help = "replay through a CUDA graph", .role = Role::Way},
                  &Sampling::graph),
      choice_axis(
          {"algorithm", "auto times the candidates and takes the fastest", has_algorithms, Role::Tuning},
          &BackendTuning::algorithm),
      choice_axis({.name = "timer",
                   .help = "the clock; mpi is always timed by the host's",
                   .role = Role::Way,
                   .identifies = runs_on_gpu},
                  &Sampling::timer),
      whole_axis(
          {.name = "cycle", .help = "a number that only tells repeats of one case apart", .role = Role::Way},
          &Case::cycle, 0, 1'000'000),
      whole_axis({.name = "warmup", .help = "untimed calls before the samples", .role = Role::Effort},
                 &Sampling::warmup, 0, kMostCalls),
      whole_axis({.name = "iterations",
                  .help = "samples; with precision, the samples between two decisions",
                  .role = Role::Effort},
                 &Sampling::iterations, 1, kMostCalls),
      whole_axis({"batch", "calls in a throughput sample", is_throughput, Role::Effort}, &Sampling::batch, 1,
                 100'000),
      real_axis({.name = "precision",
                 .help = "sample until the median's 95% interval is within this share of it; 0 is off",
                 .role = Role::Effort,
                 .governs = true},
                &Sampling::precision, 1),
      real_axis({"max_seconds", "stop sampling after this long, precise enough or not",
                 [](const Case& c) { return c.sampling.precision > 0; }, Role::Effort},
                &Sampling::max_seconds, 86400),
      real_axis({.name = "calls",
                 .help = "the case's weight in a job's total: how often a rank makes this call",
                 .role = Role::Effort,
                 .reported = [](const Case& c) { return c.calls > 0; }},
                &Case::calls, 1e15),
      environment_axis(),
      size_axis(),
      count_axis(),
  };
}

Grouping parse_grouping(std::string_view text) {
  const auto parts = split(text, ':');
  const auto written = std::span(kGroupings).first(static_cast<size_t>(Grouping::Kind::Listed));
  Grouping group{static_cast<Grouping::Kind>(index_of_name("group", parts[0], written))};
  const bool sized = group.kind == Grouping::Kind::Stride || group.kind == Grouping::Kind::Block;
  const bool has_run = sized && parts.size() == 3;
  expect_form(has_run || parts.size() == (sized ? 2 : 1), text,
              fmt::format("{}{}", parts[0], sized ? ":NUMBER" : ""));
  if (sized) group.width = static_cast<int>(parse_whole(parts[1]));
  if (has_run) group.run = static_cast<int>(parse_whole(parts[2]));
  return group;
}

std::string show_grouping(const Grouping& group) {
  const std::string_view name = kGroupings[static_cast<size_t>(group.kind)];
  if (group.run > 1) return fmt::format("{}:{}:{}", name, group.width, group.run);
  return group.width == 0 ? std::string(name) : fmt::format("{}:{}", name, group.width);
}

Fields size_lead(const Case& c) {
  if (!keeps_what_was_asked(c)) return {{"size", extent_of(c, c.ranks).size_bytes}};
  return {{c.count ? "count" : "size", c.count.value_or(c.size_bytes)}};
}

std::string plugin_name(const std::string& path) {
  std::string name = path.substr(path.rfind('/') + 1);
  name = name.substr(0, std::min(name.find(".so."), name.ends_with(".so") ? name.size() - 3 : name.size()));
  return name.starts_with("lib") && name.size() > 3 ? name.substr(3) : name;
}

}  // namespace ringside
