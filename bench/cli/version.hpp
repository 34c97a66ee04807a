// What `ringside --version` prints. It starts neither MPI nor a GPU.
#pragma once

#include <string>

namespace ringside {

std::string version_text();

}  // namespace ringside
