// Text from users and logs, made safe to place in each kind of output.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringside {

// Valid UTF-8 on one line, with a space for each control character.
std::string plain_text(std::string_view text);

std::string xml_text(std::string_view text);       // for an element or a quoted attribute
std::string markdown_text(std::string_view text);  // for a paragraph or a table cell
std::string json_string(std::string_view text);    // with its quotes

// "<tag>text</tag>"
std::string element(std::string_view tag, std::string_view text);

// Columns of plain text, indented and with a blank line after them.
using TextRows = std::vector<std::vector<std::string>>;
std::string aligned(const TextRows& rows);

// After a blank line, or nothing where there are no rows. `alignment` is the line under the heading.
std::string markdown_table(const std::vector<std::string>& heading, std::string_view alignment,
                           const TextRows& rows);

// Quoted where it must be, and behind an apostrophe where a spreadsheet would take it for a formula.
std::string csv_text(std::string_view text);

}  // namespace ringside
