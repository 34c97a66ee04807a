#include "bench/backends/nccl/nccl_choices.hpp"

#include <fmt/core.h>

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

Fields NcclSetup::read(std::string_view log) {
  const std::string network = after(log, "Using network ");
  if (network.empty()) return {};  // this rank made none
  for (const std::string_view line : split(log, '\n')) {
    if (std::string name = after(line, "Loaded net plugin ", " (v"); !name.empty())
      plugin_networks_.insert(std::move(name));
    for (const auto* mark : {"TUNER/Plugin: Using ", "Using tuner plugin ", "Using tuner plugin: "}) {
      const std::string name = after(line, mark, " (v");
      if (!name.empty() && !name.starts_with("internal tuner")) tuner_ = name;
    }
  }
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
  if (!tuner_.empty()) facts.emplace_back("tuner", tuner_);
  return facts;
}

}  // namespace ringside
