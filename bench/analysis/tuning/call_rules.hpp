// The rules of a tuner's table: for each call, the environment that wins and that a rule can reproduce.
#pragma once

#include "bench/analysis/tuning/trials.hpp"
#include "bench/analysis/tuning/tune.hpp"

namespace ringside {

// What each case that a tuner has a say in gains from the table. The gain is absent where the table runs the
// case in a way that was not chosen by measuring.
using TableGains = std::map<const Trial*, std::optional<Gain>>;

// Adds the calls and their notes to `tuning`. The trials must be of environments.
TableGains tune_calls(const Trials& trials, const TuneOptions& options, Tuning& tuning);

}  // namespace ringside
