#include "bench/analysis/accept/accept.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/analysis/cluster/diagnose.hpp"
#include "bench/analysis/cluster/run_facts.hpp"
#include "bench/analysis/expected/judge_cases.hpp"
#include "bench/analysis/expected/parts.hpp"

namespace ringside {
namespace {

bool has_judged_figure(const Diagnosis& diagnosis) {
  return std::ranges::any_of(diagnosis.figures, [](const Figure& figure) {
    return figure.leads && figure.expected && figure.why_not_judged.empty();
  });
}

// What a stage shows outright, whatever was slow before it. Where each GPU or host works by itself, a
// failure is its own.
Diagnosis faults_in(AcceptStage stage, const Report& report) {
  Diagnosis diagnosis = findings_of_cases(report);
  RankPlaces places = places_of_ranks(report.run);
  bool named = false;
  for (const CaseResult& result : report.cases) {
    if (!result.failed_rank || !has_parts(result)) continue;
    const Endpoint& place = places[*result.failed_rank];
    const bool of_gpu = stage == AcceptStage::Gpus;
    diagnosis.suspects.push_back(
        {of_gpu ? SuspectKind::Gpu : SuspectKind::Host,
         {of_gpu ? place : Endpoint{place.host}},
         "",
         1,
         {fmt::format("{}: {}: {}", describe_case(result), name_of(result.status), result.reason)}});
    named = true;
  }
  if (report.status == RunStatus::WrongData && !named)
    diagnosis.suspects.emplace_back(cluster_suspect("wrong data", {report.reason})).strength = 1;
  conclude(diagnosis, report.run.hosts.size());
  return diagnosis;
}

class AcceptJudge {
 public:
  AcceptJudge(const Acceptance& acceptance, const StageResults& results, const Criteria& criteria)
      : acceptance_(acceptance),
        results_(results),
        criteria_(criteria),
        hosts_(acceptance.run.hosts.size()) {}

  Diagnosis run() {
    if (results_.survey) add_part(whole_, judge_survey(*results_.survey, acceptance_, criteria_), "survey");
    for (const StageRecord& record : acceptance_.stages) {
      if (results_.reports.contains(record.stage)) add_stage(record.stage, results_.reports.at(record.stage));
      if (record.stage == AcceptStage::Links) add_communicator();
      note_absence(record);
    }
    add_part(whole_, judge_error_counts(acceptance_), "errors");
    add_ending();
    if (acceptance_.quick) {
      whole_.not_judged.emplace_back(
          "--quick can miss a fault between only two hosts, one that shows only in all_to_all across hosts, "
          "and one that takes heat or time to show");
    }
    if (!has_judged_figure(whole_)) doubt("no figure was set against what the hardware should give");
    keep_useful_exclusions(whole_, hosts_);
    return std::move(whole_);
  }

 private:
  void doubt(std::string sentence) {
    whole_.not_judged.push_back(std::move(sentence));
    cast_doubt(whole_);
  }

  [[nodiscard]] Diagnosis speeds_in(AcceptStage stage, const Report& report) const {
    if (results_.of_pairs.contains(stage)) return results_.of_pairs.at(stage);
    const ClusterFacts facts = facts_of(report.run, criteria_);
    Diagnosis diagnosis;
    note_status(diagnosis, report);
    if (stage == AcceptStage::Job) {
      if (turns_off_rack_links(report.run))
        diagnosis.not_judged.emplace_back("NVLink between hosts, which NCCL_MNNVL_ENABLE=0 turned off");
      find_slow_groups(report, std::max(criteria_.threshold.share, kLeastLossUnderLoad), diagnosis);
      judge_collectives(report, facts, diagnosis);
    } else {
      judge_parts(report, acceptance_.alone, facts, criteria_.threshold, diagnosis);
    }
    conclude(diagnosis, hosts_);
    return diagnosis;
  }

  // Pairs within one host have no model, and nor have MPI's collectives.
  [[nodiscard]] bool needs_expected_figure(AcceptStage stage) const {
    if (stage == AcceptStage::Links) return hosts_ > 1;
    return stage != AcceptStage::Job || acceptance_.has_gpus;
  }

  [[nodiscard]] bool has_stalled(const Endpoint& end) const {
    const std::optional<Stall>& stall = acceptance_.run.stall;
    return stall && std::ranges::any_of(stall->ranks, [&](const StalledRank& each) {
             return each.host == end.host && (end.rank < 0 || each.rank == end.rank);
           });
  }

  // A slow part slows every larger set that it is in, so a later stage would blame the wrong thing. Only a
  // narrow uplink needs the load to show.
  [[nodiscard]] bool is_explained(AcceptStage stage, const Suspect& suspect) const {
    const auto is_same = [&](const Suspect& known) {
      return known.kind == suspect.kind && known.name() == suspect.name();
    };
    const auto is_its_gpu = [&](const Suspect& known) {
      return known.kind == SuspectKind::Gpu && !suspect.ends.empty() &&
             known.ends[0].host == suspect.ends[0].host;
    };
    if (std::ranges::any_of(whole_.suspects, is_same)) return false;
    if (suspect.ends.size() == 2 && (has_stalled(suspect.ends[0]) || has_stalled(suspect.ends[1])))
      return true;
    if (stage == AcceptStage::Hosts) return std::ranges::any_of(whole_.suspects, is_its_gpu);
    if (stage == AcceptStage::Load)
      return slow_stages_.contains(AcceptStage::Links) && suspect.kind != SuspectKind::Groups;
    return stage == AcceptStage::Job && !slow_stages_.empty();
  }

  void add_stage(AcceptStage stage, const Report& report) {
    const std::string label(name_of(stage));
    Diagnosis part = speeds_in(stage, report);
    if (needs_expected_figure(stage) && !has_judged_figure(part)) {
      part.not_judged.emplace_back("none of its figures could be set against what the hardware should give");
      cast_doubt(part);
    }
    if (stage == AcceptStage::Links && acceptance_.has_gpus &&
        field_text(report.run.links, "backend") != "nccl") {
      part.not_judged.emplace_back("the network was not measured with NCCL, which the GPUs' jobs use");
      cast_doubt(part);
    }
    const size_t explained = std::erase_if(part.suspects, [&](const Suspect& suspect) {
      if (!is_explained(stage, suspect)) return false;
      part.notes.push_back(fmt::format("{} {} may only follow from another suspect: {}",
                                       name_of(suspect.kind), suspect.name(), suspect.evidence.front()));
      return true;
    });
    if (explained > 0) {
      part.exclude.clear();
      conclude(part, hosts_);
    }
    if (stage != AcceptStage::Gpus && explained + part.suspects.size() > 0) slow_stages_.insert(stage);
    add_part(whole_, std::move(part), label);
    add_part(whole_, faults_in(stage, report), label);
  }

  void add_communicator() {
    if (!acceptance_.communicator) return;
    const auto add = [&](const char* what, const char* unit, double value) {
      whole_.figures.push_back({.stage = "links",
                                .what = what,
                                .unit = unit,
                                .measured = value,
                                .why_not_judged = "there is no model for it",
                                .leads = true});
    };
    const CommunicatorCost& cost = *acceptance_.communicator;
    add("making the job's communicator", "s", cost.seconds);
    if (cost.gpu_bytes > 0)
      add("its GPU memory on a rank", "MiB", static_cast<double>(cost.gpu_bytes) / kMebibyte);
    if (cost.host_bytes > 0)
      add("its host memory on a rank", "MiB", static_cast<double>(cost.host_bytes) / kMebibyte);
  }

  void note_absence(const StageRecord& record) {
    const std::string_view name = name_of(record.stage);
    const bool has_results = record.stage == AcceptStage::Survey ? results_.survey.has_value()
                                                                 : results_.reports.contains(record.stage);
    if (!record.not_run.empty()) {
      whole_.not_judged.push_back(fmt::format("{}: the stage did not run, since {}", name, record.not_run));
      if (record.needed) cast_doubt(whole_);
    } else if (!record.finished) {
      doubt(fmt::format("{}: the stage {}", name, has_results ? "did not finish" : "was not reached"));
    } else if (!has_results) {
      doubt(fmt::format("{}: the stage's results are missing from the folder", name));
    }
  }

  void add_ending() {
    Diagnosis ending;
    note_status(ending, {acceptance_.status, acceptance_.reason});
    if (const std::optional<Stall>& stall = acceptance_.run.stall) {
      RankPlaces places = places_of_ranks(acceptance_.run);
      for (const StalledRank& each : stall->ranks) {
        const Endpoint end = places.contains(each.rank) ? places[each.rank] : Endpoint{each.host, each.rank};
        constexpr double kAboveAnyLoss = 1e9;
        ending.suspects.push_back(
            {SuspectKind::Rank,
             {end},
             "",
             kAboveAnyLoss,
             {fmt::format("it held the job up in {}: {}", stall->step, each.evidence)}});
      }
    }
    conclude(ending, hosts_);
    add_part(whole_, std::move(ending));
  }

  const Acceptance& acceptance_;
  const StageResults& results_;
  const Criteria& criteria_;
  size_t hosts_;
  Diagnosis whole_;
  std::set<AcceptStage> slow_stages_;  // of those that measure links
};

}  // namespace

Diagnosis diagnose_acceptance(const Acceptance& acceptance, const StageResults& results,
                              const Criteria& criteria) {
  return AcceptJudge(acceptance, results, criteria).run();
}

}  // namespace ringside
