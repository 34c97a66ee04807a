#include "bench/analysis/history/timelines.hpp"

#include <algorithm>
#include <unordered_map>

#include "bench/analysis/cluster/verdict.hpp"

namespace ringside {
namespace {

bool has_run(const Reading* reading) {
  return reading != nullptr && (reading->time_us > 0 || !reading->failure.empty());
}

// A case that only some nights plan, such as Sunday's, is not missed until it is overdue: gone for longer
// than it has been twice before. A night that was cut short says nothing of the cases that it did not reach.
std::optional<Change> vanishing_of(const CaseTimeline& timeline, const std::vector<Night>& nights) {
  std::optional<size_t> last_run;
  std::vector<size_t> missed;                        // the nights since then
  std::multiset<size_t, std::greater<>> gaps{0, 0};  // the earlier ones, the longest first
  const Reading* skipped = nullptr;
  for (size_t night = 0; night < nights.size(); ++night) {
    const Reading* reading = timeline.readings[night];
    if (has_run(reading)) {
      if (skipped == nullptr) gaps.insert(missed.size());
      last_run = night;
      missed.clear();
      skipped = nullptr;
    } else if (last_run && (reading != nullptr || nights[night].is_whole)) {
      missed.push_back(night);
      if (reading != nullptr) skipped = reading;
    }
  }
  if (!last_run || (skipped == nullptr && missed.size() <= *std::next(gaps.begin()))) return {};
  return Change{.id = timeline.id,
                .kind = ChangeKind::Vanished,
                .before = *last_run,
                .first = missed[0],
                .last = missed[0],
                .detail = skipped == nullptr ? "the runs no longer have it" : "skipped: " + skipped->skip};
}

std::optional<Change> failing_of(const CaseTimeline& timeline) {
  std::optional<Change> failing;
  std::optional<size_t> last_sound;
  for (size_t night = 0; night < timeline.readings.size(); ++night) {
    const Reading* reading = timeline.readings[night];
    if (reading == nullptr) continue;
    if (reading->failure.empty()) {
      failing.reset();
      last_sound = night;
      continue;
    }
    if (!failing) {
      failing = {.id = timeline.id,
                 .kind = ChangeKind::Failing,
                 .before = last_sound.value_or(night),
                 .first = night,
                 .last = night};
    }
    failing->detail = reading->failure;
  }
  return failing;
}

Series total_of(const std::string& job, const std::vector<const CaseTimeline*>& cases,
                std::vector<std::string>& left_out) {
  const auto timed_nights = [](const CaseTimeline* each) {
    return std::ranges::count_if(each->times_us(), [](double time_us) { return time_us > 0; });
  };
  const auto most = timed_nights(std::ranges::max(cases, {}, timed_nights));
  Series total{job, std::vector<double>(cases[0]->readings.size())};
  std::vector<bool> lacks_one(total.times_us.size());
  for (const CaseTimeline* each : cases) {
    if (2 * timed_nights(each) < most) {
      left_out.push_back(each->id);
      continue;
    }
    const std::vector<double> times_us = each->times_us();
    for (size_t night = 0; night < times_us.size(); ++night) {
      if (times_us[night] == 0) lacks_one[night] = true;
      total.times_us[night] =
          lacks_one[night] ? 0 : total.times_us[night] + each->latest().calls * times_us[night];
    }
  }
  return total;
}

}  // namespace

const Reading& CaseTimeline::latest() const {
  return **std::find_if(readings.rbegin(), readings.rend(), [](const Reading* r) { return r != nullptr; });
}

std::vector<double> CaseTimeline::times_us() const {
  std::vector<double> times;
  for (const Reading* reading : readings) times.push_back(reading == nullptr ? 0 : reading->time_us);
  return times;
}

std::vector<CaseTimeline> case_timelines(const std::vector<Night>& nights) {
  std::vector<CaseTimeline> timelines;
  std::unordered_map<std::string_view, size_t> places;
  for (size_t night = 0; night < nights.size(); ++night) {
    for (const Reading& reading : nights[night].readings) {
      const auto [place, fresh] = places.emplace(reading.id, timelines.size());
      if (fresh) timelines.push_back({reading.id, std::vector<const Reading*>(nights.size())});
      timelines[place->second].readings[night] = &reading;
    }
  }
  return timelines;
}

std::optional<Change> loss_of(const CaseTimeline& timeline, const std::vector<Night>& nights) {
  if (std::optional<Change> vanishing = vanishing_of(timeline, nights)) return vanishing;
  return failing_of(timeline);
}

std::vector<Series> job_series(const std::vector<const CaseTimeline*>& cases,
                               std::vector<std::string>& not_judged) {
  std::map<std::string, std::vector<const CaseTimeline*>> by_job;
  for (const CaseTimeline* each : cases) {
    if (each->latest().calls > 0) by_job[each->latest().job].push_back(each);
  }
  std::vector<Series> totals;
  for (const auto& [job, its_cases] : by_job) {
    std::vector<std::string> left_out;
    totals.push_back(total_of(job, its_cases, left_out));
    if (!left_out.empty())
      not_judged.push_back(
          fmt::format("{} leaves out what most nights did not time: {}", job, some_of(left_out, 3)));
  }
  return totals;
}

}  // namespace ringside
