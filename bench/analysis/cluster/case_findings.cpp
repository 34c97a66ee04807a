// What an ordinary run's cases say outright.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/cluster/run_facts.hpp"
#include "bench/analysis/soak_history.hpp"
#include "bench/model/limits.hpp"

namespace ringside {
namespace {

void add_finding(Diagnosis& diagnosis, const char* title, const CaseResult& result, const std::string& text) {
  diagnosis.suspects.push_back(cluster_suspect(title, {result.id + ": " + text}));
}

void add_soaks(Diagnosis& diagnosis, const Report& report) {
  std::vector<std::string> short_soaks;
  for (const CaseResult& result : report.cases) {
    if (!result.soak) continue;
    const SoakResult& soak = *result.soak;
    for (const std::string& finding : soak_findings(result)) add_finding(diagnosis, "soak", result, finding);
    if (!soak.drift) short_soaks.push_back(result.id);
    if (soak.throttled_passes > 0 && (!result.clocks || result.clocks->throttled.empty())) {
      diagnosis.not_judged.push_back(
          fmt::format("{}: a GPU was throttled in {} of {} passes, and only soak.csv says why", result.id,
                      soak.throttled_passes, soak.passes));
      cast_doubt(diagnosis);
    }
  }
  if (!short_soaks.empty())
    diagnosis.not_judged.push_back(
        fmt::format("the soak had too few passes to show drift in {}", some_of(short_soaks)));
}

void add_throttled_gpus(Diagnosis& diagnosis, const Report& report) {
  const RankPlaces places = places_of_ranks(report.run);
  std::map<int, Suspect> by_rank;
  std::set<int> unread;
  for (const CaseResult& result : report.cases) {
    if (!result.clocks) continue;
    unread.insert(result.clocks->throttling_unknown.begin(), result.clocks->throttling_unknown.end());
    for (const Throttling& gpu : result.clocks->throttled) {
      if (!is_hardware_throttling(gpu)) continue;
      const std::string text = fmt::format("{}: throttled by {}, at {} MHz", result.id,
                                           fmt::join(gpu.reasons, " and "), gpu.sm_mhz);
      const auto place = places.find(gpu.rank);
      const Endpoint end = place == places.end() ? Endpoint{.rank = gpu.rank} : place->second;
      ++by_rank.try_emplace(gpu.rank, Suspect{SuspectKind::Gpu, {end}, "", 0, {text}}).first->second.strength;
    }
  }
  for (auto& entry : by_rank) diagnosis.suspects.push_back(std::move(entry.second));
  if (unread.empty()) return;
  diagnosis.not_judged.push_back(
      fmt::format("the driver did not say whether {} of the GPUs were throttled, the first being rank {}'s",
                  unread.size(), *unread.begin()));
}

// Within one node NCCL names a network too, and does not use it.
void add_sockets(Diagnosis& diagnosis, const Report& report) {
  const bool fell_back = std::ranges::any_of(report.cases, [&](const CaseResult& result) {
    const std::string nodes = field_text(result.resolved, "nodes");
    return field_text(result.resolved, "network") == kSocketNetwork &&
           (nodes.empty() ? report.run.hosts.size() > 1 : nodes != "1") &&
           !asks_for_sockets(report.run, field_text(result.params, "env"));
  });
  if (!fell_back) return;
  if (report.run.topology.empty()) diagnosis.not_judged.emplace_back(kUnknownNicsGap);
  for (const HostTopology& host : report.run.topology) {
    if (const auto evidence = idle_rdma_nics(host))
      diagnosis.suspects.push_back(cluster_suspect("sockets", {*evidence}));
  }
}

void add_unmeasured_cases(Diagnosis& diagnosis, const Report& report) {
  std::map<std::pair<CaseStatus, std::string>, std::vector<std::string>> ids_by_cause;
  for (const CaseResult& result : report.cases) {
    if (result.status != CaseStatus::Ok) ids_by_cause[{result.status, result.reason}].push_back(result.id);
  }
  for (const auto& [cause, ids] : ids_by_cause) {
    diagnosis.not_judged.push_back(
        fmt::format("no result for {} ({}: {})", some_of(ids), name_of(cause.first), cause.second));
    cast_doubt(diagnosis);
  }
}

}  // namespace

Diagnosis findings_of_cases(const Report& report) {
  Diagnosis diagnosis;
  for (const CaseResult& result : report.cases) {
    for (const std::string& missed : result.missed) add_finding(diagnosis, "expectations", result, missed);
  }
  add_soaks(diagnosis, report);
  add_throttled_gpus(diagnosis, report);
  add_sockets(diagnosis, report);
  add_unmeasured_cases(diagnosis, report);
  if (report.run.shared_gpu) diagnosis.not_judged.emplace_back(kSharedGpuGap);
  conclude(diagnosis, report.run.hosts.size());
  return diagnosis;
}

}  // namespace ringside
