// From suspects and doubts to a verdict, and from the verdicts of several parts to one.
#pragma once

#include "bench/model/pairs.hpp"
#include "bench/model/result.hpp"

namespace ringside {

inline constexpr const char* kSharedGpuGap =
    "ranks shared a GPU, so the figures say nothing about NVLink or a network";

// Makes a healthy verdict inconclusive.
void cast_doubt(Diagnosis& diagnosis);

// A run that did not end well is never healthy.
void note_status(Diagnosis& diagnosis, const Report& report);

// A finding that no host accounts for.
Suspect cluster_suspect(std::string title, std::vector<std::string> evidence);

// With no evidence yet.
Suspect rail_suspect(int rail);

// Merges each suspect's entries and orders them, and sets the verdict and the hosts to exclude.
void conclude(Diagnosis& diagnosis, size_t hosts);

// Where every one of three hosts or more is suspect, they share the fault, and other hosts would have it too.
void keep_useful_exclusions(Diagnosis& diagnosis, size_t hosts);

// Adds a concluded diagnosis to another, with `label` in front of its sentences. The graver verdict wins.
void add_part(Diagnosis& whole, Diagnosis part, const std::string& label = "");

// "a, b, c and 5 more"
std::string some_of(const std::vector<std::string>& names, ptrdiff_t most_named = 8);

}  // namespace ringside
