#include "bench/analysis/cluster/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace ringside {
namespace {

void add_new(std::vector<std::string>& known, const std::vector<std::string>& more) {
  std::set<std::string> seen(known.begin(), known.end());
  for (const std::string& sentence : more) {
    if (seen.insert(sentence).second) known.push_back(sentence);
  }
}

void order_suspects(Diagnosis& diagnosis) {
  std::vector<Suspect> merged;
  std::map<std::pair<SuspectKind, std::string>, size_t> places;
  for (const Suspect& suspect : diagnosis.suspects) {
    const auto [place, fresh] = places.try_emplace({suspect.kind, suspect.name()}, merged.size());
    if (fresh) {
      merged.push_back(suspect);
      continue;
    }
    Suspect& known = merged[place->second];
    known.strength += suspect.strength;
    known.evidence.insert(known.evidence.end(), suspect.evidence.begin(), suspect.evidence.end());
    if (known.direction != suspect.direction) known.direction.clear();
  }
  for (Suspect& suspect : merged) add_new(suspect.evidence, std::exchange(suspect.evidence, {}));
  std::ranges::stable_sort(merged, std::greater(), &Suspect::strength);
  diagnosis.suspects = std::move(merged);
  if (!diagnosis.suspects.empty()) diagnosis.verdict = Verdict::Suspects;
}

}  // namespace

void cast_doubt(Diagnosis& diagnosis) {
  if (diagnosis.verdict == Verdict::Healthy) diagnosis.verdict = Verdict::Inconclusive;
}

void note_status(Diagnosis& diagnosis, const Report& report) {
  if (report.status == RunStatus::Ok) return;
  diagnosis.notes.push_back(fmt::format("the run's status is {}: {}", name_of(report.status), report.reason));
  cast_doubt(diagnosis);
}

Suspect cluster_suspect(std::string title, std::vector<std::string> evidence) {
  return {.kind = SuspectKind::Cluster, .evidence = std::move(evidence), .title = std::move(title)};
}

Suspect rail_suspect(int rail) {
  return {.kind = SuspectKind::Rail, .title = fmt::format("local rank {}", rail), .rail = rail};
}

void conclude(Diagnosis& diagnosis, size_t hosts) {
  order_suspects(diagnosis);
  // A link is avoided by leaving out either end, so links come after the hosts that go anyway.
  std::set<std::string> excluded;
  if (hosts > 1) excluded.insert(diagnosis.exclude.begin(), diagnosis.exclude.end());
  for (const size_t ends : {1, 2}) {
    for (const Suspect& suspect : diagnosis.suspects) {
      if (hosts > 1 && suspect.ends.size() == ends && !excluded.contains(suspect.ends.back().host))
        excluded.insert(suspect.ends[0].host);
    }
  }
  diagnosis.exclude.assign(excluded.begin(), excluded.end());
  keep_useful_exclusions(diagnosis, hosts);
}

void keep_useful_exclusions(Diagnosis& diagnosis, size_t hosts) {
  if (hosts > 2 && diagnosis.exclude.size() >= hosts) diagnosis.exclude.clear();
}

void add_part(Diagnosis& whole, Diagnosis part, const std::string& label) {
  const std::string prefix = label.empty() ? "" : label + ": ";
  const auto mark = [&](std::vector<std::string>& sentences) -> const std::vector<std::string>& {
    for (std::string& sentence : sentences) sentence.insert(0, prefix);
    return sentences;
  };
  add_new(whole.notes, mark(part.notes));
  add_new(whole.not_judged, mark(part.not_judged));
  add_new(whole.exclude, part.exclude);
  std::ranges::sort(whole.exclude);
  for (TestVerdict& test : part.tests) whole.tests.emplace_back(std::move(test)).test.insert(0, prefix);
  for (Figure& figure : part.figures) {
    if (figure.stage.empty()) figure.stage = label;
    whole.figures.push_back(std::move(figure));
  }
  for (Suspect& suspect : part.suspects) mark(whole.suspects.emplace_back(std::move(suspect)).evidence);
  if (part.step) whole.step = std::move(part.step);
  if (part.verdict != Verdict::Healthy) cast_doubt(whole);
  order_suspects(whole);
}

std::string some_of(const std::vector<std::string>& names, ptrdiff_t most_named) {
  const ptrdiff_t named = std::min(most_named, std::ssize(names));
  const std::string text = fmt::to_string(fmt::join(names.begin(), names.begin() + named, ", "));
  return named == std::ssize(names) ? text : fmt::format("{} and {} more", text, std::ssize(names) - named);
}

}  // namespace ringside
