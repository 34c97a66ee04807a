#include "bench/cli/case_filter.hpp"

#include <fmt/core.h>

#include "bench/model/axes.hpp"
#include "bench/model/environment.hpp"

namespace ringside {

void keep_only(LaunchSet& set, const std::string& filter) {
  const size_t equals = filter.find('=');
  if (equals == std::string::npos) throw InputError("expected AXIS=VALUES");
  const std::string axis = canonical_name(filter.substr(0, equals));
  const std::string_view param = axis == "ranks" ? "ranks" : find_axis(axis).param();
  const std::string_view list = std::string_view(filter).substr(equals + 1);
  const auto wanted = param == "env" ? split_environments(list) : split(list, ',');
  const auto unwanted = [&](const CaseResult& result) {
    const Value* value = find_field(result.params, param);
    return value == nullptr || std::none_of(wanted.begin(), wanted.end(), [&](std::string_view text) {
             const auto* whole = std::get_if<int64_t>(value);
             return whole != nullptr ? *whole == parse_quantity(text)
                                     : canonical_name(to_text(*value)) == canonical_name(text);
           });
  };
  size_t left = 0;
  for (Launch& launch : set.launches) {
    launch.report.run.planned_cases -= static_cast<int64_t>(std::erase_if(launch.report.cases, unwanted));
    left += launch.report.cases.size();
  }
  if (left == 0) throw InputError(fmt::format("no case of {} has {}", set.path, filter));
}

}  // namespace ringside
