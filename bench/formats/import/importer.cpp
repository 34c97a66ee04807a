#include "bench/formats/import/importer.hpp"

#include <fmt/format.h>

#include "bench/model/axes.hpp"

namespace ringside {

Op Importer::op_for(std::optional<Op> named) {
  const std::vector<Op>& ops = hints_.ops;
  if (named && ops.size() == 1 && ops[0] != *named) {
    throw InputError(
        fmt::format("it names the operation {}, but --op says {}", name_of(*named), name_of(ops[0])));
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
  if (named != 0 && named != ranks)
    throw InputError(fmt::format("it has {} ranks, but --ranks says {}", named, ranks));
  return ranks;
}

CaseResult Importer::make_case(Case c, std::string_view tool, TimerKind timer, double time_us) const {
  c.mode = hints_.mode.value_or(c.mode);
  CaseResult result{.id = case_id(c), .resolved = {{"source", std::string(tool)}}};
  c.timer = timer;  // after the id, which is to be that of our own default case
  result.params = case_params(c);
  std::erase_if(result.params, [](const auto& field) {
    const auto* whole = std::get_if<int64_t>(&field.second);
    return field.first == "seed" || field.first == "precision" || (whole != nullptr && *whole < 0);
  });
  result.timer = timer;
  result.time_us = one_sample(time_us);
  result.rank_mean_us = time_us;
  result.samples = 1;
  const int64_t size_bytes = extent_of(c, c.ranks).size_bytes;
  if (size_bytes > 0 && time_us > 0) {
    const double algbw_gb_s = static_cast<double>(size_bytes) / time_us / 1e3;
    result.algbw_gb_s = algbw_gb_s;
    result.busbw_gb_s = algbw_gb_s * bus_factor(c.op, c.ranks);
  }
  return result;
}

void Importer::note(const std::string& text) {
  constexpr size_t kMostNotes = 50;
  std::vector<std::string>& notes = result_.notes;
  if (notes.size() < kMostNotes && std::find(notes.begin(), notes.end(), text) == notes.end())
    notes.push_back(text);
}

void Importer::add(Report table) {
  for (const CaseResult& result : table.cases) {
    if (result.status == CaseStatus::WrongData)
      worsen(table, RunStatus::WrongData, result.id + ": " + result.reason);
  }
  if (table.cases.empty()) worsen(table, RunStatus::Incomplete, "a table has no rows");
  result_.tables.push_back(std::move(table));
}

Imported Importer::finish() {
  if (hints_.ops.size() > 1 && hints_.ops.size() != unnamed_tables_) {
    throw InputError(
        fmt::format("--op lists {} operations, but {} tables name none", hints_.ops.size(), unnamed_tables_));
  }
  if (result_.tables.empty() && !result_.notes.empty()) {
    throw InputError(fmt::format("nothing can be imported: {}", fmt::join(result_.notes, "; ")));
  }
  if (result_.tables.empty())
    throw InputError("it holds no output of nccl-tests, rccl-tests, OSU or mscclpp_ep_bench");
  return std::move(result_);
}

Case imported_case(Op op, BackendKind backend, int ranks) {
  return {.ranks = ranks, .op = op, .backend = backend, .warmup = -1, .iterations = -1, .batch = -1};
}

Summary one_sample(double time_us) { return one_sample(time_us, time_us, time_us); }

Summary one_sample(double time_us, double min_us, double max_us) {
  return {.p50 = time_us,
          .mean = time_us,
          .min = min_us,
          .max = max_us,
          .p99 = max_us,
          .p25 = time_us,
          .p75 = time_us};
}

void mark_wrong(CaseResult& result, int64_t wrong, std::string reason) {
  result = {result.id, result.params, result.resolved, CaseStatus::WrongData, std::move(reason), wrong};
}

Imported import_text(std::string_view text, std::string_view source, const ImportHints& hints) {
  try {
    if (text.find('\0') != std::string_view::npos)
      throw InputError("it is not UTF-8 text; unpack it, or save it as UTF-8");
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    Importer importer(hints);
    if (trim(text).starts_with('{')) {
      read_nccl_tests_json(text, importer);
    } else {
      const std::vector<LogLine> lines = log_lines(text);
      for (const auto read : {read_nccl_tests, read_osu, read_ep_bench}) read(lines, importer);
    }
    return importer.finish();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", source, error.what()));
  }
}

}  // namespace ringside
