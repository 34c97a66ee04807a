// A case's id as a value, for matching and grouping results. Nothing else takes an id apart.
#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

namespace ringside {

struct CaseKey {
  struct Part {
    std::string axis;
    std::string value;

    [[nodiscard]] bool is_bare() const;      // an id gives the op, backend and memory with no name
    [[nodiscard]] std::string text() const;  // as in the id
    // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0 that this generates
    std::strong_ordering operator<=>(const Part&) const = default;
  };

  explicit CaseKey(std::string_view id);

  [[nodiscard]] CaseKey without(const std::vector<std::string>& axes) const;
  [[nodiscard]] CaseKey curve() const { return without({"tokens", "size", "count"}); }
  [[nodiscard]] const std::string& op() const { return parts.at(0).value; }
  [[nodiscard]] std::string text() const;
  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0 that this generates
  std::strong_ordering operator<=>(const CaseKey&) const = default;

  std::vector<Part> parts;  // in the id's order
};

}  // namespace ringside
