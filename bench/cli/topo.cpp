#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "bench/analysis/cluster/paths.hpp"
#include "bench/analysis/cluster/topology_checks.hpp"
#include "bench/cli/commands.hpp"
#include "bench/cli/together.hpp"
#include "bench/cli/topology_table.hpp"
#include "bench/formats/cluster/nccl_topology.hpp"
#include "bench/formats/escape.hpp"
#include "bench/formats/files.hpp"
#include "bench/formats/report_json.hpp"
#include "bench/measure/survey.hpp"
#include "bench/runtime/topology/hwloc_host.hpp"
#include "bench/runtime/watchdog.hpp"

namespace ringside {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTopologyFile = "topology.json";

Topology read_topology(fs::path path) {
  if (fs::is_directory(path))
    path /=
        fs::exists(path / "report.json") && !fs::exists(path / kTopologyFile) ? "report.json" : kTopologyFile;
  const std::string text = read_file(path, size_t{1} << 30);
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

bool print_list(const char* heading, const std::vector<std::string>& sentences) {
  fmt::print("{}: {}\n", heading, sentences.empty() ? "none" : std::to_string(sentences.size()));
  for (const std::string& sentence : sentences) fmt::print("  {}\n", plain_text(sentence));
  std::fflush(stdout);
  return !sentences.empty();
}

class TopoCommand : public Command {
 public:
  [[nodiscard]] std::string name() const override { return "topo"; }
  [[nodiscard]] std::string summary() const override {
    return "Map the hosts' devices and point out what is odd";
  }

  std::vector<Option> options() override {
    return {{"--out", "DIR", "the folder for topology.json", &out_},
            {"--overwrite", "", "replace a topology.json that is already there", &overwrite_},
            {"--from", "FILE",
             "read XML of hwloc, NCCL or RCCL, a topology or a run, without MPI; may repeat", &from_},
            {"--diff", "FILE", "print only what has changed since this earlier topology", &diff_},
            {"--timeout", "SECONDS",
             fmt::format("give up when probing the hosts takes longer [{}]", kDefaultTimeoutS), &timeout_}};
  }

  void prepare(const std::vector<std::string>& command_line) override {
    const auto reads = [](const std::string& word) {
      return word == "--from" || word.starts_with("--from=");
    };
    if (std::none_of(command_line.begin(), command_line.end(), reads))
      check_launch(world_.emplace(), command_line);
  }

  [[nodiscard]] bool speaks() const override { return !world_ || world_->rank() == 0; }

  ExitCode run() override {
    const double timeout_s = parse_timeout_s(timeout_);
    if (!world_) return present(read_topologies(from_)) ? ExitCode::Finding : ExitCode::Ok;
    World& world = *world_;
    Watchdog& watchdog =
        watchdog_.emplace(watchdog_allowance_s(world, timeout_s), [timeout_s](const std::string& step) {
          std::cerr << fmt::format("ringside: {}\n", timeout_reason(step, timeout_s));
        });
    watchdog.begin("mapping the hosts");
    bool found = false;
    as_input(world, [&] {
      const Topology topology = survey_hosts(Machine(world, timeout_s / 2));
      found = speaks() && present(topology);
    });
    return world.max(found ? 1 : 0) > 0 ? ExitCode::Finding : ExitCode::Ok;
  }

 private:
  // Whether there is anything to look into.
  [[nodiscard]] bool present(const Topology& topology) const {
    const Topology earlier = diff_ ? read_topology(*diff_) : Topology();
    if (out_) save(topology, *out_);
    if (diff_) return print_list("differences", topology_differences(earlier, topology));
    for (const HostTopology& kind : kinds_of_host(topology)) fmt::print("{}", topology_table(kind));
    return print_list("findings", topology_findings(topology));
  }

  void save(const Topology& topology, const fs::path& folder) const {
    try {
      if (!overwrite_ && fs::exists(folder / kTopologyFile))
        throw InputError(fmt::format("{} already holds a topology; choose another --out, or pass --overwrite",
                                     folder.string()));
      fs::create_directories(folder);
      write_file(folder / kTopologyFile, topology_to_json(topology, topology_findings(topology)));
    } catch (const std::system_error& error) {
      throw InputError(fmt::format("--out {}: {}", folder.string(), error.code().message()));
    }
  }

  std::optional<std::string> out_;
  std::optional<std::string> diff_;
  std::optional<std::string> timeout_;
  std::vector<std::string> from_;
  bool overwrite_ = false;
  std::optional<Watchdog> watchdog_;
  std::optional<World> world_;  // last, so that the watchdog outlasts MPI's shutdown
};

}  // namespace

std::unique_ptr<Command> make_topo_command() { return std::make_unique<TopoCommand>(); }

}  // namespace ringside
