// The CSV files of a run.
#pragma once

#include <array>
#include <span>
#include <string>

#include "bench/model/result.hpp"

namespace ringside {

struct SummaryPart {
  const char* name;
  double Summary::*member;
};

// In the order of their columns.
inline constexpr auto kSummaryParts = std::to_array<SummaryPart>({
    {"p50", &Summary::p50},
    {"mean", &Summary::mean},
    {"min", &Summary::min},
    {"max", &Summary::max},
    {"p99", &Summary::p99},
    {"p25", &Summary::p25},
    {"p75", &Summary::p75},
    {"stddev", &Summary::stddev},
});

std::string cases_to_csv(std::span<const CaseResult> cases);
std::string kernels_to_csv(std::span<const CaseResult> cases);
std::string steps_to_csv(std::span<const CaseResult> cases);  // empty where no case has steps

inline constexpr const char* kSoakHeader =
    "at_s,pass,id,status,time_us_p50,time_us_max,stall,sm_mhz,throttled\n";
std::string soak_row(const CaseResult& result, int64_t pass, double at_s, bool stalled);

}  // namespace ringside
