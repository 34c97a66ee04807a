#include "bench/formats/cluster/host_list.hpp"

#include <fmt/core.h>

#include "bench/model/errors.hpp"
#include "bench/model/text.hpp"

namespace ringside {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kLongestText = 512;

bool is_number(std::string_view text) {
  return !text.empty() && text.size() < 10 && text.find_first_not_of("0123456789") == kNone;
}

// False where the name is malformed, or the hosts come to more than two.
bool expand(const std::string& name, std::vector<std::string>& hosts) {
  const size_t open = name.find('[');
  const size_t close = name.find(']');
  if (open == kNone && close == kNone) {
    hosts.push_back(name);
    return hosts.size() <= 2;
  }
  if (close == kNone || close < open) return false;
  for (const std::string_view range : split(std::string_view(name).substr(open + 1, close - open - 1), ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const std::string first(trim(ends.front()));
    const std::string last(trim(ends.back()));
    if (ends.size() > 2 || !is_number(first) || !is_number(last) || std::stoi(first) > std::stoi(last))
      return false;
    for (int number = std::stoi(first); number <= std::stoi(last); ++number) {
      if (!expand(
              fmt::format("{}{:0{}}{}", name.substr(0, open), number, first.size(), name.substr(close + 1)),
              hosts))
        return false;
    }
  }
  return true;
}

}  // namespace

std::vector<std::string> parse_host_pair(std::string_view text) {
  std::vector<std::string> names(1);
  bool bracketed = false;
  for (const char c : text.substr(0, kLongestText)) {
    bracketed = c == '[' || (bracketed && c != ']');
    if (!bracketed && std::string_view(",; ").find(c) != kNone) {
      names.emplace_back();
    } else {
      names.back() += c;
    }
  }
  std::vector<std::string> hosts;
  bool sound = text.size() <= kLongestText;
  for (const std::string& name : names) sound = sound && (name.empty() || expand(name, hosts));
  if (!sound || hosts.size() != 2)
    throw InputError(fmt::format("'{}' is not two hosts, such as 'a,b' or 'node[1,3]'", text.substr(0, 80)));
  return hosts;
}

}  // namespace ringside
