#include "bench/formats/replay/replay_files.hpp"

#include <fmt/format.h>

#include <cmath>

#include "bench/formats/escape.hpp"
#include "bench/ops/collective/collective.hpp"

namespace ringside {
namespace {

constexpr const char* kRow = "{:<15} {:>12} {:<8} {:>6} {:>12} {:>6}  {}";

std::string row_of(const ProfiledCall& call, double all_bytes) {
  const Case& c = call.spec;
  const CollectiveParams& own = collective_of(c);
  std::vector<std::string> notes;
  if (own.reduce_op != ReduceOp::Sum) notes.emplace_back(name_of(own.reduce_op));
  if (has_root(c.op)) notes.push_back(fmt::format("root={}", own.root));
  if (own.in_place) notes.emplace_back("in_place");
  if (c.is_grouped()) notes.push_back("group=" + show_grouping(c.group));
  const std::string row =
      fmt::format(kRow, name_of(c.op), format_size(call.size_bytes), name_of(c.dtype), c.ranks,
                  fmt::format("{:.10g}", std::round(c.calls * 100) / 100),
                  fmt::format("{:.1f}%", all_bytes > 0 ? 100 * call.total_bytes() / all_bytes : 0),
                  fmt::join(notes, " "));
  return std::string(trim(row)) + '\n';
}

std::string sweep_of(const Case& c) {
  const CollectiveParams& own = collective_of(c);
  std::string text = fmt::format(R"({{"op": "{}", "count": {}, "dtype": "{}")", name_of(c.op),
                                 c.count.value_or(0), name_of(c.dtype));
  if (own.reduce_op != ReduceOp::Sum) text += fmt::format(R"(, "reduce_op": "{}")", name_of(own.reduce_op));
  if (own.root != 0) text += fmt::format(R"(, "root": {})", own.root);
  if (own.in_place) text += R"(, "in_place": true)";
  if (c.is_grouped()) text += fmt::format(R"(, "group": "{}")", show_grouping(c.group));
  // Exact for a whole number, and otherwise enough for a weight.
  return text + fmt::format(R"(, "calls": {:.12g}}})", c.calls);
}

std::string config_of(const JobProfile& profile, const std::string& name, std::string_view defaults,
                      const std::vector<std::string>& sweeps) {
  return fmt::format(
      R"({{
  "name": {},
  "description": "The calls of a job of {} ranks",
  "defaults": {},
  "sweeps": [
    {}
  ]
}}
)",
      json_string(name), profile.ranks, defaults, fmt::join(sweeps, ",\n    "));
}

}  // namespace

std::string profile_to_table(const JobProfile& profile) {
  constexpr size_t kMostRows = 40;
  double all_bytes = 0;
  double all_calls = 0;
  for (const ProfiledCall& call : profile.calls) {
    all_bytes += call.total_bytes();
    all_calls += call.spec.calls;
  }
  std::string text = fmt::format(
      "# ranks: {}, with calls from {} in the log\n"
      "# each makes {:.10g} calls, {} distinct, of {:.0f} bytes in all\n",
      profile.ranks, profile.logged_ranks, std::round(all_calls * 100) / 100, profile.calls.size(),
      all_bytes);
  for (const std::string& note : profile.notes) text += "# " + plain_text(note) + '\n';
  text += fmt::format(kRow, "op", "size", "dtype", "ranks", "calls", "bytes", "notes") + '\n';
  for (size_t i = 0; i < std::min(kMostRows, profile.calls.size()); ++i)
    text += row_of(profile.calls[i], all_bytes);
  if (profile.calls.size() > kMostRows)
    text += fmt::format("# and {} more, of fewer bytes\n", profile.calls.size() - kMostRows);
  return text;
}

std::string profile_to_config(const JobProfile& profile, const std::string& name) {
  std::vector<std::string> sweeps;
  for (const ProfiledCall& call : profile.calls) sweeps.push_back(sweep_of(call.spec));
  return config_of(profile, name, R"({"warmup": 5, "iterations": 20})", sweeps);
}

std::string ordered_config(const JobProfile& profile, const std::string& name,
                           const std::string& order_file) {
  return config_of(profile, name, R"({"warmup": 1, "iterations": 5})",
                   {fmt::format(R"({{"op": "replay", "order": {}}})", json_string(order_file))});
}

}  // namespace ringside
