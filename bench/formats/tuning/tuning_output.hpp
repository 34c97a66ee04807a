// What `tune` writes.
#pragma once

#include "bench/model/tuning.hpp"

namespace ringside {

// NCCL's tuner CSV, with a rule for each range of sizes that has a win.
std::string wins_to_csv(const Tuning& tuning);

// The same with explicit channels, and a rule for every call. Throws InputError where those are not known.
std::string full_table_to_csv(const Tuning& tuning);

std::string tuning_to_text(const Tuning& tuning);
std::string tuning_to_json(const Tuning& tuning);

// The best single environment, in the form of NCCL's nccl.conf. Throws InputError where there is not just
// one.
std::string tuning_to_settings(const Tuning& tuning);

}  // namespace ringside
