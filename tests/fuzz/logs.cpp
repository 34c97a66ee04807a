// What other tools write: the output that `import` reads, and NCCL's topology XML.
#include "bench/formats/cluster/nccl_topology.hpp"
#include "bench/formats/import/importer.hpp"
#include "bench/formats/report_json.hpp"
#include "tests/fuzz/target.hpp"

namespace ringside::fuzz {
namespace {

const Target kLogs("logs", [](const Input& input) {
  if (input.text.starts_with('<')) {
    const Topology hosts = parse_nccl_topology(input.text, "topo.xml");
    return expect(read_back(topology_from_json, topology_to_json(hosts)).size() == hosts.size(),
                  "every host is stored");
  }
  ImportHints hints;
  for (const auto& [name, value] : input.flags()) {
    if (name == "op") hints.ops.push_back(static_cast<Op>(index_of_name("op", value, op_names())));
    if (name == "ranks") hints.ranks = static_cast<int>(1 + parse_quantity(value) % (1 << 16));
  }
  Importer importer(hints, false);
  importer.read(input.text, "log");
  for (const Report& table : importer.finish().tables) {
    expect(read_back(report_from_json, report_to_json(table)).cases.size() == table.cases.size(),
           "every case is stored");
  }
});

}  // namespace
}  // namespace ringside::fuzz
