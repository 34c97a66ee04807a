#include "bench/formats/import/importer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bench/formats/files.hpp"

namespace ringside {
namespace {

// Not the median, where the mean is the case's time.
std::string unknown_figures(const LoggedTime& time_us) {
  std::string names;
  for (const auto& [name, figure] : {std::pair{"min,", time_us.min},
                                     {"max,", time_us.max},
                                     {"p99,", time_us.p99},
                                     {"p25,", time_us.p25},
                                     {"p75,", time_us.p75}}) {
    if (!figure) names += name;
  }
  return names + "stddev";
}

// By NCCL's own lines, which NCCL_DEBUG=INFO adds to a log.
bool uses_only_sockets(std::string_view text) {
  bool any = false;
  while (!(text = text_after(text, "NCCL INFO Using network ")).empty()) {
    if (!text.starts_with("Socket")) return false;
    any = true;
  }
  return any;
}

}  // namespace

void Importer::read(std::string_view text, std::string_view source) {
  source_ = source;
  noted_ = false;
  const size_t tables = result_.tables.size();
  naming(source, [&] {
    if (contains(text, '\0')) throw InputError("it is not UTF-8 text; unpack it, or save it as UTF-8");
    text = without_byte_order_mark(text);
    if (trim(text).starts_with('{')) return read_nccl_tests_json(text, *this);  // which adds or notes a table
    const std::vector<LogLine> lines = log_lines(text);
    for (const auto read_tool : {read_nccl_tests, read_osu, read_ep_bench}) read_tool(lines, *this);
    if (result_.tables.size() == tables && !noted_)
      throw InputError("it holds no output of nccl-tests, rccl-tests, OSU or mscclpp_ep_bench");
  });
  if (!uses_only_sockets(text)) return;
  for (Report& table : std::span(result_.tables).subspan(tables)) {
    for (CaseResult& result : table.cases) result.resolved.emplace_back("network", std::string("Socket"));
  }
}

std::string Importer::in_file(const std::string& text) const {
  return several_files_ ? source_ + ": " + text : text;
}

Op Importer::op_for(std::optional<Op> named) {
  const std::vector<Op>& ops = hints_.ops;
  if (named && ops.size() == 1 && ops[0] != *named) {
    throw InputError("it names the operation {}, but --op says {}", name_of(*named), name_of(ops[0]));
  }
  if (named) return *named;
  if (ops.empty()) throw InputError("it does not name the operation; pass --op");
  const size_t position = unnamed_tables_++;
  if (ops.size() > 1 && position >= ops.size())
    throw InputError("--op lists fewer operations than there are tables that name none");
  return ops[ops.size() == 1 ? 0 : position];
}

int Importer::ranks_for(int named) const {
  if (named == 0 && !hints_.ranks) throw InputError("it does not give the number of ranks; pass --ranks");
  const int ranks = hints_.ranks.value_or(named);
  if (named != 0 && named != ranks) throw InputError("it has {} ranks, but --ranks says {}", named, ranks);
  return ranks;
}

CaseResult Importer::make_case(Case c, std::string_view tool, TimerKind timer,
                               const LoggedTime& time_us) const {
  c.sampling.mode = hints_.mode.value_or(c.sampling.mode);
  CaseResult result{.id = case_id(c), .resolved = {{"source", std::string(tool)}}};
  c.sampling.timer = timer;  // after the id, which is to be that of our own default case
  result.params = case_params(c);
  std::erase_if(result.params, [](const auto& field) {
    const auto* whole = std::get_if<int64_t>(&field.second);
    return field.first == "seed" || field.first == "precision" || (whole != nullptr && *whole < 0);
  });
  result.timer = timer;
  const Summary summary = summary_of(time_us);
  result.time_us = summary;
  result.resolved.emplace_back("unknown", unknown_figures(time_us));
  result.metrics.set("rank_mean_us", time_us.mean);
  result.samples = 1;
  const int64_t size_bytes = extent_of(c, c.ranks).size_bytes;
  if (size_bytes > 0 && summary.p50 > 0) {
    const double algbw_gb_s = static_cast<double>(size_bytes) / summary.p50 / 1e3;
    result.metrics.set("algbw_gb_s", algbw_gb_s);
    result.metrics.set("busbw_gb_s", algbw_gb_s * bus_factor(c.op, c.ranks));
  }
  return result;
}

void Importer::note(const std::string& text) {
  constexpr size_t kMostNotes = 50;
  std::vector<std::string>& notes = result_.notes;
  noted_ = true;
  if (notes.size() < kMostNotes && std::ranges::count(notes, in_file(text)) == 0)
    notes.push_back(in_file(text));
}

void Importer::add(Report table) {
  for (const CaseResult& result : table.cases) {
    if (result.status == CaseStatus::WrongData)
      worsen(table, RunStatus::WrongData, result.id + ": " + result.reason);
  }
  if (table.cases.empty()) worsen(table, RunStatus::Incomplete, "a table has no rows");
  if (table.status != RunStatus::Ok) table.reason = in_file(table.reason);
  result_.tables.push_back(std::move(table));
}

Imported Importer::finish() {
  const std::string place = several_files_ ? "" : source_ + ": ";
  if (hints_.ops.size() > 1 && hints_.ops.size() != unnamed_tables_) {
    throw InputError("{}--op lists {} operations, but {} tables name none", place, hints_.ops.size(),
                     unnamed_tables_);
  }
  if (result_.tables.empty())
    throw InputError("{}nothing can be imported: {}", place, fmt::join(result_.notes, "; "));
  return std::move(result_);
}

Case imported_case(Op op, BackendKind backend, int ranks) {
  return {.ranks = ranks,
          .op = op,
          .backend = backend,
          .sampling = {.warmup = -1, .iterations = -1, .batch = -1}};
}

Summary summary_of(const LoggedTime& time_us) {
  const double p50 = time_us.p50.value_or(time_us.mean);
  const double p25 = time_us.p25.value_or(p50);
  const double p75 = time_us.p75.value_or(p50);
  const double max = time_us.max.value_or(std::max({time_us.mean, p75, time_us.p99.value_or(p75)}));
  return {.p50 = p50,
          .mean = time_us.mean,
          .min = time_us.min.value_or(std::min(time_us.mean, p25)),
          .max = max,
          .p99 = time_us.p99.value_or(max),
          .p25 = p25,
          .p75 = p75};
}

void mark_wrong(CaseResult& result, int64_t wrong, std::string reason) {
  result = {result.id,   result.params, result.resolved, CaseStatus::WrongData, std::move(reason),
            Cause::None, wrong};
}

Imported import_files(std::span<const std::string> paths, const ImportHints& hints) {
  constexpr size_t kLargestLogBytes = size_t{1} << 30;
  Importer importer(hints, paths.size() > 1);
  std::map<size_t, std::string_view> by_digest;
  for (const std::string& path : paths) {
    const std::string text = read_file(path, kLargestLogBytes);
    importer.read(text, path);
    if (const auto [first, fresh] = by_digest.emplace(std::hash<std::string>{}(text), path); !fresh) {
      throw InputError("{} is the same log as {}, and would pass for another launch; give it once", path,
                       first->second);
    }
  }
  return importer.finish();
}

}  // namespace ringside
