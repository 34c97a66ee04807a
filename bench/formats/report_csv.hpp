// The CSV files of a run.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bench/model/result.hpp"

namespace ringside {

std::string cases_to_csv(std::span<const CaseResult> cases);
std::string kernels_to_csv(std::span<const CaseResult> cases);
std::string steps_to_csv(std::span<const CaseResult> cases);  // empty where no case has steps

inline constexpr const char* kSoakHeader =
    "at_s,pass,id,status,time_us_p50,time_us_max,stall,sm_mhz,throttled\n";
std::string soak_row(const CaseResult& result, int64_t pass, double at_s, bool stalled);

}  // namespace ringside
