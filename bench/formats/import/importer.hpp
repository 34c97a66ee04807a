// What the readers of each tool share.
#pragma once

#include <span>

#include "bench/formats/import/import.hpp"
#include "bench/formats/import/log_lines.hpp"
#include "bench/model/case.hpp"
#include "bench/model/launches.hpp"

namespace ringside {

class Importer {
 public:
  explicit Importer(ImportHints hints) : hints_(std::move(hints)) {}

  // Each takes what a table says of itself, and throws InputError where a flag is needed or contradicts it.
  Op op_for(std::optional<Op> named);
  [[nodiscard]] int ranks_for(int named) const;  // 0 where it does not say

  // A case of one sample. Negative warmup, iterations and batch stand for unknown.
  [[nodiscard]] CaseResult make_case(Case c, std::string_view tool, TimerKind timer, double time_us) const;

  void note(const std::string& text);  // once, however often it is given
  void add(Report table);              // takes its status from its cases where they are worse
  Imported finish();

 private:
  ImportHints hints_;
  size_t unnamed_tables_ = 0;
  Imported result_;
};

// A case whose counts of calls are unknown until a reader sets them.
Case imported_case(Op op, BackendKind backend, int ranks);

Summary one_sample(double time_us);
Summary one_sample(double time_us, double min_us, double max_us);

// Keeps the case's identity and drops its figures, as a run does.
void mark_wrong(CaseResult& result, int64_t wrong, std::string reason);

// Each adds the tables that it finds and passes over all other lines.
void read_nccl_tests(std::span<const LogLine> lines, Importer& importer);
void read_osu(std::span<const LogLine> lines, Importer& importer);
void read_ep_bench(std::span<const LogLine> lines, Importer& importer);
void read_nccl_tests_json(std::string_view text, Importer& importer);

}  // namespace ringside
