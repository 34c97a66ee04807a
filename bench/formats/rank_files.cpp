#include "bench/formats/rank_files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "bench/formats/csv.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/report_csv.hpp"
#include "bench/formats/scan.hpp"
#include "bench/model/errors.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSubfolder = "ranks";
constexpr size_t kNameDigits = 16;

std::string with_time_headings(std::string headings) {
  for (const SummaryPart& part : kSummaryParts) headings += fmt::format(",time_us_{}", part.name);
  return headings;
}

std::string rank_headings() { return with_time_headings("phase,rank,late_us"); }
std::string group_headings() { return with_time_headings("ranks,size_bytes,algbw_gb_s,busbw_gb_s"); }

// With as many digits as report.json has.
void add_figure(std::string& row, const std::optional<double>& value) {
  row += ',';
  if (value) fmt::format_to(std::back_inserter(row), "{:.7g}", *value);
}

void add_times(std::string& row, const Summary& time_us) {
  for (const SummaryPart& part : kSummaryParts) add_figure(row, time_us.*part.member);
}

template <class T>
T number_in(std::string_view cell) {
  if (const std::optional<T> number = bare_number<T>(cell)) return *number;
  throw InputError("'{}' is not a number of the kind that its column holds", cell.substr(0, 40));
}

Summary times_in(std::span<const std::string> cells) {
  Summary time_us;
  for (size_t i = 0; i < kSummaryParts.size(); ++i)
    time_us.*kSummaryParts[i].member = number_in<double>(cells[i]);
  return time_us;
}

// Gives `take` the cells of each row under the headings, with the metrics among the columns that follow
// those, and returns the number of rows. A later release may add other columns at the end.
int64_t read_rows(std::string_view text, std::string_view source, const std::string& headings,
                  const std::function<void(std::span<const std::string>, Metrics)>& take) {
  const std::vector<std::string_view> names = split(headings, ',');
  std::vector<std::pair<size_t, Metric>> metric_columns;
  size_t columns = 0;  // 0 until the headings are read
  int64_t rows = 0;
  for_each_csv_row(text, source, [&](const CsvRow& row) {
    try {
      if (row.cells.size() < names.size()) throw InputError("the row has too few cells");
      if (columns > 0) {
        Metrics metrics;
        for (const auto& [column, metric] : metric_columns) {
          if (column < row.cells.size() && !row.cells[column].empty())
            metrics.set(metric, number_in<double>(row.cells[column]));
        }
        take(row.cells, std::move(metrics));
        ++rows;
        return;
      }
      if (!std::ranges::equal(names, std::span(row.cells).first(names.size()), {}, {}, canonical_name))
        throw InputError("expected the headings {}", headings);
      for (columns = names.size(); columns < row.cells.size(); ++columns) {
        for (const Metric metric : Metric::all()) {
          if (row.cells[columns] == metric.info().name) metric_columns.emplace_back(columns, metric);
        }
      }
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", source, row.line, error.what());
    }
  });
  return rows;
}

std::vector<RankResult>& ranks_of_phase(CaseResult& result, const std::string& name) {
  if (name.empty()) return result.ranks;
  const auto phase = std::ranges::find(result.phases, name, &PhaseResult::name);
  if (phase == result.phases.end()) throw InputError("the case has no phase '{}'", name.substr(0, 40));
  return phase->ranks;
}

bool is_own_path(const fs::path& path) {
  const std::string stem = path.stem().string();
  return path.parent_path() == kSubfolder && path.extension() == ".csv" && stem.size() == kNameDigits &&
         has_only(stem, "0123456789abcdef");
}

// A file is named by a digest of its text. So writing a case again adds no file, and a report that is moved
// beside another run's files does not take them for its own.
// A byte order mark and carriage returns, which a copy through Windows may add, do not count.
std::string path_for(std::string text) {
  std::erase(text, '\r');
  return fmt::format("{}/{:0{}x}.csv", kSubfolder, digest_of(without_byte_order_mark(text)), kNameDigits);
}

ListFile store(const fs::path& folder, const std::string& text) {
  const std::string path = path_for(text);
  fs::create_directory(folder / kSubfolder);
  write_file(folder / path, text);
  return {.path = path, .rows = std::ranges::count(text, '\n') - 1, .folder = folder.string()};
}

void load(const ListFile& file, decltype(ranks_from_csv)& read, CaseResult& result) {
  if (!is_own_path(file.path)) {
    throw InputError("the report in {} names '{}', which is not one of a run's files", file.folder,
                     file.path.substr(0, 80));
  }
  const fs::path path = fs::path(file.folder) / file.path;
  if (std::error_code unreadable; !fs::exists(path, unreadable) && !unreadable) {
    throw InputError(
        "{} is missing: a large job keeps the figures of its ranks in the folder '{}' beside its report, so "
        "copy the run's whole folder",
        path.string(), kSubfolder);
  }
  std::string text = read_file(path);
  if (const int64_t rows = read(text, path.string(), result); rows != file.rows)
    throw InputError("{} has {} rows, where its report says {}", path.string(), rows, file.rows);
  if (path_for(std::move(text)) != file.path)
    throw InputError("{} has been changed since the run wrote it; restore it from the run's folder",
                     path.string());
}

}  // namespace

std::string ranks_to_csv(const CaseResult& result) {
  std::string text = rank_headings();
  std::vector<Metric> metrics;
  for (const Metric metric : Metric::all()) {
    if (std::ranges::none_of(result.ranks,
                             [&](const RankResult& rank) { return rank.metrics.get(metric).has_value(); }))
      continue;
    metrics.push_back(metric);
    text += fmt::format(",{}", metric.info().name);
  }
  const auto add_rows = [&](const std::string& phase_cell, const std::vector<RankResult>& ranks) {
    for (const RankResult& rank : ranks) {
      text += fmt::format("\n{},{}", phase_cell, rank.rank);
      add_figure(text, rank.late_us);
      add_times(text, rank.time_us);
      for (const Metric metric : metrics) add_figure(text, rank.metrics.get(metric));
    }
  };
  add_rows("", result.ranks);
  for (const PhaseResult& phase : result.phases) add_rows(csv_text(phase.name), phase.ranks);
  return text + '\n';
}

std::string groups_to_csv(const CaseResult& result) {
  std::string text = group_headings() + '\n';
  for (const GroupResult& group : result.groups) {
    text += fmt::format("{},{}", fmt::join(group.ranks, " "), group.size_bytes);
    add_figure(text, group.algbw_gb_s);
    add_figure(text, group.busbw_gb_s);
    add_times(text, group.time_us);
    text += '\n';
  }
  return text;
}

int64_t ranks_from_csv(std::string_view text, std::string_view source, CaseResult& result) {
  return read_rows(text, source, rank_headings(), [&](std::span<const std::string> cells, Metrics metrics) {
    RankResult rank{.rank = number_in<int>(cells[1]),
                    .time_us = times_in(cells.subspan(3)),
                    .metrics = std::move(metrics)};
    if (!cells[2].empty()) rank.late_us = number_in<double>(cells[2]);
    ranks_of_phase(result, cells[0]).push_back(std::move(rank));
  });
}

int64_t groups_from_csv(std::string_view text, std::string_view source, CaseResult& result) {
  return read_rows(text, source, group_headings(), [&](std::span<const std::string> cells, const Metrics&) {
    GroupResult group{.size_bytes = number_in<int64_t>(cells[1]),
                      .time_us = times_in(cells.subspan(4)),
                      .algbw_gb_s = number_in<double>(cells[2]),
                      .busbw_gb_s = number_in<double>(cells[3])};
    for (const std::string_view rank : split(cells[0], ' ')) group.ranks.push_back(number_in<int>(rank));
    result.groups.push_back(std::move(group));
  });
}

CaseResult store_rank_lists(const fs::path& folder, CaseResult result) {
  if (std::ssize(result.ranks) <= kMostRanksInReport) return result;
  result.ranks_file = store(folder, ranks_to_csv(result));
  if (!result.groups.empty()) result.groups_file = store(folder, groups_to_csv(result));
  // Unlike clear(), these give the memory back.
  result.ranks = std::vector<RankResult>();
  result.groups = std::vector<GroupResult>();
  for (PhaseResult& phase : result.phases) phase.ranks = std::vector<RankResult>();
  return result;
}

void locate_rank_lists(const fs::path& folder, CaseResult& result) {
  result.ranks_file.folder = folder.string();
  result.groups_file.folder = folder.string();
}

void load_rank_lists(CaseResult& result) {
  if (!result.ranks_file.empty()) load(std::exchange(result.ranks_file, {}), ranks_from_csv, result);
  load_group_list(result);
}

void load_group_list(CaseResult& result) {
  if (!result.groups_file.empty()) load(std::exchange(result.groups_file, {}), groups_from_csv, result);
}

bool is_rank_list(const fs::path& file) {
  return is_own_path(file.parent_path().filename() / file.filename());
}

void require_room_for_rank_lists(const fs::path& folder, int ranks) {
  const fs::path place = folder / kSubfolder;
  if (ranks > kMostRanksInReport && fs::exists(place) && !fs::is_directory(place)) {
    throw InputError(
        "{} is a file, and a job of over {} ranks needs a folder of that name; move it, or "
        "choose another --out",
        place.string(), kMostRanksInReport);
  }
}

void remove_rank_lists(const fs::path& folder) {
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder / kSubfolder, absent)) {
    const fs::path name = file.extension() == kPartial ? file.stem() : file.filename();
    if (is_own_path(kSubfolder / name)) fs::remove(file);
  }
  rmdir((folder / kSubfolder).c_str());  // which leaves one that holds anything else
}

}  // namespace ringside
