// The file of the `order` axis.
#include "bench/formats/replay/order_file.hpp"

#include "bench/config/values.hpp"

namespace ringside {

std::shared_ptr<const CallOrder> FilesUnder::order(const std::string& path) {
  const std::filesystem::path file = base_ / path;
  return std::make_shared<const CallOrder>(order_from_json(read_(file), file.string()));
}

}  // namespace ringside
