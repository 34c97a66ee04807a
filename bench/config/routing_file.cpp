// Recorded routing: a count for each expert, or ids for each token.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <set>

#include "bench/config/data_files.hpp"
#include "bench/config/tables.hpp"

namespace ringside {
namespace {

constexpr size_t kMostExperts = 1024;
constexpr size_t kMostRoutedLayers = 4096;
constexpr int64_t kLargestSum = int64_t{1} << 52;  // so that a sum over experts cannot overflow

using Counts = std::vector<int64_t>;
using Layers = std::map<int64_t, Counts>;

void add_count(Counts& counts, size_t expert, int64_t count) {
  if (expert >= kMostExperts) throw InputError("there are more than {} experts", kMostExperts);
  counts.resize(std::max(counts.size(), expert + 1));
  counts[expert] += count;
  if (counts[expert] > kLargestSum)
    throw InputError("the counts of expert {} add up to over {}", expert, kLargestSum);
}

Counts& counts_of(Layers& layers, int64_t layer) {
  Counts& counts = layers[layer];
  if (layers.size() > kMostRoutedLayers) throw InputError("there are over {} layers", kMostRoutedLayers);
  return counts;
}

// Adds a table with a row for each layer.
void add_layers(Layers& layers, const NumberTable& table) {
  refuse_negatives(table);
  for (size_t i = 0; i < table.values.size(); ++i)
    add_count(counts_of(layers, i / table.columns), i % table.columns, table.values[i]);
}

double skew_of(const Counts& counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  return total == 0 ? 0 : static_cast<double>(std::ranges::max(counts)) / total;
}

// A sum over layers evens out the load, which no single exchange sees; so it is taken only when asked for.
Routing routing_from_counts(const Layers& layers, std::string_view layer) {
  Counts counts;
  std::string suffix;
  if (canonical_name(layer) == "all") {
    for (const auto& each : layers) {
      for (size_t e = 0; e < each.second.size(); ++e) add_count(counts, e, each.second[e]);
    }
  } else {
    const auto skew = [](const auto& each) { return skew_of(each.second); };
    const auto chosen =
        layer.empty() ? std::ranges::max_element(layers, {}, skew) : layers.find(parse_quantity(layer));
    if (chosen == layers.end()) throw InputError("there is no layer {}", layer);
    counts = chosen->second;
    if (layers.size() > 1) suffix = fmt::format(":layer{}", chosen->first);
  }
  if (skew_of(counts) == 0) throw InputError("every count is zero");
  // Any layer shows how many experts there are. Those added here have no load, and leave the digest alone.
  NumberTable recorded = *sealed({counts.size(), counts, {}}, suffix);
  for (const auto& each : layers) recorded.columns = std::max(recorded.columns, each.second.size());
  recorded.values.resize(recorded.columns);
  return {.kind = Routing::Kind::Counts,
          .recorded = std::make_shared<const NumberTable>(std::move(recorded))};
}

Routing routing_from_ids(NumberTable ids, std::string_view layer) {
  if (!layer.empty()) throw InputError("it holds ids, which have no layers to choose from");
  for (size_t token = 0; token < ids.rows(); ++token) {
    std::set<int64_t> seen;
    for (size_t slot = 0; slot < ids.columns; ++slot) {
      const int64_t id = ids.at(token, slot);
      if (id >= 0 && !seen.insert(id).second) throw InputError("token {} names expert {} twice", token, id);
    }
  }
  return {.kind = Routing::Kind::Ids, .recorded = sealed(std::move(ids))};
}

Routing routing_from_json(const Json& json, std::string_view layer) {
  for (const std::string_view key : {"topk_ids", "ids"}) {
    if (const Json* ids = find_member(json, key)) return routing_from_ids(table_from_json(*ids), layer);
  }
  const Json* counts = find_member(json, "logical_count");
  if (counts == nullptr) counts = find_member(json, "counts");
  if (json.is_array() && !json.empty() && !json.front().is_array()) counts = &json;
  if (counts == nullptr) {
    throw InputError(R"(say what the numbers are: {"logical_count": [...]} or {"topk_ids": [[...], ...]})");
  }
  Layers layers;
  if (counts->contains(Json::json_pointer("/0/0/0"))) {
    for (const Json& step : *counts) add_layers(layers, table_from_json(step));
  } else {
    add_layers(layers, table_from_json(*counts));
  }
  return routing_from_counts(layers, layer);
}

std::optional<size_t> find_column(const HeadedTable& table,
                                  std::initializer_list<std::string_view> subjects) {
  for (size_t column = 0; column < table.header.size(); ++column) {
    if (std::ranges::count(subjects, subject_of(table.header[column])) > 0) return column;
  }
  return std::nullopt;
}

// Rows for the same layer and expert add up. Experts that an `expert` column leaves out have no load.
Routing routing_from_columns(const HeadedTable& table, size_t count, std::string_view wanted_layer) {
  refuse_negatives(table.numbers);
  const auto expert = find_column(table, {"expert", "id"});
  const auto layer = find_column(table, {"layer"});
  for (size_t column = 0; column < table.header.size(); ++column) {
    const bool harmless =
        table.header[column].empty() || (expert && subject_of(table.header[column]) == "step");
    if (column != count && column != expert && column != layer && !harmless) {
      throw InputError("the column '{}' is none of expert, count, layer and step", table.header[column]);
    }
  }
  Layers layers;
  std::set<int64_t> listed;
  for (size_t row = 0; row < table.numbers.rows(); ++row) {
    Counts& counts = counts_of(layers, layer ? table.numbers.at(row, *layer) : 0);
    add_count(counts, expert ? table.numbers.at(row, *expert) : std::ssize(counts),
              table.numbers.at(row, count));
    if (expert) listed.insert(table.numbers.at(row, *expert));
  }
  Routing routing = routing_from_counts(layers, wanted_layer);
  // A file with no gaps lists all the experts of its model.
  routing.sparse = expert && listed.size() < routing.recorded->columns;
  return routing;
}

// Such as id0, top_1 or slot 2.
bool names_a_slot(const std::string& heading) {
  const std::string stem = heading.substr(0, heading.find_first_of("_ 0123456789"));
  return (stem == "id" || stem == "top" || stem == "topk" || stem == "slot") &&
         std::isdigit(static_cast<unsigned char>(heading.back())) != 0;
}

// The columns of ids, by the numbers in their headings. None where the table is of another kind.
std::vector<size_t> slot_columns(const HeadedTable& table) {
  const auto numbering = find_column(table, {"token", "idx", "index", ""});
  std::map<std::pair<size_t, std::string>, size_t> slots;  // by length too, so that id9 precedes id10
  for (size_t column = 0; column < table.header.size(); ++column) {
    const std::string& heading = table.header[column];
    if (column == numbering) continue;
    if (!names_a_slot(heading)) return {};
    slots[{heading.size(), heading}] = column;
  }
  std::vector<size_t> columns;
  for (const auto& slot : slots) columns.push_back(slot.second);
  return columns;
}

Routing routing_from_csv(const HeadedTable& table, std::string_view layer) {
  const NumberTable& numbers = table.numbers;
  std::set<std::string_view> headings;
  for (const std::string& heading : table.header) {
    if (!heading.empty() && !headings.insert(heading).second)
      throw InputError("the column '{}' is given twice", heading);
  }
  if (const auto count = find_column(table, {"count", "counts", "logical_count", "load"}))
    return routing_from_columns(table, *count, layer);
  if (const std::vector<size_t> slots = slot_columns(table); !slots.empty())
    return routing_from_ids(columns_of(numbers, slots), layer);
  if (!table.header.empty() || (numbers.columns > 1 && numbers.rows() > 1)) {
    throw InputError(
        "say what the numbers are in a header: 'expert,count', or 'id0,id1,...' for ids by token");
  }
  Layers layers;
  add_layers(layers, {numbers.values.size(), numbers.values, {}});
  return routing_from_counts(layers, layer);
}

}  // namespace

Routing routing_from_file(std::string_view text, std::string_view path, std::string_view layer) {
  if (is_json_path(path)) {
    const Json json = parse_json(text, path);
    return naming(path, [&] { return routing_from_json(json, layer); });
  }
  const HeadedTable table = table_from_csv(text, path);
  return naming(path, [&] { return routing_from_csv(table, layer); });
}

}  // namespace ringside
