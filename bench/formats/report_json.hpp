// report.json and the lines of cases.jsonl. Secrets are removed both in writing and in reading.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "bench/model/result.hpp"

namespace ringside {

// A case of 16,384 ranks takes 3 to 10 MB where they are listed in it, as release 0.1.0 did.
inline constexpr size_t kLargestReportBytes = size_t{64} << 30;

std::string report_to_json(const Report& report);
std::string case_to_json(const CaseResult& result);  // one line, with no line end

// A run's `config_json` as a report holds it.
std::string recorded_config(const std::string& config_json);

std::string topology_to_json(const Topology& topology, const std::vector<std::string>& findings = {});

// Each passes over fields that it does not know, and throws InputError that names `source`.
Report report_from_json(std::string_view text, std::string_view source);
Report read_report_file(const std::filesystem::path& file);  // never holding all of its text
CaseResult case_from_json(std::string_view text, std::string_view source);
Topology topology_from_json(std::string_view text, std::string_view source);  // or from a report
std::vector<std::string> topology_findings_from_json(std::string_view text, std::string_view source);

}  // namespace ringside
