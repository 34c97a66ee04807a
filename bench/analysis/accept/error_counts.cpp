// What the counters of errors say. accept.hpp declares the function.
#include <fmt/core.h>

#include "bench/analysis/accept/accept.hpp"
#include "bench/analysis/cluster/run_facts.hpp"
#include "bench/analysis/cluster/verdict.hpp"

namespace ringside {

Diagnosis judge_error_counts(const Acceptance& acceptance) {
  constexpr int64_t kFewestForAFault = 100;  // sound links and memory correct an error now and then
  const RunInfo& run = acceptance.run;
  const ErrorCounts& counts = acceptance.errors;
  RankPlaces places = places_of_ranks(run);
  Diagnosis diagnosis;
  for (const ErrorCounter& counter : counts.raised) {
    const bool of_gpu = counter.nic.empty();
    const Endpoint end = of_gpu ? places[counter.rank] : Endpoint{places[counter.rank].host};
    const std::string what =
        of_gpu ? counter.name : fmt::format("{} of the NIC {}", counter.name, counter.nic);
    const std::string text =
        counter.after > counter.before
            ? fmt::format("{} rose from {} to {} during the run", what, counter.before, counter.after)
            : fmt::format("{} stood at {} before the run", what, counter.after);
    if (counter.is_full && counter.after == counter.before) {
      diagnosis.not_judged.push_back(
          fmt::format("{}: {}, and can count no more; clear it", end.label(), text));
      cast_doubt(diagnosis);
    } else if (counter.grave || counter.is_full ||
               static_cast<double>(counter.after) - static_cast<double>(counter.before) >= kFewestForAFault) {
      diagnosis.suspects.push_back({of_gpu ? SuspectKind::Gpu : SuspectKind::Host, {end}, "", 1, {text}});
    } else {
      diagnosis.notes.push_back(fmt::format("{}: {}", end.label(), text));
    }
  }
  if (const auto unread = std::ssize(run.gpus) - counts.gpus_read; unread > 0)
    diagnosis.not_judged.push_back(
        fmt::format("NVML gave no counters of errors for {} of the {} GPUs", unread, run.gpus.size()));
  if (const auto unread = std::ssize(run.hosts) - counts.hosts_read; unread > 0 && run.hosts.size() > 1)
    diagnosis.not_judged.push_back(fmt::format(
        "the NICs' counters of errors could not be read on {} of the {} hosts", unread, run.hosts.size()));
  conclude(diagnosis, run.hosts.size());
  return diagnosis;
}

}  // namespace ringside
