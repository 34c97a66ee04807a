#include "bench/model/case_key.hpp"

#include <algorithm>

#include "bench/model/enums.hpp"

namespace ringside {

constexpr auto kBareAxes = name_list("op", "backend", "memory");

bool CaseKey::Part::is_bare() const { return axis.empty() || std::ranges::count(kBareAxes, axis) > 0; }

std::string CaseKey::Part::text() const { return is_bare() ? value : axis + "=" + value; }

CaseKey::CaseKey(std::string_view id) {
  for (const std::string_view part : split(id, '/')) {
    if (const size_t equals = part.find('='); equals != std::string_view::npos) {
      parts.push_back({std::string(part.substr(0, equals)), std::string(part.substr(equals + 1))});
    } else {
      parts.push_back(
          {std::string(parts.size() < kBareAxes.size() ? kBareAxes[parts.size()] : ""), std::string(part)});
    }
  }
}

CaseKey CaseKey::without(const std::vector<std::string>& axes) const {
  CaseKey rest = *this;
  std::erase_if(rest.parts, [&](const Part& part) { return std::ranges::count(axes, part.axis) > 0; });
  return rest;
}

std::string CaseKey::text() const {
  std::string id;
  for (const Part& part : parts) id.append(id.empty() ? "" : "/").append(part.text());
  return id;
}

}  // namespace ringside
