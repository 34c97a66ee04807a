// What this binary was built from and with.
#pragma once

#include <string_view>

namespace ringside {

std::string_view build_version();  // "0.2.0", then the commit where the source was a git checkout
bool built_with_cuda();

// The relative path from the program's folder, such as "../share/ringside".
std::string_view bin_to_data();

}  // namespace ringside
