// The JSON file that holds a job's calls in order.
#pragma once

#include <string>
#include <string_view>

#include "bench/model/call_order.hpp"

namespace ringside {

std::string order_to_json(const CallOrder& order);

// Sets the digest. Throws InputError that names `source` and the step.
CallOrder order_from_json(std::string_view text, std::string_view source);

}  // namespace ringside
