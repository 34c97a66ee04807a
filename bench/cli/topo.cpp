#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "bench/analysis/cluster/paths.hpp"
#include "bench/analysis/cluster/topology_checks.hpp"
#include "bench/cli/commands.hpp"
#include "bench/cli/mpi_command.hpp"
#include "bench/cli/topology_table.hpp"
#include "bench/formats/cluster/nccl_topology.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/formats/run_folder.hpp"
#include "bench/measure/survey.hpp"
#include "bench/runtime/topology/hwloc_host.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTopologyFile = "topology.json";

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
        fmt::format("{} is {}, which holds no topology; {}. To write a topology, use 'lstopo --of xml' or "
                    "NCCL_TOPO_DUMP_FILE",
                    path.string(), what, use));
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
  const std::string text = read_file(path, size_t{1} << 30);
  try {
    return parse_topology(text, path);
  } catch (const InputError&) {
    refuse_log(text, path);
    throw;
  }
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

void print_list(const char* heading, const std::vector<std::string>& sentences,
                const char* if_empty = nullptr) {
  if (sentences.empty() && if_empty == nullptr) return;
  fmt::print("{}: {}\n", heading, sentences.empty() ? if_empty : std::to_string(sentences.size()));
  for (const std::string& sentence : sentences) fmt::print("  {}\n", plain_text(sentence));
  std::fflush(stdout);
}

bool lists_nothing_to_check(const HostTopology& host) {
  return host.partial && host.gpus.empty() && host.nics.empty();
}

class TopoCommand : public MpiCommand {
 public:
  [[nodiscard]] std::string name() const override { return "topo"; }
  [[nodiscard]] std::string summary() const override {
    return "Map the hosts' devices and point out what is odd";
  }

  std::vector<Option> options() override {
    return shared_options(
        {"--out", "DIR", "the folder for topology.json"}, "probing the hosts",
        {{"--from", "FILE", "read XML of hwloc, NCCL or RCCL, a topology or a run, without MPI; may repeat",
          &from_},
         {"--diff", "FILE", "print only what has changed since this earlier topology", &diff_}});
  }

  void prepare(const std::vector<std::string>& command_line) override {
    MpiCommand::prepare(command_line);
    reads_files_ = std::ranges::any_of(command_line, [](const std::string& word) {
      return word == "--from" || word.starts_with("--from=");
    });
  }

  [[nodiscard]] bool speaks() const override { return reads_files_ || MpiCommand::speaks(); }

  ExitCode run() override {
    if (!reads_files_) return MpiCommand::run();
    return present(read_topologies(from_)) ? ExitCode::Finding : ExitCode::Ok;
  }

 private:
  // It writes a report only where it ends early, and never over that of a run.
  Destination read_arguments() override { return {out_.value_or(""), out_ && holds_early_end(*out_)}; }

  void measure() override {
    // GPUs that cannot be opened are a finding, and the map shows on which hosts.
    const Machine machine(world(), kernel_patience_s());
    std::vector<std::string> findings;
    if (machine.gpu() == nullptr && machine.has_gpu_hardware()) findings.push_back(machine.no_gpu_reason());
    const Topology topology = survey_hosts(machine);
    on_rank_0(world(), [&] { found_ = present(topology, findings); });
    begin_shutdown({});
  }

  [[nodiscard]] bool has_findings() const override { return found_; }

  // Whether there is anything to look into. `job_findings` are those that the topology does not show.
  [[nodiscard]] bool present(const Topology& topology,
                             const std::vector<std::string>& job_findings = {}) const {
    const Topology earlier = diff_ ? read_topology(*diff_) : Topology();
    std::vector<std::string> findings = topology_findings(topology);
    findings.insert(findings.begin(), job_findings.begin(), job_findings.end());
    if (out_) save(topology, findings, *out_);
    if (diff_) {
      const std::vector<std::string> differences = topology_differences(earlier, topology);
      print_list("not compared", topology_not_compared(earlier, topology));
      print_list("findings", job_findings);
      print_list("differences", differences, "none");
      return !differences.empty() || !job_findings.empty();
    }
    for (const HostTopology& kind : kinds_of_host(topology)) fmt::print("{}", topology_table(kind));
    print_list("not checked", topology_not_checked(topology));
    print_list("findings", findings,
               std::ranges::any_of(topology, lists_nothing_to_check) ? "unknown" : "none");
    return !findings.empty();
  }

  void save(const Topology& topology, const std::vector<std::string>& findings,
            const fs::path& folder) const {
    try {
      if (!overwrite_ && fs::exists(folder / kTopologyFile))
        throw InputError(fmt::format("{} already holds a topology; choose another --out, or pass --overwrite",
                                     folder.string()));
      fs::create_directories(folder);
      if (holds_early_end(folder)) remove_run(folder);
      write_file(folder / kTopologyFile, topology_to_json(topology, findings));
    } catch (const std::system_error& error) {
      throw InputError(fmt::format("--out {}: {}", folder.string(), error.code().message()));
    }
  }

  std::optional<std::string> diff_;
  std::vector<std::string> from_;
  bool reads_files_ = false;
  bool found_ = false;
};

}  // namespace

std::unique_ptr<Command> make_topo_command() { return std::make_unique<TopoCommand>(); }

}  // namespace ringside
