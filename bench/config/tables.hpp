// Tables of whole numbers, from CSV or from nested JSON lists.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bench/formats/json.hpp"
#include "bench/model/case.hpp"

namespace ringside {

struct HeadedTable {
  std::vector<std::string> header;  // canonical names; empty where the file has none
  NumberTable numbers;
};

// Each throws InputError. Values are 0 or more, or -1.

// The header is the last row of text before the numbers; rows above it are titles.
HeadedTable table_from_csv(std::string_view text, std::string_view source);

// A list of equally long lists, or one list, which becomes one row.
NumberTable table_from_json(const Json& rows);

NumberTable columns_of(const NumberTable& table, const std::vector<size_t>& columns);

// Sets the digest.
std::shared_ptr<const NumberTable> sealed(NumberTable table, std::string_view digest_suffix = {});

// A string's content, or any other scalar as JSON writes it. Throws InputError on null, a list or an object.
std::string scalar_text(const Json& value);

// The member whose name matches but for letter case, or null. Throws InputError where two do.
const Json* find_member(const Json& object, std::string_view name);

}  // namespace ringside
