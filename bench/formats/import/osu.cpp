// The text that the OSU Micro-Benchmarks print.
#include <fmt/core.h>

#include <algorithm>

#include "bench/formats/import/importer.hpp"

namespace ringside {
namespace {

struct Test {
  std::string_view title;  // between "OSU MPI" and "Test"
  Op op;
  std::string_view tool = "osu";
};

constexpr std::array kTests{
    Test{"Allreduce Latency", Op::AllReduce},
    Test{"Allgather Latency", Op::AllGather},
    Test{"Reduce_scatter Latency", Op::ReduceScatter},
    Test{"Reduce_scatter_block Latency", Op::ReduceScatter, "osu_reduce_scatter_block"},
    Test{"Broadcast Latency", Op::Broadcast},
    Test{"Reduce Latency", Op::Reduce},
    Test{"All-to-All Personalized Exchange Latency", Op::AllToAll},
    Test{"All-to-Allv Personalized Exchange Latency", Op::AllToAllV},
    Test{"Gather Latency", Op::Gather},
    Test{"Scatter Latency", Op::Scatter},
    Test{"Barrier Latency", Op::Barrier},
    Test{"Latency", Op::SendRecv, "osu_latency"},
    Test{"Bandwidth", Op::SendRecv, "osu_bw"},
    Test{"Bi-Directional Bandwidth", Op::SendRecv, "osu_bibw"}};

// What follows "OSU" in a title. Tests that are left out have others, as in "MPI_Put" and "MPI-MANAGED".
constexpr auto kBuilds = name_list("", "-CUDA", "-ROCM", "-OPENACC", "-SYCL");

bool is_library(std::string_view word, std::string_view name) {
  return word.starts_with(name) && std::ranges::count(kBuilds, word.substr(name.size())) > 0;
}

// OSU prints no footer, so a launcher's complaint is often the only sign that a table is short.
constexpr auto kComplaints = name_list(
    "mpirun noticed", "mpirun detected", "prterun noticed", "prterun detected", "srun: error",
    "slurmstepd: error", "BAD TERMINATION", "MPI_ABORT", "Process received signal", "An error occurred in");

constexpr std::string_view kBuffersLabel = "Send Buffer on ";

// A name may be several words, and ends with its unit where it has one.
std::vector<std::string> column_names(std::string_view header) {
  std::vector<std::string> names{""};
  for (const std::string_view word : words_of(header)) {
    names.back() += word;
    if (word.ends_with(')') || word == "Size" || word == "Iterations" || word == "Validation")
      names.emplace_back();
  }
  names.pop_back();
  return names;
}

// Titles and headers are known by their words, since pasting often loses a comment's mark.
bool is_osu_title(const LogLine& line) {
  return line.unmarked().starts_with("OSU ") && (line.is_comment() || line.has(" Test"));
}

bool is_header(const LogLine& line) {
  const std::string_view text = line.unmarked();
  return (line.is_comment() || text.starts_with("Size ") || text.starts_with("Size\t") ||
          text.starts_with("Avg Latency")) &&
         (line.has("Latency(us)") || line.has("Latency (us)") || line.has("(MB/s)"));
}

bool is_one_sided(const LogLine& line) {
  return line.unmarked().starts_with("Window creation:") ||
         line.unmarked().starts_with("Synchronization: MPI_Win");
}

// From a column such as "P99TailLat(us)". Those that a summary has no place for go into `others`.
void take_percentile(std::string_view column, double value, LoggedTime& time_us, Fields& others) {
  const size_t end = column.find("Tail");
  if (!column.starts_with('P') || end == kNone) return;
  const std::string_view percent = column.substr(1, end - 1);
  if (column.ends_with("(MB/s)")) {
    others.emplace_back(fmt::format("p{}_mb_s", percent), value);
  } else if (percent == "25" || percent == "75") {
    (percent == "25" ? time_us.p25 : time_us.p75) = value;
  } else if (percent == "50" || percent == "99") {
    (percent == "50" ? time_us.p50 : time_us.p99) = value;
  } else {
    others.emplace_back(fmt::format("p{}_us", percent), value);
  }
}

// Loosely, so that a garbled row is reported rather than passed over.
bool looks_like_row(std::span<const std::string_view> words) {
  return whole_in(words[0].substr(0, 1)) && number_in(words[words.size() > 1 ? 1 : 0]);
}

struct Table {
  Report report{RunStatus::Ok};
  const Test* test = nullptr;  // null where the title is lost
  bool begun = false;
  bool unsupported = false;
  BackendKind backend = BackendKind::Mpi;
  Memory memory = Memory::Host;
  std::optional<DataType> dtype;
  std::vector<std::string> columns;
  std::optional<Op> op;  // settled at the first row
  size_t row_width = 0;
};

class OsuReader {
 public:
  explicit OsuReader(Importer& importer) : importer_(importer) {}

  void read(const LogLine& line) {
    const auto words = words_of(line.text);
    const bool header = is_header(line);
    if (is_osu_title(line)) return read_title(line);
    if (is_one_sided(line) && !table_.unsupported) return leave_out("a one-sided test of OSU's");
    table_.begun |= header || line.has(kBuffersLabel);
    if (!table_.begun) return;
    if (header) {
      table_.columns = column_names(line.unmarked());
      return check_width(line, table_.columns.size());
    }
    if (line.has("nThread") || (line.has("ccl-tests") && line.is_comment())) return finish();
    if (table_.unsupported) return;
    if (line.has(kBuffersLabel)) return read_buffers(line);
    if (!looks_like_row(words)) return read_remark(line);
    if (!table_.columns.empty()) read_row(line, words);
  }

  void finish() {
    if (table_.begun && !table_.unsupported) importer_.add(std::move(table_.report));
    table_ = {};
  }

 private:
  // Its rows are passed over.
  void leave_out(const std::string& what) {
    finish();
    table_ = {.begun = true, .unsupported = true};
    importer_.note(fmt::format("left out {}, which is not one of Ringside's operations", what));
  }

  void read_title(const LogLine& line) {
    const std::string_view rest = line.after("OSU ");
    const std::string_view library = up_to(rest, " ");
    const std::string_view title = trim(rest.substr(library.size(), rest.find(" Test") - library.size()));
    const auto* test = std::ranges::find(kTests, title, &Test::title);
    const bool on_nccl = is_library(library, "NCCL") || is_library(library, "RCCL");
    if (test == kTests.end() || !(on_nccl || is_library(library, "MPI")))
      return leave_out(fmt::format("'OSU {}'", rest));
    finish();
    table_ = {.test = test, .begun = true};
    if (on_nccl) table_.backend = BackendKind::Nccl;
    if (library != "MPI") table_.memory = Memory::Device;
    if (line.has("Test v")) table_.report.run.versions.emplace_back("osu", std::string(line.after("Test v")));
  }

  // A case has one kind of memory, so a mixed or managed table would be gated against one that it is not.
  void read_buffers(const LogLine& line) {
    if (line.has("MANAGED") || line.has("DEVICE") == line.has("HOST")) {
      table_.unsupported = true;
      importer_.note(
          fmt::format("left out OSU's '{}', since a case's buffers are all host or all device memory",
                      line.unmarked().substr(0, 100)));
    }
    table_.memory = line.has("DEVICE") ? Memory::Device : Memory::Host;
  }

  void read_remark(const LogLine& line) {
    if (line.unmarked().starts_with("Datatype:")) {
      if (!line.has("MPI_CHAR") && !line.has("MPI_INT") && !line.has("MPI_FLOAT"))
        throw InputError("unknown datatype at " + line.quoted());
      table_.dtype = line.has("MPI_CHAR")  ? DataType::I8
                     : line.has("MPI_INT") ? DataType::I32
                                           : DataType::F32;
    } else if (std::ranges::any_of(kComplaints, [&](auto text) { return line.has(text); })) {
      worsen(table_.report, RunStatus::Error, line.quoted());
    }
  }

  void read_row(const LogLine& line, const std::vector<std::string_view>& words) {
    const auto cell = [&](std::string_view column) {
      const size_t at = std::ranges::find(table_.columns, column) - table_.columns.begin();
      return at < std::min(words.size(), table_.columns.size()) ? words[at] : std::string_view();
    };
    if (!table_.op) {
      table_.op = importer_.op_for(table_.test == nullptr ? std::nullopt : std::optional(table_.test->op));
      if (table_.op > Op::Barrier) throw InputError("OSU has no {}", name_of(*table_.op));
      table_.report.run.ranks = table_.op == Op::SendRecv ? 2 : importer_.ranks_for(0);
    }
    Case c = imported_case(table_.op.value_or(Op::Barrier), table_.backend, table_.report.run.ranks);
    const std::string_view tool = table_.test == nullptr ? "osu" : table_.test->tool;
    const int64_t size = c.op == Op::Barrier ? 0 : whole_in(cell("Size")).value_or(-1);
    double time_us = number_in(cell("AvgLatency(us)")).value_or(number_in(cell("Latency(us)")).value_or(-1));
    if (const double mb_s = number_in(cell("Bandwidth(MB/s)")).value_or(0); mb_s > 0) {
      time_us = static_cast<double>(size) * (tool == "osu_bibw" ? 2 : 1) / mb_s;
      c.sampling.mode = Mode::Throughput;
    }
    const size_t width = trim(line.text).size();
    const bool torn = !line.ended && width < table_.row_width;
    table_.row_width = width;
    if (words.size() != table_.columns.size() || size < 0 || time_us < 0 || torn) {
      return worsen(table_.report, RunStatus::Incomplete, "a row is cut off or garbled at " + line.quoted());
    }
    c.memory = table_.memory;
    c.dtype = table_.dtype.value_or(reduces(c.op) ? DataType::F32 : DataType::I8);
    c.edit<CollectiveParams>().traffic.skew = 0;
    c.sampling.iterations = static_cast<int>(whole_in(cell("Iterations").substr(0, 9)).value_or(-1));
    // The size is that of the call's count, except in reduce-scatter, where it is the whole input.
    const auto unit_bytes =
        static_cast<int64_t>(size_of(c.dtype)) * (c.op == Op::ReduceScatter ? c.ranks : 1);
    if (size % unit_bytes != 0)
      return importer_.note("left out the sizes that are not a whole number of elements for each rank");
    c.count = size / unit_bytes;
    LoggedTime logged{time_us, number_in(cell("MinLatency(us)")), number_in(cell("MaxLatency(us)"))};
    Fields percentiles;
    for (size_t at = 0; at < words.size(); ++at) {
      if (const double value = number_in(words[at]).value_or(-1); value >= 0)
        take_percentile(table_.columns[at], value, logged, percentiles);
    }
    // The gate compares `p50`, and must not hold a median against another log's mean.
    const std::string source = std::string(tool) + (logged.p50 ? " median" : "");
    CaseResult result = importer_.make_case(c, source, TimerKind::Host, logged);
    result.resolved.insert(result.resolved.end(), percentiles.begin(), percentiles.end());
    result.resolved.emplace_back("validated", !cell("Validation").empty());
    if (cell("Validation") == "Fail") mark_wrong(result, 1, "OSU's validation failed");
    table_.report.cases.push_back(std::move(result));
  }

  Importer& importer_;
  Table table_;
};

}  // namespace

void read_osu(std::span<const LogLine> lines, Importer& importer) {
  OsuReader reader(importer);
  for (const LogLine& line : lines) reader.read(line);
  reader.finish();
}

}  // namespace ringside
