// Tables of whole numbers, from CSV or from nested JSON lists.
#pragma once

#include "bench/formats/json.hpp"
#include "bench/model/case.hpp"
#include "bench/model/errors.hpp"

namespace ringside {

struct HeadedTable {
  std::vector<std::string> header;  // canonical names; empty where the file has none
  NumberTable numbers;
  std::vector<std::string> units;  // of each column's plain numbers; empty where it has none
  bool cells_have_units = false;   // some cell gives its own
};

// The unit that each of the headings gives, as a cell would spell it. Throws InputError.
using UnitsOf = std::function<std::vector<std::string>(const std::vector<std::string>& headings)>;

// Of a canonical heading: "expert id", "expert_idx" and "expert" are all "expert".
std::string subject_of(const std::string& heading);

// Each throws InputError. Values are 0 or more, or -1.

// The header is the last row of text before the numbers; rows above it are titles. Where the first row of
// numbers has no other separator, spaces part the cells.
HeadedTable table_from_csv(std::string_view text, std::string_view source, const UnitsOf& units_of = {});

// A list of equally long lists, or one list, which becomes one row.
NumberTable table_from_json(const Json& rows);

void refuse_negatives(const NumberTable& table);

NumberTable columns_of(const NumberTable& table, const std::vector<size_t>& columns);

// Sets the digest.
std::shared_ptr<const NumberTable> sealed(NumberTable table, std::string_view digest_suffix = {});

// A string's content, or any other scalar as JSON writes it. Throws InputError on null, a list or an object.
std::string scalar_text(const Json& value);

// The items of a list, or else the one value. None for a null pointer.
std::span<const Json> items_of(const Json* value);

// The member whose name matches but for letter case, or null. Throws InputError where two do.
const Json* find_member(const Json& object, std::string_view name);

}  // namespace ringside
