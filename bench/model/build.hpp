// What this binary was built from and with.
#pragma once

#include <string_view>

namespace ringside {

std::string_view build_version();  // "0.1.0", then the commit where the source was a git checkout
bool built_with_cuda();

}  // namespace ringside
