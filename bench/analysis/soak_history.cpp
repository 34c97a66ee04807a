#include "bench/analysis/soak_history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/analysis/statistics.hpp"
#include "bench/model/limits.hpp"

namespace ringside {
namespace {

constexpr size_t kMostKept = 256;
constexpr size_t kFewestForDrift = 16;
constexpr double kLeastDrift = 0.05;
constexpr double kStallFactor = 3;
constexpr double kLeastStallUs = 10'000;  // more than an operating system's usual time slice

}  // namespace

bool SoakHistory::add(const Summary& time_us, bool throttled, double at_s) {
  if (result_.passes++ % stride_ == 0) {
    if (medians_us_.size() == kMostKept) {
      for (size_t i = 0; i < kMostKept / 2; ++i) medians_us_[i] = medians_us_[2 * i];
      medians_us_.resize(kMostKept / 2);
      stride_ *= 2;
    }
    medians_us_.push_back(time_us.p50);
    judge_drift();
  }
  result_.throttled_passes += throttled ? 1 : 0;
  if (time_us.max > result_.longest_us) {
    result_.longest_us = time_us.max;
    result_.longest_at_s = at_s;
  }
  // Against the latest passes, so that a lasting slowdown counts as drift and not as endless stalls.
  const bool stalled = time_us.max > kStallFactor * std::min(time_us.p50, result_.last_us) + kLeastStallUs;
  result_.stalls += stalled ? 1 : 0;
  return stalled;
}

void SoakHistory::judge_drift() {
  const auto quarter = std::max<ptrdiff_t>(1, std::ssize(medians_us_) / 4);
  const Summary first = summarize({medians_us_.begin(), medians_us_.begin() + quarter});
  const Summary last = summarize({medians_us_.end() - quarter, medians_us_.end()});
  result_.first_us = first.p50;
  result_.last_us = last.p50;
  if (medians_us_.size() < kFewestForDrift || first.p50 <= 0) return;
  const double drift = last.p50 / first.p50 - 1;
  result_.drift = drift;
  result_.drifted = std::abs(drift) > kLeastDrift && (last.p25 > first.p75 || last.p75 < first.p25);
}

std::vector<std::string> soak_findings(const CaseResult& result) {
  if (!result.soak) return {};
  const SoakResult& soak = *result.soak;
  std::vector<std::string> findings;
  if (soak.drifted)
    findings.push_back(fmt::format("its time drifted from {:.4g} to {:.4g} us", soak.first_us, soak.last_us));
  if (soak.stalls > 0)
    findings.push_back(fmt::format("{} of {} passes stalled, for up to {:.0f} us", soak.stalls, soak.passes,
                                   soak.longest_us));
  if (has_hardware_throttling(result)) findings.emplace_back("it met hardware throttling");
  return findings;
}

}  // namespace ringside
