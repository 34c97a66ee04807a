// The text that nccl-tests and rccl-tests print.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "bench/formats/import/nccl_row.hpp"
#include "bench/formats/import/separate_copies.hpp"

namespace ringside {
namespace {

// The parts of one run's output, in order. A part that comes too late begins the next run.
enum class Part : uint8_t { None, Banner, Name, Settings, Devices, Title, Header, Rows, Footer };

bool is_mostly_numbers(std::span<const std::string_view> words) {
  const auto numbers =
      std::count_if(words.begin(), words.end(), [](auto word) { return number_in(word).has_value(); });
  return numbers >= 3 && 2 * static_cast<size_t>(numbers) > words.size();
}

bool is_device(const LogLine& line, std::span<const std::string_view> words) {
  return words[0] == "Rank" && line.count_after("Rank") && line.has(" Pid ") && line.has(" on ");
}

bool is_title(const LogLine& line, std::span<const std::string_view> words) {
  const auto is_half = [](std::string_view word) { return word == "out-of-place" || word == "in-place"; };
  return is_half(words[0]) && (line.is_comment() || std::ranges::count_if(words, is_half) == 2);
}

class Reader {
 public:
  explicit Reader(Importer& importer) : importer_(importer) {}

  void read(const LogLine& line, std::span<const LogLine> earlier) {
    const auto words = words_of(line.text);
    if (line.has("Test timeout") || (line.has(": Test ") && line.has(" failure "))) {
      if (part_ == Part::None) reach(Part::Banner);
      worsen(table_.report, line.has("Test timeout") ? RunStatus::Timeout : RunStatus::Error, line.quoted());
    } else if (!read_heading(line, words_of(line.unmarked()), earlier) && !line.is_comment()) {
      read_plain(line, words);
    }
  }

  void finish() {
    finish_table();
    copies_.finish(importer_);
  }

 private:
  void read_plain(const LogLine& line, std::span<const std::string_view> words) {
    if (line.has("rccl-tests: Version")) {
      table_.report.run.versions.emplace_back("rccl_tests", std::string(line.after("Version")));
    } else if (words.size() > 3 && words[0] == "bytes" && words[1] == "N") {
      throw InputError("it has the layout of nccl-tests before March 2019, which is not read");
    } else if (starts_row(words)) {
      reach(Part::Rows);
      row_.emplace(line, layout_);
    } else if (row_ && !row_->complete() && number_in(words[0])) {
      row_->extend(line);
    } else if ((part_ == Part::Header || part_ == Part::Rows) && is_mostly_numbers(words)) {
      damaged(line);
    }
  }

  void finish_table() {
    finish_row();
    if (part_ == Part::None) return;
    if (part_ != Part::Footer)
      worsen(table_.report, RunStatus::Incomplete, "the log was cut off before a table's footer");
    if (!has_header_ && !table_.timings.empty())
      worsen(table_.report, RunStatus::Incomplete, "the log begins after a table's header");
    copies_.see_table(table_);
    add_nccl_table(std::exchange(table_, {}), importer_);
    layout_ = {};
    listed_.clear();
    has_header_ = false;
  }

  // With no header above it, a line must look more like a row to be taken for one.
  [[nodiscard]] bool starts_row(std::span<const std::string_view> words) const {
    if (!NcclRow::begins(words)) return false;
    return part_ == Part::Header || part_ == Part::Rows ||
           (words.size() >= 5 && (words[4] == "-1" || whole_in(words[4])));
  }

  // Whether it is one of the lines that the tool prints as comments. They are known by their words, since
  // pasting often loses the mark.
  bool read_heading(const LogLine& line, const std::vector<std::string_view>& words,
                    std::span<const LogLine> earlier) {
    if (words.empty()) return false;
    Fields& versions = table_.report.run.versions;
    if (words.size() > 2 && words[0].ends_with("ccl-tests") && words[1] == "version") {
      reach(Part::Banner);
      versions.emplace_back(canonical_name(words[0]), std::string(words[2]));
      if (const auto code = line.count_after("-library="))
        versions.emplace_back("nccl", nccl_version_text(*code));
    } else if (line.has("Collective test starting:")) {
      reach(Part::Name);
      table_.program = line.after("starting:");
      table_.stand_in = stand_in_ending(earlier);
    } else if (line.has("Collective test concluded:") && table_.program.empty()) {
      table_.program = line.after("concluded:");
    } else if (words[0] == "nThread") {
      copies_.see(SeparateCopies::Part::Settings);
      reach(Part::Settings);
      read_settings(line);
    } else if (is_device(line, words)) {
      read_device(line);
    } else if (part_ == Part::Devices && is_elision(line.unmarked())) {
      table_.list_trails_off = true;
    } else if (is_title(line, words)) {
      reach(Part::Title);
      layout_.in_place_first = words[0] == "in-place";
    } else if (words.size() > 3 && words[0] == "size" && words[1] == "count" && words[2] == "type") {
      copies_.see(SeparateCopies::Part::Header);
      reach(Part::Header);
      check_width(line, words.size());
      layout_.columns.assign(words.begin(), words.end());
      std::ranges::replace(layout_.columns, std::string("wrong"), std::string("#wrong"));
      has_header_ = true;
    } else if (words[0] == "(B)" && part_ == Part::Header && !line.has("(us)")) {
      throw InputError(fmt::format("its times are not in microseconds ({})", line.quoted()));
    } else if (line.has("Out of bounds values") && (line.has("OK") || line.has("FAILED"))) {
      copies_.see(SeparateCopies::Part::Footer);
      reach(Part::Footer);
      if (line.has("FAILED")) worsen(table_.report, RunStatus::WrongData, line.quoted());
    } else if (line.has("Avg bus bandwidth") && line.has("FAILED")) {
      worsen(table_.report, RunStatus::Error, line.quoted());
    } else {
      return false;
    }
    return true;
  }

  void read_settings(const LogLine& line) {
    table_.warmup = line.count_after("warmup iters:").value_or(-1);
    const LogLine rest{line.number, std::string(line.after("warmup iters:"))};
    const int64_t calls =
        int64_t{rest.count_after("iters:").value_or(-1)} * line.count_after("agg iters:").value_or(1);
    table_.batch = calls <= INT32_MAX ? static_cast<int>(calls) : -1;
    table_.graph = line.count_after("graph:").value_or(0) > 0;
  }

  void read_device(const LogLine& line) {
    const std::string_view host = line.after(" on ");
    const std::string_view bus_id = line.after("[");
    NcclDevice device{line.count_after("Rank").value_or(0), line.count_after("Group").value_or(0),
                      std::string(host.substr(0, host.find_first_of(" \t"))),
                      std::string(bus_id.substr(0, bus_id.find(']'))), std::string(line.after("]"))};
    if (device.rank == 0) copies_.see_rank_zero(device.host, line.count_after(" Pid ").value_or(0));
    reach(Part::Devices);
    table_.list_trails_off = false;
    if (listed_.insert(device.rank).second) table_.devices.push_back(std::move(device));
  }

  void reach(Part part) {
    finish_row();
    if (part < part_ || (part == part_ && part != Part::Devices && part != Part::Rows)) finish_table();
    part_ = part;
  }

  void finish_row() {
    if (row_ && !row_->read(table_.timings)) damaged(row_->first_line());
    row_.reset();
  }

  void damaged(const LogLine& line) {
    worsen(table_.report, RunStatus::Incomplete, "a row is cut off or garbled at " + line.quoted());
  }

  Importer& importer_;
  Part part_ = Part::None;
  NcclTable table_;
  std::set<int> listed_;  // its ranks
  NcclLayout layout_;
  SeparateCopies copies_;
  bool has_header_ = false;
  std::optional<NcclRow> row_;
};

}  // namespace

void read_nccl_tests(std::span<const LogLine> lines, Importer& importer) {
  Reader reader(importer);
  for (size_t at = 0; at < lines.size(); ++at) reader.read(lines[at], lines.first(at));
  reader.finish();
}

}  // namespace ringside
