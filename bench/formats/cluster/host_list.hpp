// Lists of hosts as Slurm and people write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringside {

// "node[001-002]", "node[1,3]", "a,b", "a;b" or "a b". Throws InputError unless that comes to two names.
std::vector<std::string> parse_host_pair(std::string_view text);

}  // namespace ringside
