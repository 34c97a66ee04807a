#include "bench/config/criteria_files.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "bench/config/tables.hpp"
#include "bench/formats/files.hpp"
#include "bench/ops/declare_axis.hpp"
#include "bench/system/host.hpp"

namespace ringside {
namespace {

constexpr size_t kLargestFileBytes = size_t{1} << 20;

struct Key {
  std::string_view name;
  std::function<void(const Json&)> read;
};

// A misspelt key would leave a check out unseen, so any that is not listed is refused. Null is as absent.
void read_object(const Json& object, const std::vector<Key>& keys) {
  require(object.is_object(), "expected an object");
  const std::vector<std::string_view> names = names_of_rows(keys);
  std::set<size_t> seen;
  for (auto member = object.begin(); member != object.end(); ++member) {
    const size_t place = index_of_name("key", member.key(), names);
    require(seen.insert(place).second, "the key '{}' is given twice", member.key());
    if (!member->is_null()) naming(member.key(), [&] { keys[place].read(*member); });
  }
}

Key text(std::string_view name, auto& target) {
  return {name, [&target](const Json& value) { target = std::string(trim(scalar_text(value))); }};
}

Key whole(std::string_view name, auto& target, int64_t least, int64_t most) {
  return {name, [=, &target](const Json& value) {
            target = static_cast<int>(parse_whole(scalar_text(value), least, most));
          }};
}

Key real(std::string_view name, auto& target, double least, double most) {
  return {name, [=, &target](const Json& value) {
            const double number = parse_number(scalar_text(value));
            require(number >= least && number <= most, "{} is not from {} to {}", number, least, most);
            target = number;
          }};
}

Key truth(std::string_view name, bool& target) {
  return {name, [&target](const Json& value) {
            target = index_of_name("value", scalar_text(value), name_list("false", "true")) == 1;
          }};
}

void read_shares(const Json& object, Shares& shares) {
  const auto share = [](std::string_view name, double& target) { return real(name, target, 0.01, 1); };
  read_object(object, {share("nic", shares.nic), share("pair", shares.pair), share("pcie", shares.pcie),
                       share("pcie_pair", shares.pcie_pair), share("pcie_ring", shares.pcie_ring),
                       share("memory", shares.memory), share("gemm", shares.gemm)});
}

void read_link(const Json& object, LinkKind& link, const Hardware& /*hardware*/) {
  read_object(object, {real("gb_s", link.gb_s, 0.01, 1e5), real("ramp_mib", link.ramp_mib, 0, 1e4),
                       real("own_part", link.own_part, 0, 10),
                       real("own_part_all_to_all", link.own_part_all_to_all, 0, 10),
                       real("multicast_gain", link.multicast_gain, 0, 2),
                       real("multicast_ramp_mib", link.multicast_ramp_mib, 0, 1e4),
                       truth("one_to_each_peer", link.one_to_each_peer)});
  require(link.gb_s > 0, "'gb_s' is missing");
}

void read_gpu(const Json& object, GpuModel& gpu, const Hardware& hardware) {
  if (const Json* like = object.is_object() ? find_member(object, "like") : nullptr) {
    std::vector<std::string_view> ids;
    for (const GpuModel& model : hardware.gpus) ids.push_back(model.id);
    const std::string id = gpu.id;
    gpu = hardware.gpus[index_of_name("GPU", scalar_text(*like), ids)];
    gpu.id = id;
    gpu.names.clear();
  }
  const auto read_names = [&](const Json& names) {
    gpu.names.clear();
    for (const Json& name : items_of(&names)) gpu.names.push_back(scalar_text(name));
  };
  read_object(object, {{"like", [](const Json&) {}},
                       {"names", read_names},
                       text("link", gpu.link),
                       whole("links", gpu.links, 0, 1024),
                       truth("boards_of_four", gpu.boards_of_four),
                       whole("gpus_per_host", gpu.gpus_per_host, 1, 1024),
                       whole("gpus_per_rack", gpu.gpus_per_rack, 0, 1 << 16),
                       whole("pcie_generation", gpu.pcie_generation, 0, 6),
                       whole("host_pcie_generation", gpu.host_pcie_generation, 0, 6),
                       real("memory_gb_s", gpu.memory_gb_s, 0, 1e6),
                       real("gemm_tflop_s", gpu.gemm_tflop_s, 0, 1e6)});
  if (gpu.link.empty()) return;
  gpu.link = hardware.links[index_of_name("link", gpu.link, names_of_rows(hardware.links))].name;
  require(gpu.links > 0, "a GPU that has a 'link' needs the number of its 'links'");
}

template <class Entry, class Read>
void read_entries(const Json& object, std::vector<Entry>& entries, std::string Entry::*name, Read read,
                  const Hardware& hardware) {
  require(object.is_object(), "expected an object, with a key for each entry");
  for (auto member = object.begin(); member != object.end(); ++member) {
    const auto known = std::ranges::find_if(entries, [&](const Entry& entry) {
      return canonical_name(entry.*name) == canonical_name(member.key());
    });
    Entry entry = known == entries.end() ? Entry{member.key()} : *known;
    naming(member.key(), [&] { read(*member, entry, hardware); });
    if (known == entries.end()) {
      entries.push_back(std::move(entry));
    } else {
      *known = std::move(entry);
    }
  }
}

}  // namespace

Hardware built_in_hardware() {
  Hardware hardware;
  add_hardware(hardware,
#include "facts.inc"  // which CMake makes from configs/hardware/facts.json
               , "the built-in hardware facts");
  return hardware;
}

void add_hardware(Hardware& hardware, std::string_view text, std::string_view source) {
  const Json json = parse_json(text, source);
  naming(source, [&] {
    const Json* gpus = nullptr;  // they name links, which may come after them
    const auto read_links = [&](const Json& links) {
      read_entries(links, hardware.links, &LinkKind::name, read_link, hardware);
    };
    read_object(json, {{"shares", [&](const Json& shares) { read_shares(shares, hardware.shares); }},
                       {"links", read_links},
                       {"gpus", [&](const Json& given) { gpus = &given; }}});
    if (gpus != nullptr)
      naming("gpus", [&] { read_entries(*gpus, hardware.gpus, &GpuModel::id, read_gpu, hardware); });
  });
}

Spec spec_from_json(std::string_view text_of_file, std::string_view source, const Hardware& hardware) {
  const Json json = parse_json(text_of_file, source);
  return naming(source, [&] {
    Spec spec;
    read_object(json, {text("gpu", spec.gpu),
                       whole("hosts", spec.hosts, 1, 1 << 24),
                       whole("gpus_per_host", spec.gpus_per_host, 0, 1024),
                       whole("nics_per_host", spec.nics_per_host, 1, 1024),
                       real("nic_gbit_s", spec.nic_gbit_s, 0.001, 12800),
                       whole("gpus_per_nvlink_domain", spec.gpus_per_nvlink_domain, 1, 1 << 16),
                       {"description", [](const Json&) {}}});
    if (spec.gpu && models_named(hardware, *spec.gpu).empty()) {
      std::vector<std::string_view> ids;
      for (const GpuModel& model : hardware.gpus) ids.push_back(model.id);
      throw InputError("{} ($RINGSIDE_HARDWARE names a file that adds GPUs)",
                       unknown_name_message("gpu", *spec.gpu, ids));
    }
    return spec;
  });
}

Criteria read_criteria(const CriteriaRequest& request) {
  Criteria criteria{.hardware = built_in_hardware(), .spec = request.spec};
  if (const std::string path = variable("RINGSIDE_HARDWARE"); !path.empty())
    add_hardware(criteria.hardware, read_file(path, kLargestFileBytes), path);
  if (const std::optional<std::string>& path = request.spec_path)
    criteria.spec = spec_from_json(read_file(*path, kLargestFileBytes), *path, criteria.hardware);
  if (request.threshold) criteria.threshold = {*request.threshold, *request.threshold};
  return criteria;
}

}  // namespace ringside
