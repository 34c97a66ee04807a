#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "bench/analysis/cluster/paths.hpp"
#include "bench/analysis/cluster/topology_checks.hpp"
#include "bench/formats/cluster/nccl_topology.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/job/stages.hpp"
#include "bench/measure/runner.hpp"
#include "bench/runtime/topology/probe.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

Topology parse_topology(const std::string& text, const fs::path& path) {
  if (const size_t first = text.find_first_of("<{"); first != std::string::npos && text[first] == '{')
    return topology_from_json(text, path.string());
  Topology hosts = text.find("<topology") != std::string::npos
                       ? Topology{parse_hwloc_topology(text, path.string())}
                       : parse_nccl_topology(text, path.string());
  for (HostTopology& host : hosts) {
    summarize_devices(host);
    if (host.name.empty()) host.name = path.stem().string();
  }
  return hosts;
}

// For a file that could not be read as a topology, where a parser's complaint would mislead.
void refuse_log(std::string_view text, const fs::path& path) {
  const auto has = [&](std::string_view sign) { return text.find(sign) != std::string_view::npos; };
  const auto refuse = [&](std::string_view what, std::string_view use) {
    throw InputError(
        "{} is {}, which holds no topology; {}. To write a topology, use 'lstopo --of xml' or "
        "NCCL_TOPO_DUMP_FILE",
        path.string(), what, use);
  };
  if (std::ranges::any_of(name_list("Collective test ", "nThread ", "out-of-place", "\"nccl_version\""), has))
    refuse("a log of nccl-tests", "'ringside import' makes a run of it");
  if (has("# OSU ")) refuse("a log of OSU's benchmarks", "'ringside import' makes a run of it");
  if (has(" NCCL INFO ")) refuse("NCCL's debug log", "'ringside replay' reads its calls");
}

Topology read_topology(fs::path path) {
  if (fs::is_directory(path))
    path /=
        fs::exists(path / "report.json") && !fs::exists(path / kTopologyFile) ? "report.json" : kTopologyFile;
  const std::string text = read_file(path, is_run_file(path) ? kLargestReportBytes : size_t{1} << 30);
  try {
    return parse_topology(text, path);
  } catch (const InputError&) {
    refuse_log(text, path);
    throw;
  }
}

void save(const Topology& topology, const Findings& findings, const fs::path& folder, bool overwrite) {
  try {
    if (!overwrite && fs::exists(folder / kTopologyFile))
      throw InputError("{} already holds a topology; choose another --out, or pass --overwrite",
                       folder.string());
    fs::create_directories(folder);
    if (holds_early_end(folder)) remove_run(folder);
    write_file(folder / kTopologyFile, topology_to_json(topology, texts_of(findings)));
  } catch (const std::system_error& error) {
    throw InputError("--out {}: {}", folder.string(), error.code().message());
  }
}

std::string listing(const char* heading, const std::vector<std::string>& sentences,
                    const char* if_empty = nullptr) {
  if (sentences.empty()) return if_empty == nullptr ? "" : fmt::format("{}: {}\n", heading, if_empty);
  std::string text = fmt::format("{}: {}\n", heading, sentences.size());
  for (const std::string& sentence : sentences) text += fmt::format("  {}\n", plain_text(sentence));
  return text;
}

bool lists_nothing_to_check(const HostTopology& host) {
  return host.partial && host.gpus.empty() && host.nics.empty();
}

// Hosts that would share a name are told apart by their files' paths.
Topology read_topologies(const std::vector<std::string>& paths) {
  std::vector<Topology> files;
  std::map<std::string, int> uses;
  for (const std::string& path : paths) {
    for (const HostTopology& host : files.emplace_back(read_topology(path))) ++uses[host.name];
  }
  Topology topology;
  for (size_t i = 0; i < files.size(); ++i) {
    for (HostTopology& host : files[i]) {
      if (uses[host.name] > 1) host.name = files[i].size() == 1 ? paths[i] : paths[i] + ":" + host.name;
      topology.push_back(std::move(host));
    }
  }
  return topology;
}

// Saves it, prints it and returns what there is to look into. `job_findings` are those that it does not show.
Findings review_topology(const Topology& topology, const SurveyOptions& options, std::ostream& out,
                         const Findings& job_findings) {
  const Topology earlier = options.earlier ? read_topology(*options.earlier) : Topology();
  Findings findings = topology_findings(topology);
  findings.insert(findings.begin(), job_findings.begin(), job_findings.end());
  if (options.folder) save(topology, findings, *options.folder, options.overwrite);
  if (options.earlier) {
    const std::vector<std::string> differences = topology_differences(earlier, topology);
    out << listing("not compared", topology_not_compared(earlier, topology))
        << listing("findings", texts_of(job_findings)) << listing("differences", differences, "none")
        << std::flush;
    findings = job_findings;
    for (const std::string& difference : differences) findings.push_back({.message = difference});
    return findings;
  }
  for (const HostTopology& kind : kinds_of_host(topology)) out << topology_table(kind);
  out << listing("not checked", topology_not_checked(topology))
      << listing("findings", texts_of(findings),
                 std::ranges::any_of(topology, lists_nothing_to_check) ? "unknown" : "none")
      << std::flush;
  return findings;
}

class SurveyStage : public Stage {
 public:
  SurveyStage(MpiJob& job, SurveyOptions options) : job_(job), options_(std::move(options)) {}

  StageResult measure() override {
    // GPUs that cannot be opened are a finding, and the map shows on which hosts.
    const Machine& machine = job_.machine();
    Findings findings;
    if (machine.gpu() == nullptr && machine.has_gpu_hardware())
      findings.push_back({.message = machine.no_gpu_reason()});
    const Topology topology = survey_hosts(machine);
    on_rank_0(job_.world(),
              [&] { findings = review_topology(topology, options_, job_.console().out, findings); });
    return {.findings = findings};
  }

 private:
  MpiJob& job_;
  SurveyOptions options_;
};

}  // namespace

// It writes a report only where it ends early, and never over that of a run.
StageResult run_survey(MpiJob& job, const SurveyOptions& options) {
  return job.run_stage(std::make_unique<SurveyStage>(job, options),
                       {.folder = options.folder.value_or(""),
                        .overwrite = options.folder && holds_early_end(*options.folder)});
}

Findings survey_files(const std::vector<std::string>& paths, const SurveyOptions& options,
                      std::ostream& out) {
  return review_topology(read_topologies(paths), options, out, {});
}

}  // namespace ringside
