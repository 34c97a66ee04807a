// What the readers of each tool share.
#pragma once

#include "bench/formats/import/import.hpp"
#include "bench/formats/import/log_lines.hpp"
#include "bench/model/outcome.hpp"
#include "bench/ops/collective/collective.hpp"

namespace ringside {

// What a log says of a call's time.
struct LoggedTime {
  double mean = 0;
  std::optional<double> min, max, p25, p50, p75, p99;
};

class Importer {
 public:
  // With several files, notes and reasons name theirs.
  Importer(ImportHints hints, bool several_files) : hints_(std::move(hints)), several_files_(several_files) {}

  void read(std::string_view text, std::string_view source);  // throws InputError that names `source`

  // Each takes what a table says of itself, and throws InputError where a flag is needed or contradicts it.
  Op op_for(std::optional<Op> named);
  [[nodiscard]] int ranks_for(int named) const;  // 0 where it does not say
  [[nodiscard]] std::optional<int> given_ranks() const { return hints_.ranks; }

  // A case of one sample, whose `resolved.unknown` names the figures that stand in. Negative warmup,
  // iterations and batch stand for unknown.
  [[nodiscard]] CaseResult make_case(Case c, std::string_view tool, TimerKind timer,
                                     const LoggedTime& time_us) const;

  void note(const std::string& text);  // once, however often it is given
  void add(Report table);              // takes its status from its cases where they are worse
  Imported finish();

 private:
  [[nodiscard]] std::string in_file(const std::string& text) const;

  ImportHints hints_;
  bool several_files_;
  std::string source_;
  bool noted_ = false;  // of this file
  size_t unnamed_tables_ = 0;
  Imported result_;
};

// A case whose counts of calls are unknown until a reader sets them.
Case imported_case(Op op, BackendKind backend, int ranks);

// A report needs a number for every figure, so a neighbour stands in for one that the log does not give.
Summary summary_of(const LoggedTime& time_us);

// Keeps the case's identity and drops its figures, as a run does.
void mark_wrong(CaseResult& result, int64_t wrong, std::string reason);

// Each adds the tables that it finds and passes over all other lines.
void read_nccl_tests(std::span<const LogLine> lines, Importer& importer);
void read_osu(std::span<const LogLine> lines, Importer& importer);
void read_ep_bench(std::span<const LogLine> lines, Importer& importer);
void read_nccl_tests_json(std::string_view text, Importer& importer);

}  // namespace ringside
