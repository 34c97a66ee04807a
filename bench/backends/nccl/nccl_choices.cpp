#include "bench/backends/nccl/nccl_choices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "bench/model/enums.hpp"
#include "bench/tuner/table.hpp"

namespace ringside {
namespace {

// What follows the last `mark`, to the end of its line or to `stop`. Empty where there is none.
std::string after(std::string_view log, std::string_view mark, std::string_view stop = "\n") {
  const size_t at = log.rfind(mark);
  if (at == std::string_view::npos) return {};
  log.remove_prefix(at + mark.size());
  return std::string(trim(log.substr(0, std::min(log.find('\n'), log.find(stop)))));
}

int64_t number_after(std::string_view log, std::string_view mark) {
  return std::atoi(after(log, mark).c_str());
}

// Before 2.24 the log has numbers.
std::string named(const std::string& word, std::span<const std::string_view> names) {
  const bool is_number = word.size() == 1 && std::isdigit(static_cast<unsigned char>(word[0])) != 0;
  const auto number = static_cast<size_t>(word[0] - '0');
  return is_number && number < names.size() ? std::string(names[number]) : canonical_name(word);
}

bool is_asked_for(const std::string& plugin) { return !plugin.empty() && canonical_name(plugin) != "none"; }

// With NCCL's own words on why, where it has any.
std::string not_loaded(std::string_view variable, const std::string& value, std::string_view log,
                       std::string_view mark) {
  std::string why;
  for (const std::string_view line : split(log, '\n')) {
    const std::string said = after(line, mark);
    if (why.empty() && said.find(value) != std::string::npos && said.find(" set ") == std::string::npos)
      why = said;
  }
  return fmt::format("{} is {}, but NCCL did not load it{}", variable, value, why.empty() ? "" : ": " + why);
}

// "mlx5_0" from "[0]mlx5_0:1/IB". Only a port other than the first needs its number.
std::string device_name(std::string_view entry, bool has_port) {
  entry = trim(entry.substr(entry.find(']') + 1));
  const size_t colon = entry.find(':');
  const int port = has_port && colon != std::string_view::npos
                       ? std::atoi(std::string(entry.substr(colon + 1)).c_str())
                       : 1;
  const std::string name(entry.substr(0, colon));
  return port > 1 ? fmt::format("{}:{}", name, port) : name;
}

}  // namespace

Fields chosen_method(std::string_view log) {
  const std::string line = after(log, " Bytes -> ");
  if (line.starts_with("cudaMemcpy")) return {{"algorithm", "copy_engine"}};
  if (line.starts_with("Kernel ")) {
    return {{"algorithm", "symmetric"},
            {"kernel", after(line, "Kernel ", " ")},
            {"channels", number_after(line, " nchannels ")}};
  }
  if (!line.starts_with("Algo ")) return {};
  Fields method{{"algorithm", named(after(line, "Algo ", " "), tuner::kAlgorithms)},
                {"protocol", named(after(line, " proto ", " "), tuner::kProtocols)}};
  if (line.find("={") != std::string::npos)
    method.emplace_back("channels", number_after(line, "..") - number_after(line, "={") + 1);
  return method;
}

NcclSetup::NcclSetup(std::string net_plugin, std::string tuner_plugin, std::string network)
    : net_plugin_(std::move(net_plugin)),
      tuner_plugin_(std::move(tuner_plugin)),
      wanted_network_(std::move(network)) {}

// "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB ...". Before 2.24, two ports that act as one are
// "[0]={[0] mlx5_0:1/IB, [1] mlx5_1:1/IB}"; since then they have a line of their own.
void NcclSetup::read_devices(std::string_view line) {
  if (const std::string made = after(line, "NET/IB : Made virtual device [");
      made.find('+') != std::string::npos) {
    std::string& names = devices_["IB"][std::atoi(made.c_str())] = after(made, "name=", " ");
    std::ranges::replace(names, '+', ' ');
  }
  for (const std::string network : {"IB", "Socket"}) {
    const std::string list = after(line, "NET/" + network + " : Using", ";");
    for (size_t at = list.find('[');
         at != std::string::npos && std::isdigit(static_cast<unsigned char>(list[at + 1])) != 0;) {
      const bool merged = list.find("]={", at) == list.find(']', at);
      const size_t end = list.find(merged ? "}" : " [", at);
      std::string_view entry = std::string_view(list).substr(at, end - at);
      if (merged) entry.remove_prefix(entry.find('{') + 1);
      std::vector<std::string> names;
      for (const std::string_view port : split(entry, ','))
        names.push_back(device_name(port, network == "IB"));
      devices_[network][std::atoi(&list[at + 1])] = fmt::format("{}", fmt::join(names, " "));
      at = list.find('[', end);
    }
  }
}

// "... [send] via NET/IB/3/GDRDMA". With "3(1)", the traffic leaves through another rank's NIC.
void NcclSetup::read_connections(std::string_view log) {
  for (const std::string_view line : split(log, '\n')) {
    const std::string way = after(line, " via NET/");
    const std::vector<std::string_view> parts = split(way, '/');
    if (parts.size() < 2 || parts[1].find('(') != std::string_view::npos) continue;
    std::string network(parts[0]);
    const int number = std::atoi(std::string(parts[1]).c_str());
    const auto& devices = devices_[network.starts_with("IB") ? "IB" : network];  // HPC-X's plugin is IBext
    if (const auto known = devices.find(number); known != devices.end()) {
      for (const std::string_view name : split(known->second, ' ')) nics_.emplace(name);
    } else {
      std::ranges::replace(network, ' ', '_');
      nics_.insert(fmt::format("{}/{}", network, number));
    }
  }
}

Fields NcclSetup::read_call(std::string_view log) {
  read_connections(log);
  if (nics_.empty()) return {};
  return {{"nics", fmt::format("{}", fmt::join(nics_, " "))}};
}

Fields NcclSetup::read(std::string_view log) {
  const std::string network = after(log, "Using network ");
  if (network.empty()) return {};  // this rank made none
  for (const std::string_view line : split(log, '\n')) {
    read_devices(line);
    if (std::string name = after(line, "Loaded net plugin ", " (v"); !name.empty())
      plugin_networks_.insert(std::move(name));
    for (const auto* mark : {"TUNER/Plugin: Using ", "Using tuner plugin ", "Using tuner plugin: "}) {
      const std::string name = after(line, mark, " (v");
      if (!name.empty() && !name.starts_with("internal tuner")) tuner_ = name;
    }
  }
  nics_.clear();
  read_connections(log);
  const int64_t nodes = number_after(log, " nNodes ");

  // Before 2.24, NCCL does not log the loading of a plugin with its newest interface.
  const bool plugin_in_use = plugin_networks_.contains(network) || (network != "IB" && network != "Socket");
  if (is_asked_for(net_plugin_) && !plugin_in_use) {
    if (plugin_networks_.empty()) {
      problem_ = not_loaded("NCCL_NET_PLUGIN", net_plugin_, log, "NET/Plugin: ");
    } else if (nodes > 1 && wanted_network_.empty()) {
      problem_ =
          fmt::format("NCCL_NET_PLUGIN is {}, but it did not start, and NCCL fell back on its own {} network",
                      net_plugin_, network);
    }
  }
  if (is_asked_for(tuner_plugin_) && tuner_.empty())
    problem_ = not_loaded("NCCL_TUNER_PLUGIN", tuner_plugin_, log, "TUNER/Plugin: ");

  Fields facts{{"network", network}};
  if (nodes > 0) facts.emplace_back("nodes", nodes);
  if (number_after(after(log, " nNodes "), " MNNVL ") != 0) facts.emplace_back("mnnvl", true);
  if (!tuner_.empty()) facts.emplace_back("tuner", tuner_);
  return facts;
}

}  // namespace ringside
