// The text that nccl-tests and rccl-tests print.

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "bench/formats/import/nccl_table.hpp"

namespace ringside {
namespace {

// The parts of one run's output, in order. A part that comes too late begins the next run.
enum class Part : uint8_t { None, Banner, Name, Settings, Devices, Title, Header, Rows, Footer };

constexpr size_t kBlankHalf = 32;  // the spaces that stand for a half that was not run

bool is_time(std::string_view column) { return column == "time" || column == "cputime"; }
bool is_check(std::string_view column) { return column == "#wrong" || column == "error"; }

bool is_timestamp(std::string_view word) {
  return std::ranges::count(word, '-') == 2 || std::ranges::count(word, ':') == 2;
}

struct Layout {
  // Those of every release since 2022 stand in where a log has lost its header.
  std::vector<std::string> columns{"size",  "count",  "type", "redop", "root",  "time",  "algbw",
                                   "busbw", "#wrong", "time", "algbw", "busbw", "#wrong"};
  bool in_place_first = false;
};

// A row, which logging may have spread over several lines. It is read by its table's header.
class Row {
 public:
  Row(const LogLine& line, const Layout& layout)
      : first_line_(&line), columns_(layout.columns), in_place_first_(layout.in_place_first) {
    std::erase(columns_, "timestamp");
    extend(line);
    const auto first = std::ranges::find_if(columns_, is_time);
    const auto second = first == columns_.end() ? first : std::find_if(first + 1, columns_.end(), is_time);
    if (second != columns_.end() && !complete() &&
        contains(line.after(cells_[2]), std::string(kBlankHalf, ' '))) {
      columns_.erase(first, second);
      in_place_first_ = !in_place_first_;
    }
  }

  void extend(const LogLine& line) {
    for (const std::string_view word : words_of(line.text)) {
      const bool blank_redop =
          cells_.size() < columns_.size() && columns_[cells_.size()] == "redop" && number_in(word);
      if (blank_redop) cells_.emplace_back();
      if (!is_timestamp(word)) cells_.push_back(word);
    }
  }

  // rccl-tests leaves the columns after the last check empty for some collectives.
  [[nodiscard]] bool complete() const {
    const auto last = std::find_if(columns_.rbegin(), columns_.rend(),
                                   [](const auto& name) { return is_check(name) || name == "i_cv%"; });
    return cells_.size() >= static_cast<size_t>(columns_.rend() - last);
  }

  // Adds each half that is whole. Returns whether all of the row could be read.
  bool read(std::vector<NcclTiming>& timings) const {
    NcclTiming half{whole_in(cells_[0]).value_or(0),
                    whole_in(cells_[1]).value_or(0),
                    std::string(cells_[2]),
                    std::string(cell("redop")),
                    static_cast<int>(whole_in(cell("root").substr(0, 8)).value_or(-1)),
                    in_place_first_};
    for (const auto& [column, name] :
         {std::pair{"algo", "algorithm"}, {"proto", "protocol"}, {"nchannels", "channels"}}) {
      if (!cell(column).empty()) half.resolved.emplace_back(name, std::string(cell(column)));
    }
    for (size_t at = 0; at < columns_.size(); ++at) {
      if (!is_time(columns_[at])) continue;
      const auto number = [&](std::string_view column) { return number_in(cell(column, at)); };
      const auto time_us = number(columns_[at]);
      const auto algbw = number("algbw");
      const auto busbw = number("busbw");
      const std::string_view wrong = cell("#wrong", at);
      // Older logs give the greatest difference, which is judged in the footer.
      const std::string_view delta = cell("error", at);
      if (!time_us || *time_us < 0 || !algbw || !busbw ||
          (delta.empty() && wrong != "N/A" && !number_in(wrong)))
        return false;
      half.time_us = {*time_us};
      half.cpu_time = columns_[at] == "cputime";
      half.algbw_gb_s = *algbw;
      half.busbw_gb_s = *busbw;
      half.wrong = delta.empty() || delta == "N/A" ? number_in(wrong) : 0;
      if (const auto p99 = number("i_p99")) {
        half.time_us.min = number("i_min").value_or(*time_us);
        half.time_us.max = number("i_max").value_or(*p99);
        half.time_us.p99 = p99;
      }
      timings.push_back(half);
      half.in_place = !half.in_place;
    }
    return cells_.size() <= columns_.size();
  }

  [[nodiscard]] const LogLine& first_line() const { return *first_line_; }

 private:
  [[nodiscard]] std::string_view cell(std::string_view column, size_t from = 0) const {
    for (size_t at = from; at < std::min(columns_.size(), cells_.size()); ++at) {
      if (columns_[at] == column) return cells_[at];
    }
    return {};
  }

  const LogLine* first_line_;
  std::vector<std::string> columns_;
  bool in_place_first_;
  std::vector<std::string_view> cells_;
};

bool is_mostly_numbers(std::span<const std::string_view> words) {
  const auto numbers = std::ranges::count_if(words, [](auto word) { return number_in(word).has_value(); });
  return numbers >= 3 && 2 * static_cast<size_t>(numbers) > words.size();
}

bool is_device(const LogLine& line, std::span<const std::string_view> words) {
  return words[0] == "Rank" && line.count_after("Rank") && line.has(" Pid ") && line.has(" on ");
}

bool is_title(const LogLine& line, std::span<const std::string_view> words) {
  const auto is_half = [](std::string_view word) { return word == "out-of-place" || word == "in-place"; };
  return is_half(words[0]) && (line.is_comment() || std::ranges::count_if(words, is_half) == 2);
}

class NcclTextReader {
 public:
  explicit NcclTextReader(Importer& importer) : importer_(importer) {}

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
    if (words.size() < 3 || !whole_in(words[0]) || !whole_in(words[1]) || is_timestamp(words[2]) ||
        std::islower(static_cast<unsigned char>(words[2][0])) == 0)
      return false;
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
      throw InputError("its times are not in microseconds ({})", line.quoted());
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
    NcclDevice device{line.count_after("Rank").value_or(0), line.count_after("Group").value_or(0),
                      std::string(line.word_after(" on ")), std::string(up_to(line.after("["), "]")),
                      std::string(line.after("]"))};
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
  Layout layout_;
  SeparateCopies copies_;
  bool has_header_ = false;
  std::optional<Row> row_;
};

}  // namespace

void read_nccl_tests(std::span<const LogLine> lines, Importer& importer) {
  NcclTextReader reader(importer);
  for (size_t at = 0; at < lines.size(); ++at) reader.read(lines[at], lines.first(at));
  reader.finish();
}

}  // namespace ringside
