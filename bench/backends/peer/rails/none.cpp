#include "bench/backends/peer/rails/rails.hpp"

namespace ringside {

int rails_nccl_version() { return 0; }

// No library matches that version, so nothing asks for these.
std::unique_ptr<Rails> open_rails(const RailsRequest& /*request*/,
                                  const std::function<void(int)>& /*check*/) {
  return {};
}

}  // namespace ringside
