#include "bench/compat/nccl_options.hpp"

#include <fmt/format.h>

#include <cmath>

namespace ringside::compat {
namespace {

// Unlike Ringside's own sizes, these may be written 8MB, and lose any fraction of a byte.
TakeValue size_into(int64_t& target, const char* flag) {
  return [&target, flag](const std::string& text) {
    char* rest = nullptr;
    double bytes = std::strtod(text.c_str(), &rest);
    const std::string unit = canonical_name(rest);
    const size_t prefix = std::string_view("kmg").find(unit[0]);
    if (prefix != std::string_view::npos) bytes = std::ldexp(bytes, 10 * static_cast<int>(prefix + 1));
    const bool known_unit =
        unit.empty() || (prefix != std::string_view::npos &&
                         (std::string_view("ib").starts_with(unit.substr(1)) || unit.substr(1) == "b"));
    if (rest == text.c_str() || !known_unit || !(bytes >= 0 && bytes <= 0x1p40)) {
      throw Refusal(kBadSize,
                    fmt::format("{}: '{}' is not a size from 0 to 1024G, such as 8, 64K or 2G", flag, text));
    }
    target = static_cast<int64_t>(bytes);
  };
}

// A flag of the original's that is taken only with the value that it has anyway. The help leaves it out.
Flag only_at_default(char letter, const char* name, int64_t value) {
  return {letter, name, "N", "", [value](const std::string& text) {
            if (whole_number(text, INT32_MIN, INT32_MAX) != value)
              throw InputError("{} is not supported; only its default of {} is", text, value);
          }};
}

}  // namespace

std::vector<Flag> NcclOptions::flags() {
  constexpr int kMost = 10'000'000;
  const auto take_type = [this](const std::string& text) {
    dtype = text == "all" ? std::nullopt : std::optional(kTypes[index_of_name("type", text, kTypeNames)]);
  };
  const auto take_reduction = [this](const std::string& text) {
    if (text == "mulsum") throw InputError("mulsum is not supported");
    reduce_op = text == "all" ? std::nullopt : std::optional(parse_enum<ReduceOp>("reduction", text));
  };
  const auto take_root = [this](const std::string& text) {
    root = text == "all" || text == "-1" ? std::nullopt : std::optional<int>(whole_number(text, 0, kMost));
  };
  return {
      {'t', "nthreads", "N", "with -g: each process has -t times -g ranks [1]",
       whole_into(threads, 1, kMostOwnRanks)},
      {'g', "ngpus", "N", "GPUs for a thread, with a rank for each [1]", whole_into(gpus, 1, kMostOwnRanks)},
      {'b', "minbytes", "SIZE", "the first size [32M]", size_into(min_bytes, "-b, --minbytes")},
      {'e', "maxbytes", "SIZE", "the largest size [32M]", size_into(max_bytes, "-e, --maxbytes")},
      {'i', "stepbytes", "SIZE", "added from one size to the next [1M]",
       size_into(step_bytes, "-i, --stepbytes")},
      {'f', "stepfactor", "N", "above 1: multiplies the size instead [1]",
       whole_into(step_factor, 0, 1 << 20)},
      {'n', "iters", "N", "timed iterations [20]", whole_into(iterations, 1, kMost)},
      {'m', "agg_iters", "N", "calls in an iteration, as one NCCL group [1]",
       whole_into(aggregated, 1, 1024)},
      {'w', "warmup_iters", "N", "the least number of untimed calls [1]", whole_into(warmup, 0, kMost)},
      {'N', "run_cycles", "N", "times to go through the sizes; 0 is as many as fit [1]",
       whole_into(cycles, 0, kMost)},
      {'c', "check", "N", "0 prints N/A for #wrong; wrong data fails either way [1]",
       whole_into(check, 0, kMost)},
      {'o', "op", "NAME", "sum, prod, max, min, avg or all [sum]", take_reduction},
      {'d', "datatype", "NAME", fmt::format("{} or all [float]", fmt::join(kTypeNames, ", ")), take_type},
      {'r', "root", "RANK", "the root, or all [0]", take_root},
      {'z', "blocking", "0-3", "above 0: wait for each iteration to end [0]", whole_into(blocking, 0, 3)},
      {'G', "cudagraph", "N", "launches of a CUDA graph of the iterations [0]",
       whole_into(graph_launches, 0, kMost)},
      {'a', "average", "0-3", "the time of rank 0, or the mean, least or most over ranks [1]",
       whole_into(over_ranks, 0, 3)},
      {'R', "local_register", "0-2", "register buffers: 1 locally, 2 as symmetric windows [0]",
       whole_into(registration, 0, 2)},
      {'T', "timeout", "SECONDS",
       "the limit for starting, and for half a row; 0 is 600 and more for long rows [0]",
       whole_into(timeout_s, 0, kMost)},
      {'x', "cta_policy", "0-2", "NCCL's CTA policy: default, efficiency or zero [not set]",
       whole_into(cta_policy, -1, 2)},
      {'p', "parallel_init", "0-1", "has no effect: the ranks always start at once [0]",
       [](const std::string& text) { whole_number(text, 0, 1); }},
      only_at_default('y', "stream_null", 0),
      only_at_default('C', "report_cputime", 0),
      only_at_default('S', "report_timestamps", 0),
      only_at_default('D', "device_implementation", 0),
      only_at_default('V', "device_cta_count", 16),
      only_at_default('M', "memory", 0),
      only_at_default('u', "unalign", 0),
      only_at_default('I', "per_iter_timing", 0),
      only_at_default('K', "per_iter_skip", 0),
      {'J', "output_file", "FILE"},
  };
}

}  // namespace ringside::compat
